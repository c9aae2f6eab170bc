#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/files.h"
#include "tracedec/result.h"

namespace tracedec {

/// Memory that is not cleared first, since debug sections run to hundreds of megabytes.
struct Unpacked {
  struct Free {
    void operator()(std::uint8_t* memory) const { ::operator delete(memory); }
  };

  std::unique_ptr<std::uint8_t, Free> start{};
  std::size_t size = 0;

  Bytes bytes() const { return {start.get(), size}; }
};

/// A section with an ELF compression header (zlib or zstd), or with the older one of `.zdebug` sections.
/// Errors give only the reason.
Result<Unpacked> unpack_section(Bytes contents, std::uint8_t word_size);

Result<Unpacked> unpack_xz(Bytes contents);

Result<std::vector<std::uint8_t>> unpack_gzip(Bytes contents, std::size_t largest);

/// As in a debug link.
std::uint32_t crc32_of(Bytes contents);

}  // namespace tracedec
