#pragma once

#include <cstdint>
#include <optional>

#include "core/files.h"
#include "core/trace.h"

namespace tracedec::perf {

/// The kernel's terms for turning ticks into perf time, as recorded and not yet checked.
struct ClockTerms {
  std::uint64_t shift = 0;
  std::uint64_t multiplier = 0;
  std::uint64_t zero = 0;
  bool valid = false;  ///< cap_user_time_zero
  std::uint64_t cycles = 0;
  std::uint64_t mask = ~std::uint64_t{0};

  static std::optional<ClockTerms> parse_time_conv(Bytes body);

  /// Nothing unless the terms are valid and in range.
  std::optional<TimeConversion> conversion() const;
};

/// The inverse of `TimeConversion::to_ns`.
std::uint64_t to_ticks(const TimeConversion& conversion, std::uint64_t time_ns);

}  // namespace tracedec::perf
