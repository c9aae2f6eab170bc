#include "stages/latency/slowest.h"

#include <algorithm>
#include <set>

namespace tracedec {

void SlowestFinder::take(const TimedCall& call) {
  if (!matcher_.matches(*call.scope)) return;
  amounts_.add(call, unit());
  if (call.fate != TimedCall::Fate::whole) return;
  const std::uint64_t amount = call.spent[unit()];
  first_by_amount_.try_emplace(amount, call);
  if (call.depth == 0 || amount <= bar_) return;
  slowest_.push_back(call);
  if (slowest_.size() / 2 >= count_) keep_slowest();
}

void SlowestFinder::keep_slowest() {
  std::ranges::stable_sort(slowest_, {}, [&](const TimedCall& call) { return ~call.spent[unit()]; });
  if (slowest_.size() < count_) return;
  slowest_.resize(count_);
  bar_ = slowest_.back().spent[unit()];
}

SlowestCalls SlowestFinder::found() {
  finish();
  keep_slowest();
  SlowestCalls found{.latency = amounts_.summary(), .calls = slowest_};
  found.median = first_by_amount_[found.latency.median];
  std::set<const Origin*> origins;
  for (const Scope* scope : matcher_.matched()) {
    origins.insert(scope->origin);
    found.latency.name = fuller_name(found.latency.name, scope->name);
    if (found.latency.name == scope->name) found.latency.image = scope->function->image;
  }
  found.functions = origins.size();
  return found;
}

}  // namespace tracedec
