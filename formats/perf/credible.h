#pragma once

#include "formats/perf/events.h"
#include "formats/perf/record.h"

namespace tracedec::perf {

/// How sure it is that some bytes beside damage are a record.
enum class Credit : std::uint8_t {
  none,
  some,     ///< Chance could give it, so more records must follow.
  certain,  ///< It names one of the recorded events, or has many fields that all fit.
};

/// `following` is the start of its payload.
bool is_sound_auxtrace(Bytes body, Bytes following);

Credit credit_of(const RecordHeader& header, Bytes body, const Events& events);

/// For the last record before damage: whether that may have begun inside it.
bool may_be_damaged(const Record& record, const Events& events);

}  // namespace tracedec::perf
