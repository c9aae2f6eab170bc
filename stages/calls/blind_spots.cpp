#include "stages/calls/blind_spots.h"

#include <algorithm>
#include <utility>

#include "core/code.h"

namespace tracedec::calls {
namespace {

constexpr std::uint64_t for_ever = ~std::uint64_t{0};

}  // namespace

BlindSpots::BlindSpots(const Sideband& sideband, const Selection& selection)
    : selected_cpus_(selection.cpus), is_shard_(selection.shard.count > 1) {
  for (const SwitchRecord& record : sideband.switches)
    turns_[record.tid].push_back({record.time_ns, record.cpu});
  for (auto& [tid, turns] : turns_) std::ranges::sort(turns);
}

bool BlindSpots::was_blind(const Visit& visit) const {
  if (!selected_cpus_.empty() && std::ranges::count(selected_cpus_, visit.cpu) == 0) return true;
  const auto cpu = cpus_.find(visit.cpu);
  if (cpu == cpus_.end()) return false;
  const auto later = cpu->second.losses.upper_bound(visit.time_ns);
  return later != cpu->second.losses.begin() && visit.time_ns <= std::prev(later)->second;
}

bool BlindSpots::hides(const Batch& batch, const Visit& last) {
  if (is_shard_ && last.cpu != batch.cpu) return true;
  if (const auto known = turns_.find(*batch.tid); known != turns_.end()) {
    const std::vector<Visit>& turns = known->second;
    const auto first = std::ranges::upper_bound(turns, last.time_ns, {}, &Visit::time_ns);
    const auto end =
        std::ranges::upper_bound(first, turns.end(), batch.time_ns.value_or(0), {}, &Visit::time_ns);
    return std::any_of(first, end, [&](const Visit& turn) {
      return was_blind(turn) || (is_shard_ && turn.cpu != last.cpu);
    });
  }
  // With no record of where it ran, it may have been anywhere unless it has kept its CPU.
  if (last.cpu == batch.cpu && cpus_[last.cpu].last_thread == batch.thread) return false;
  return is_shard_ || !selected_cpus_.empty() || std::ranges::any_of(cpus_, [&](const auto& entry) {
           return !entry.second.losses.empty() && entry.second.losses.rbegin()->second >= last.time_ns;
         });
}

bool BlindSpots::precede(const Batch& batch) {
  if (!batch.cpu) return false;
  Cpu& cpu = cpus_[*batch.cpu];
  std::uint64_t time_ns = batch.time_ns.value_or(0);
  if (!batch.blocks.empty() && std::exchange(cpu.is_losing, false)) cpu.losses.rbegin()->second = time_ns;
  std::optional<Visit>& last = last_seen_[batch.thread];
  const bool has_hole = last && batch.tid && hides(batch, *last);

  for (const Event& event : batch.events) {
    if (event.kind == EventKind::time) time_ns = event.value;
    const bool loses_rest = event.kind == EventKind::gap && event.position == batch.blocks.size() &&
                            !lacks_code(batch.gaps[event.value].cause);
    if (loses_rest && !std::exchange(cpu.is_losing, true)) cpu.losses[time_ns] = for_ever;
  }
  last = {time_ns, *batch.cpu};
  cpu.last_thread = batch.thread;
  return has_hole;
}

}  // namespace tracedec::calls
