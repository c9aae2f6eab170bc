#pragma once

#include <string>
#include <string_view>

/// Parts of demangled names.
namespace tracedec {

/// `a::f<int>` for `a::f<int>(char) const`.
std::string_view without_parameters(std::string_view name);

/// `a::f` for `a<T>::f[abi:cxx11]<int>`.
std::string without_arguments(std::string_view name);

/// `a<...>::f(b<...>&)` for `a<T>::f(b<int>&)`. Rust's `<T as Trait>::f` keeps its outer brackets.
std::string shortened(std::string_view name);

}  // namespace tracedec
