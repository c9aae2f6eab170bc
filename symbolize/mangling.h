#pragma once

#include <optional>
#include <string>
#include <string_view>

/// What compilers write into the names of symbols.
namespace tracedec {

/// C++ and Rust names in source form; others as they are.
std::string demangled(std::string_view name);

/// Likewise for a name from another profiler, which may have taken a Rust name for C++. Those come out as
/// inferno spells them, with `::_{{closure}}`.
std::string fully_demangled(std::string_view name);

/// `f` for `f.isra.0`, `f.llvm.123`, `f.part.0.cold` and their like.
std::string_view without_suffixes(std::string_view name);

/// Likewise, but keeps a suffix that tells static functions of one name apart.
std::string_view without_clone_suffixes(std::string_view name);

/// `f.part.0` for `f.part.0.cold`; none unless the name is that of a piece split off a function.
std::optional<std::string_view> owner_of_part(std::string_view name);

bool is_split_off(std::string_view name);
bool is_deleting_destructor(std::string_view name);

/// The same for the symbols of one source function: a constructor or destructor has several.
std::string linked_identity(std::string_view name);

}  // namespace tracedec
