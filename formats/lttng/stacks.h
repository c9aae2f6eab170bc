#pragma once

#include <set>
#include <unordered_map>

#include "core/recorded_calls.h"
#include "formats/lttng/journal.h"

namespace tracedec::lttng {

struct Call {
  std::uint64_t function = 0;
  std::uint64_t site = 0;

  auto operator<=>(const Call&) const = default;
};

/// What only later events show.
struct Hindsight {
  /// Calls whose site is to be believed when it lies in a frame below the top: a longjmp has gone there.
  std::set<Call> after_jumps{};
  /// By unbroken stretch of a thread: the frames that were there when it began, innermost first.
  std::unordered_map<std::uint64_t, std::vector<Call>> found{};
};

Hindsight look_ahead(const Journal& journal);

/// Matches exits with entries, thread by thread. Returns whether every function lay in a known image.
bool replay(const Journal& journal, const Hindsight& hindsight, RecordedPlaces& places,
            CallReceiver& receiver);

}  // namespace tracedec::lttng
