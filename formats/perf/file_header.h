#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/files.h"
#include "tracedec/result.h"

namespace tracedec::perf {

struct Section {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// Nothing if the section is not all in the file, or is too large to be a part of the header.
std::optional<std::vector<std::uint8_t>> read_section(const File& file, Section section);

struct FileHeader {
  bool pipe = false;
  std::uint64_t attr_entry_size = 0;
  Section attrs{};
  std::uint64_t data_begin = 0;
  /// Unknown in a pipe, and where perf did not live to complete the header.
  std::optional<std::uint64_t> data_end{};
  std::bitset<256> features{};
};

bool has_magic(Bytes head);

Result<FileHeader> read_file_header(const File& file);

}  // namespace tracedec::perf
