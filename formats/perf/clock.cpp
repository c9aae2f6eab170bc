#include "formats/perf/clock.h"

#include <limits>

#include "formats/cursor.h"

namespace tracedec::perf {

std::optional<ClockTerms> ClockTerms::parse_time_conv(Bytes body) {
  Cursor fields(body);
  // The older, shorter record has no flag: it was written only when the terms were valid.
  ClockTerms terms{.shift = fields.u64(), .multiplier = fields.u64(), .zero = fields.u64(), .valid = true};
  if (!fields.rest().empty()) {
    const std::uint64_t cycles = fields.u64();
    const std::uint64_t mask = fields.u64();
    terms.valid = fields.u8() != 0;
    const bool counter_is_short = fields.u8() != 0;
    if (counter_is_short) {
      terms.cycles = cycles;
      terms.mask = mask;
    }
  }
  return fields.ok() ? std::optional(terms) : std::nullopt;
}

std::optional<TimeConversion> ClockTerms::conversion() const {
  if (!valid || shift >= 64 || multiplier == 0 || multiplier > std::numeric_limits<std::uint32_t>::max()) {
    return std::nullopt;
  }
  return TimeConversion{.shift = static_cast<std::uint16_t>(shift),
                        .multiplier = static_cast<std::uint32_t>(multiplier),
                        .zero = zero,
                        .cycles = cycles,
                        .mask = mask};
}

std::uint64_t to_ticks(const TimeConversion& conversion, std::uint64_t time_ns) {
  const std::uint64_t elapsed = time_ns - conversion.zero;
  return (elapsed / conversion.multiplier << conversion.shift) +
         (elapsed % conversion.multiplier << conversion.shift) / conversion.multiplier;
}

}  // namespace tracedec::perf
