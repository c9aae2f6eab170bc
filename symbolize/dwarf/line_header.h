#pragma once

#include <cstdint>

#include "core/files.h"

namespace tracedec::dwarf {

/// Whether LLVM may be given the line table at an offset. It trusts the forms in a DWARF 5 header, and an
/// unknown one is undefined behaviour there.
bool is_sound_line_header(Bytes section, std::uint64_t offset);

}  // namespace tracedec::dwarf
