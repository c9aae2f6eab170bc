#pragma once

#include <cstdint>
#include <vector>

#include "pipeline/session_state.h"
#include "pipeline/workers.h"

namespace tracedec {

/// Half-open, in the bytes of some windows that are laid end to end.
struct ByteRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// The times at which a stream may have flow that is selected. None if that may be any time.
std::optional<std::vector<TimeRange>> wanted_times(const SessionState& session, const TraceStream& stream);

/// Each is in order.
struct SeekPlan {
  std::vector<ByteRange> unwanted{};  ///< The windows with no flow at the wanted times,
  std::vector<ByteRange> wanted{};    ///< and those with no other.
};

/// Bisects by the time at which a window's flow begins, so it decodes few of them.
SeekPlan seek(const std::vector<Window>& windows, const std::vector<TimeRange>& times,
              const Protocol& protocol, Workers& workers);

}  // namespace tracedec
