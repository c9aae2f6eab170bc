#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/files.h"
#include "tracedec/flow.h"

namespace tracedec::elf {

struct Segment {
  std::uint64_t address = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;  ///< In the file.
  bool executable = false;
};

enum class Machine : std::uint8_t { other, x86_32, x86_64, arm, aarch64 };

/// None for 32-bit Arm, which has two, and data between the instructions.
inline std::optional<Isa> only_isa(Machine machine) {
  switch (machine) {
    case Machine::x86_32: return Isa::x86_32;
    case Machine::x86_64: return Isa::x86_64;
    case Machine::aarch64: return Isa::a64;
    default: return std::nullopt;
  }
}

struct Layout {
  std::vector<Segment> segments{};  ///< The loadable ones.
  std::string build_id{};           ///< Lower-case hex.
  bool debug_only = false;          ///< The code was left out, as in a separate debug file.
  bool lost_sections = false;       ///< Their headers lie past the end of the file, or are damaged.
  Machine machine{};
  std::uint8_t word_size = 8;
  std::uint64_t entry = 0;
  std::optional<std::uint64_t> unwind_header{};  ///< The address of .eh_frame_hdr.

  const Segment* segment_at(std::uint64_t file_offset) const;
  std::optional<std::uint64_t> address_of(std::uint64_t file_offset) const;
  std::optional<std::uint64_t> offset_of(std::uint64_t address) const;

  /// What is loaded from an address to the end of its segment.
  Bytes loaded_at(Bytes file, std::uint64_t address) const;
};

/// Names and contents point into the file, here and below.
struct Section {
  std::string_view name{};
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  Bytes contents{};
  bool executable = false;
  bool compressed = false;
};

struct Symbol {
  enum class Binding : std::uint8_t { global, weak, local };

  std::uint64_t address = 0;  ///< Without the Thumb bit.
  std::uint64_t size = 0;
  std::uint64_t section_end = 0;
  std::string_view name{};
  Binding binding{};
  bool is_resolver = false;       ///< Of an indirect function.
  std::uint32_t position = 0;     ///< In the order of the tables.
  std::uint32_t source_file = 0;  ///< Equal for the local symbols of one object file; 0 if unknown.
};

/// A word that the loader fills with the address of a function.
struct Import {
  std::uint64_t slot = 0;
  std::string_view name{};                    ///< Empty if the function is chosen by a resolver.
  std::uint64_t resolver = 0;                 ///< 0 if the slot holds it.
  std::optional<std::uint64_t> lazy_index{};  ///< Among the relocations of the PLT.
};

/// Headers are read in place, so only such bytes can be an ELF file.
inline bool is_aligned(Bytes file) { return reinterpret_cast<std::uintptr_t>(file.data()) % 8 == 0; }

/// None if the bytes are no ELF file. Damaged parts are left out.
std::optional<Layout> read_layout(Bytes file);

/// Such a file is not read.
bool is_big_endian(Bytes file);

/// Whether it is meant to be run, and not to be loaded as a library.
bool is_program(Bytes file);

std::vector<Section> read_sections(Bytes file);

/// The first of that name, or null.
const Section* find_section(const std::vector<Section>& sections, std::string_view name);

/// Appends the symbols in executable sections, from both symbol tables.
void read_symbols(Bytes file, std::vector<Symbol>& symbols);

/// Only of x86 and AArch64 files.
std::vector<Import> read_imports(Bytes file);

}  // namespace tracedec::elf
