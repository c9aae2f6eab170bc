#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "core/recording.h"
#include "formats/perf/sample.h"

namespace tracedec::perf {

/// Follows up to when the records of all CPUs are in hand, to tell which time a cut or damage hides.
///
/// perf copies the CPUs' records in rounds, and nothing after a round is older than the round before it.
class Horizon {
 public:
  void note(const Origin& origin);
  void end_round();

  /// Records are lost here. Unless more follow, that is for all time to come.
  void lose(const TraceLoss& loss);

  /// A CPU with records and no stream may have lost all its trace.
  std::vector<BlindTime> blind_times(const std::vector<TraceStream>& streams, bool timed) &&;

 private:
  std::uint64_t latest_ns_ = 0;
  std::uint64_t last_round_ns_ = 0;
  std::uint64_t whole_until_ns_ = 0;
  std::set<std::int32_t> cpus_;
  std::int32_t last_cpu_ = unknown_id;
  std::vector<BlindTime> blind_times_;
  unsigned rounds_to_wait_ = 0;
};

}  // namespace tracedec::perf
