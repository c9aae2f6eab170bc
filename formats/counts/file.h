#pragma once

#include <memory>
#include <string>

#include "core/counts.h"
#include "core/recording.h"

/// The file that docs/counts.md describes.
namespace tracedec::counts_file {

inline constexpr std::uint32_t version = 1;

bool recognises(Bytes head);
Result<Recording> read(const std::shared_ptr<File>& file, const std::string& folder);

/// The same counts give the same bytes.
Result<std::string> contents_for(const Counts& counts);

/// The low 32 bits of the size, above the CRC-32.
std::uint64_t checksum_of(Bytes bytes);

}  // namespace tracedec::counts_file
