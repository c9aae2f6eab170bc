#include "formats/perf/horizon.h"

#include <algorithm>
#include <utility>

namespace tracedec::perf {
namespace {

constexpr Moment for_ever = ~Moment{0};

}  // namespace

void Horizon::note(const Origin& origin) {
  latest_ns_ = std::max(latest_ns_, origin.time_ns.value_or(0));
  if (origin.cpu != unknown_id && origin.cpu != last_cpu_) cpus_.insert(last_cpu_ = origin.cpu);
}

void Horizon::end_round() {
  whole_until_ns_ = std::exchange(last_round_ns_, latest_ns_);
  if (rounds_to_wait_ == 0) return;
  if (--rounds_to_wait_ == 0) blind_times_.back().to = latest_ns_;
}

void Horizon::lose(const TraceLoss& loss) {
  if (rounds_to_wait_ == 0) blind_times_.push_back({.from = whole_until_ns_, .to = for_ever, .loss = loss});
  // The rest of this round, the next, and one whose records are all later than the lost ones.
  rounds_to_wait_ = 3;
}

std::vector<BlindTime> Horizon::blind_times(const std::vector<TraceStream>& streams, bool timed) && {
  if (blind_times_.empty()) return {};
  const TraceLoss loss = blind_times_.back().loss;
  if (!timed) return {{.to = for_ever, .loss = loss}};
  for (const TraceStream& stream : streams) cpus_.erase(stream.cpu);
  for (const std::int32_t cpu : cpus_) blind_times_.push_back({.cpu = cpu, .to = for_ever, .loss = loss});
  return std::move(blind_times_);
}

}  // namespace tracedec::perf
