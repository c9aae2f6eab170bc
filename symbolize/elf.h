#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/files.h"

namespace tracedec::elf {

struct Segment {
  std::uint64_t address = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;  ///< In the file.
  bool executable = false;
};

struct Layout {
  std::vector<Segment> segments{};  ///< The loadable ones.
  std::string build_id{};           ///< Lower-case hex.
  std::string debug_link{};
  bool debug_only = false;  ///< The code was left out, as in a separate debug file.

  std::optional<std::uint64_t> address_of(std::uint64_t file_offset) const;
};

struct Symbol {
  enum class Binding : std::uint8_t { global, weak, local };

  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::uint64_t section_end = 0;
  std::string_view name{};  ///< Points into the file.
  Binding binding{};
};

/// Headers are read in place, so only such bytes can be an ELF file.
inline bool is_aligned(Bytes file) { return reinterpret_cast<std::uintptr_t>(file.data()) % 8 == 0; }

/// None if the bytes are no ELF file. Damaged parts are left out.
std::optional<Layout> read_layout(Bytes file);

/// The symbols in executable sections, from both symbol tables.
std::vector<Symbol> read_symbols(Bytes file);

/// C++ and Rust names in source form; others as they are.
std::string demangle(std::string_view name);

}  // namespace tracedec::elf
