#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "generator/bytes.h"

namespace tracedec::generator {

/// What a recording needs to know of a little-endian ELF file.
struct ElfFile {
  /// The whole pages that the loader maps as executable.
  struct CodePages {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };

  std::uint16_t machine = 0;
  int bits = 0;
  bool position_independent = false;
  Bytes build_id{};
  std::vector<CodePages> code{};
};

ElfFile read_elf(const std::filesystem::path& path);

}  // namespace tracedec::generator
