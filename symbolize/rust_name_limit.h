#pragma once

#include <cstddef>
#include <string_view>

namespace tracedec {

/// Whether a name in Rust's v0 mangling is well formed, and no longer than this with its references written
/// out.
bool rust_name_fits(std::string_view name, std::size_t longest);

}  // namespace tracedec
