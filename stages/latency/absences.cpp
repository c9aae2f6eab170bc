#include "stages/latency/absences.h"

#include <algorithm>
#include <utility>

namespace tracedec {

Absences::Absences(const Sideband& sideband)
    : is_known_(sideband.has_all_switches && !sideband.switches.empty()) {
  std::vector<SwitchRecord> switches = sideband.switches;
  std::ranges::stable_sort(switches, {}, &SwitchRecord::time_ns);
  std::map<std::int32_t, std::int32_t> tid_by_cpu;
  std::map<std::int32_t, std::uint64_t> gone_since;
  for (const SwitchRecord& record : switches) {
    std::int32_t& running = tid_by_cpu.try_emplace(record.cpu, unknown_id).first->second;
    if (running == record.tid) continue;
    if (running > 0) gone_since[running] = record.time_ns;
    running = record.tid;
    if (const auto gone = gone_since.extract(record.tid))
      by_tid_[record.tid].push_back({gone.mapped(), record.time_ns});
  }
}

std::optional<Absences::Sum> Absences::between(std::optional<std::int32_t> tid, std::uint64_t from_ns,
                                               std::uint64_t to_ns) const {
  if (!is_known_ || !tid) return std::nullopt;
  Sum sum;
  const auto found = by_tid_.find(*tid);
  if (found == by_tid_.end()) return sum;
  const std::vector<TimeRange>& ranges = found->second;
  for (auto range = std::ranges::upper_bound(ranges, from_ns, {}, &TimeRange::to_ns);
       range != ranges.end() && range->from_ns < to_ns; ++range) {
    ++sum.count;
    sum.time_ns += std::min(range->to_ns, to_ns) - std::max(range->from_ns, from_ns);
  }
  return sum;
}

}  // namespace tracedec
