#pragma once

#include <string_view>

namespace tracedec {

/// False for a name that would take LLVM's demangler all its stack or memory, for which it has no limits.
bool can_be_demangled(std::string_view name);

}  // namespace tracedec
