#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tracedec::text {

/// With control characters escaped, so that a name from a recording can neither break a line nor steer
/// the terminal.
std::string printable(std::string_view name);

/// Seconds with nine decimals, as perf shows time.
std::string seconds(std::uint64_t time_ns);

/// 12.3 us
std::string duration(std::uint64_t time_ns);

/// 1,234,567
std::string grouped(std::uint64_t count);

/// 1.2 MiB
std::string byte_size(std::uint64_t bytes);

/// "1 gap", "2 gaps"
std::string counted(std::uint64_t count, std::string_view noun);

enum class Style : std::uint8_t { faint, name, branch, alarm };

/// Wraps text in terminal colours if `color` is set.
std::string styled(std::string_view text, Style style, bool color);

}  // namespace tracedec::text
