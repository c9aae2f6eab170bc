#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "core/by_id.h"
#include "core/sideband.h"
#include "tracedec/flow.h"
#include "tracedec/options.h"

namespace tracedec::calls {

/// A CPU that loses trace, or that is not selected, hides whichever threads run there, and none of them gets
/// a gap. This tells when a thread's flow has such a hole.
class BlindSpots {
 public:
  BlindSpots(const Sideband& sideband, const Selection& selection);

  /// Call for each batch. Whether its thread may have run unseen since its batch before.
  bool precede(const Batch& batch);

 private:
  struct Visit {
    std::uint64_t time_ns;
    std::int32_t cpu;
    auto operator<=>(const Visit&) const = default;
  };
  struct Cpu {
    std::map<std::uint64_t, std::uint64_t> losses;  // From when to when.
    bool is_losing = false;
    std::optional<std::uint32_t> last_thread;
  };

  bool was_blind(const Visit& visit) const;
  bool hides(const Batch& batch, const Visit& last);

  std::vector<std::int32_t> selected_cpus_;
  bool is_shard_;                                     // Then each CPU is seen for another stretch of time.
  std::map<std::int32_t, std::vector<Visit>> turns_;  // By tid, in order.
  std::map<std::int32_t, Cpu> cpus_;
  ById<std::optional<Visit>> last_seen_;  // By thread.
};

}  // namespace tracedec::calls
