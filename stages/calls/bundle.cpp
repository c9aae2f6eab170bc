#include "stages/calls/bundle.h"

#include <algorithm>
#include <utility>

namespace tracedec::calls {
namespace {

template <typename T>
void append(std::vector<T>& copies, std::span<const T> items) {
  copies.insert(copies.end(), items.begin(), items.end());
}

/// Points `items` at the next copies, and moves past them.
template <typename T>
void take(std::span<const T>& items, const T*& next) {
  items = {next, items.size()};
  next += items.size();
}

}  // namespace

void Bundle::add(const Batch& batch) {
  batches_.push_back({batch, changes.list.size()});
  append(blocks_, batch.blocks);
  append(events_, batch.events);
  append(gaps_, batch.gaps);
  append(cycles_, batch.cycles);
  append(durations_, batch.durations);
}

bool Bundle::is_in_doubt() const {
  return std::ranges::any_of(changes.restacks, [](const auto& restack) { return restack->in_doubt; });
}

void Bundle::seal() {
  for (const auto& restack : changes.restacks) {
    restack->is_sealed = true;
    if (restack->lineage) restack->new_ancestors = std::exchange(restack->lineage->unsent, {});
  }
}

bool Bundle::play(Replay& replay) const {
  const BlockId* blocks = blocks_.data();
  const Event* events = events_.data();
  const Gap* gaps = gaps_.data();
  const std::uint64_t* cycles = cycles_.data();
  const std::uint64_t* durations = durations_.data();
  Attachments attachments{changes.restacks, changes.return_places};
  std::size_t changes_done = 0;
  for (auto [batch, changes_end] : batches_) {
    take(batch.blocks, blocks);
    take(batch.events, events);
    take(batch.gaps, gaps);
    take(batch.cycles, cycles);
    take(batch.durations, durations);
    const auto own = std::span(changes.list).first(changes_end).subspan(changes_done);
    changes_done = changes_end;
    if (!replay.play(batch, own, attachments)) return false;
  }
  return true;
}

void Bundle::clear() {
  const auto clear_all = [](auto&... lists) { (lists.clear(), ...); };
  clear_all(changes.list, changes.restacks, changes.return_places, batches_, blocks_, events_, gaps_, cycles_,
            durations_);
  changes.restacked_frames = 0;
}

}  // namespace tracedec::calls
