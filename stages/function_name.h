#pragma once

#include <string_view>

namespace tracedec {

/// Whether `wanted` is the demangled name, perhaps less its parameters, return type, template arguments, ABI
/// tags or outer namespaces.
bool is_name_of(std::string_view wanted, std::string_view name);

}  // namespace tracedec
