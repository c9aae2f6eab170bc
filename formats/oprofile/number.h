#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tracedec::oprofile {

/// Decimal, or hex after `0x`; blanks around it are allowed.
std::optional<std::uint64_t> number_in(std::string_view text, int base = 10);

}  // namespace tracedec::oprofile
