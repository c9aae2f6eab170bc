#pragma once

#include <string>
#include <vector>

#include "symbolize/elf.h"

/// Apple's images and their dSYM files, in the terms of ELF. Damaged parts are left out.
namespace tracedec::macho {

/// The code for one processor. Only a fat file has several.
struct Slice {
  Bytes bytes{};
  std::string uuid{};  ///< Lower-case hex.
  std::string_view processor{};
  bool debug_only = false;
};

/// Whether a file that begins like this may be a Mach-O file or a fat one.
bool has_magic(Bytes head);

/// As for PowerPC. Such a file is not read.
bool is_big_endian(Bytes file);

/// None if it is neither.
std::vector<Slice> slices_of(Bytes file);

/// The one of that UUID, or without a UUID the only one. The error says what the file has instead.
Result<Slice> choose(const std::vector<Slice>& slices, std::string_view uuid);

/// The functions below take a slice, and find nothing in other bytes.
bool is_slice(Bytes bytes);

/// __TEXT is the first segment, and the UUID is the build id. A dSYM has no code, so its offsets count from
/// __TEXT in memory.
std::optional<elf::Layout> read_layout(Bytes slice);

std::vector<elf::Section> read_sections(Bytes slice);

/// Mach-O's name for a section that ELF calls `.debug_...`.
std::string debug_section(std::string_view elf_name);

/// Each lasts until the next function. One that was stripped has an empty name. `dsym` may be empty.
std::vector<elf::Symbol> read_symbols(Bytes slice, Bytes dsym);

/// The stubs that lead to functions of other images.
std::vector<elf::Symbol> read_stubs(Bytes slice);

}  // namespace tracedec::macho
