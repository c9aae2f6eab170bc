#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/query.h"
#include "tracedec/options.h"

/// The syntax of option values. Each function gives nothing, or false, for text that does not fit it.
namespace tracedec::values {

/// Hex after 0x, and otherwise in `bare_base`.
std::optional<std::uint64_t> parse_number(std::string_view text, int bare_base = 10);

/// FILE[:OFFSET[:SIZE]][@ADDRESS], with ADDRESS in hex. What does not read as a number is part of the file's
/// name.
ImageOption parse_image(std::string_view text);

/// Adds ids such as 1,4-7.
bool parse_ids(std::string_view text, std::vector<std::int32_t>& ids);

/// A,B in seconds; either may be left out.
bool parse_time_range(std::string_view text, Selection& selection);

/// A number, with decimals if need be, and `ns`, `us`, `ms` or `s`. Gives nanoseconds.
std::optional<std::uint64_t> parse_duration(std::string_view text);

/// A duration, or a whole number and `c` or `i`. Not 0.
std::optional<Period> parse_period(std::string_view text);

/// K/N, with K from 1 to N.
bool parse_shard(std::string_view text, Shard& shard);

/// NAME=VALUE
bool parse_register(std::string_view text, Options& options);

}  // namespace tracedec::values
