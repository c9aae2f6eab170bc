#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "doctor/finding.h"

/// Counts, lists and buffer sizes, as people and perf read them.
namespace tracedec::doctor {

/// "1 gap", "1,200 gaps"
std::string counted(std::uint64_t count, std::string_view noun);

/// "a, b, c and 4 more"
std::string listed(std::span<const std::string> names, std::size_t most = 4);

/// "2 problems and 1 note"
std::string tally(std::span<const Finding> findings);

/// What is advised where nothing was measured.
inline constexpr std::uint64_t usual_buffer = 64 << 20;
inline constexpr std::uint64_t largest_buffer = 1 << 30;

/// The power of two that perf's -m takes, up to `largest_buffer`.
std::uint64_t buffer_to_hold(std::uint64_t bytes);

/// "128K", "64M"
std::string size_argument(std::uint64_t bytes);

/// One side of the comma in perf's -m: pages, or a size with B, K, M or G. Gives bytes.
std::optional<std::uint64_t> parse_buffer_size(std::string_view text);

}  // namespace tracedec::doctor
