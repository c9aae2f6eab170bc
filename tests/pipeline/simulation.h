#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "generator/pt_encoder.h"
#include "support/files.h"
#include "tracedec/gap.h"

namespace tracedec::test {

/// Instructions up to a branch or an interrupt.
struct Range {
  std::uint64_t ip = 0;
  std::uint64_t last_ip = 0;
  std::uint64_t instructions = 0;
  std::uint64_t time_ns = 0;
  std::int32_t cpu = -1;
};

/// A thread's flow from one gap to the next.
struct Leg {
  std::vector<Range> ranges{};
  std::optional<Gap> gap{};  ///< That ends it.
  /// The first ranges of the gap, which follow from the code alone. A decoder may list them.
  std::vector<Range> deducible{};
};

using Flow = std::map<std::int32_t, std::vector<Leg>>;  ///< By tid.

/// What to record. Odds are one in so many blocks; 0 is never.
struct Scenario {
  /// Every option by chance.
  static Scenario random(std::uint64_t seed, std::size_t trace_bytes);

  std::string description() const;

  std::uint64_t seed = 0;
  std::size_t trace_bytes = 0;
  generator::PtOptions pt{};
  std::uint32_t threads = 1;  ///< Up to 3. The second is another program, at the same addresses.
  std::uint32_t cpus = 0;     ///< With none, the recording is per-thread.
  bool cpu_wide_switches = false;
  bool pipe = false;
  std::size_t chunk_size = 4096;
  bool split_packets = false;
  std::uint64_t sync_odds = 0;  ///< Of a sync point inside a block, besides those of the period.
  std::uint64_t interrupt_odds = 0;
  std::uint64_t overflow_odds = 0;
  std::uint64_t aux_loss_odds = 0;
};

/// A recording of random programs on random walks, and what really ran.
struct Simulation {
  explicit Simulation(const Scenario& scenario);

  ScratchFolder symfs;
  generator::Bytes perf_data;
  Flow truth;
  std::uint64_t trace_bytes = 0;
  std::size_t deepest_stack = 0;
};

}  // namespace tracedec::test
