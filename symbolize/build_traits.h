#pragma once

#include <string>

namespace tracedec {

/// How a file was built, as far as it matters to other tools that read it.
struct BuildTraits {
  bool has_symbol_table = false;
  bool has_code_relocations = false;
  unsigned dwarf_version = 0;  ///< The highest; 0 if there is no debug information.
  std::string debug_file{};    ///< Where that is, unless the file holds it.
};

}  // namespace tracedec
