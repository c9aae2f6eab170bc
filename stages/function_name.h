#pragma once

#include <string_view>

namespace tracedec {

/// Whether `wanted` is the demangled name, perhaps less its parameters, return type, template arguments, ABI
/// tags or outer namespaces.
bool is_name_of(std::string_view wanted, std::string_view name);

/// Whether `bare` is what is left of a whole name, with parameters, without them and its namespaces.
bool is_bare_name_of(std::string_view bare, std::string_view whole);

}  // namespace tracedec
