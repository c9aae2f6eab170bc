#pragma once

#include <string>
#include <string_view>

#include "symbolize/dwarf/debug_info.h"

namespace tracedec::dwarf {

/// What DWARF says of the function that a subprogram or an inlined copy is an instance of.
struct Declaration {
  std::string_view linkage_name{};  ///< Empty in C, and from GCC for what is private to a unit.
  std::string_view name{};
  std::string identity{};  ///< Equal for all instances of the function in an image, and for no other.
};

Declaration declaration_of(Die die);

/// Where that function was written. Empty if the information is too terse to say.
SourceLine definition_of(Die die);

}  // namespace tracedec::dwarf
