#include "pipeline/delivery.h"

#include <algorithm>
#include <numeric>

namespace tracedec {
namespace {

/// What holding a slice costs, in block ids.
std::size_t weight_of(const Slice& slice) { return 64 + slice.blocks().size() + 12 * slice.events().size(); }

}  // namespace

void Delivery::pass_blocks(ThreadState& thread, const Slice& slice, std::size_t first, std::size_t end) {
  if (first == end) return;
  const BlockTable& table = *session_.blocks;
  for (const OpenGap& gap : thread.open_gaps) {
    const std::uint64_t resume_ip = slice.address(table[slice.blocks()[first]]);
    if (gap.ledger_index) ledger_.gaps[*gap.ledger_index].resume_ip = resume_ip;
    if (gap.parcel < parcels_sent_) continue;
    Parcel& parcel = held_[gap.parcel - parcels_sent_];
    parcel.gaps[gap.index].resume_ip = resume_ip;
    --parcel.open_gaps;
  }
  thread.open_gaps.clear();
  thread.causes.clear();
  const Block& last = table[slice.blocks()[end - 1]];
  thread.last_ip = last_address(last, slice.address(last));
}

void Delivery::open_gap(ThreadState& thread, Parcel& parcel, Gap gap, Event event) {
  // Each sync point within missing code finds it missing again, and each window that the file has shrunk.
  if (std::ranges::count(thread.causes, gap.cause) == 0) {
    thread.causes.push_back(gap.cause);
  } else if (lacks_code(gap.cause) || gap.cause == GapCause::file_truncated) {
    return;
  }
  if (parcel.slice.side != Side::own) return;
  if (gap.cause == GapCause::code_mismatch) {
    misfits_.blame(gap, *parcel.slice.stretch.context.space,
                   event.ip != no_address ? event.ip : thread.last_ip.value_or(no_address));
  }
  gap.cpu = known(parcel.slice.cpu);
  gap.tid = known(parcel.slice.stretch.context.turn.tid);
  gap.last_ip = thread.last_ip;

  OpenGap open{parcels_sent_ + held_.size() - 1, parcel.gaps.size(), std::nullopt};
  ++ledger_.gap_counts[gap.cause];
  if (parcel.slice.stream < ledger_.streams.size()) ++ledger_.streams[parcel.slice.stream].gaps;
  if (ledger_.gaps.size() < Ledger::list_limit) {
    open.ledger_index = ledger_.gaps.size();
    ledger_.gaps.push_back(gap);
  }
  thread.open_gaps.push_back(open);
  event.value = parcel.gaps.size();
  parcel.events.push_back(event);
  parcel.gaps.push_back(std::move(gap));
  ++parcel.open_gaps;
}

/// They may have run in trace that was skipped, so their addresses are not those beside a gap.
void Delivery::forget_unselected() {
  for (ThreadState* thread : std::exchange(unselected_, {})) {
    for (const OpenGap& gap : std::exchange(thread->open_gaps, {})) {
      if (gap.parcel >= parcels_sent_) --held_[gap.parcel - parcels_sent_].open_gaps;
    }
    thread->last_ip.reset();
  }
}

Delivery::ThreadState& Delivery::thread_of(const Slice& slice) {
  // Where threads are unknown, each stream stands for one. Each CPU also has an idle thread of its own.
  const Context& context = slice.stretch.context;
  const std::int32_t tid = context.turn.tid;
  const std::int64_t key = tid > 0 ? tid : -2 * (static_cast<std::int64_t>(slice.stream) + 2) + tid;
  return threads_.try_emplace({key, context.life}, ThreadState{static_cast<std::uint32_t>(threads_.size())})
      .first->second;
}

bool Delivery::add(Slice slice, bool selected) {
  selected = selected && slice.side == Side::own && !holes_.is_ownerless(slice);
  if (slice.follows_skip) forget_unselected();
  ThreadState& thread = thread_of(slice);
  if (selected) {
    unselected_.erase(&thread);
  } else {
    unselected_.insert(&thread);
  }
  if (slice.stretch.time_ns)
    thread.time_ns = slice.stretch.time_ns = std::max(thread.time_ns, slice.stretch.time_ns);
  held_items_ += weight_of(slice);
  Parcel& parcel = held_.emplace_back(Parcel{std::move(slice), selected});
  const Slice& added = parcel.slice;
  parcel.thread = thread.number;

  if (auto hole = holes_.before(added); hole && selected && thread.causes.empty())
    open_gap(thread, parcel, std::move(*hole), {.kind = EventKind::gap});

  const bool keeps_events = selected && !session_.stages.empty();
  std::size_t done = 0;
  for (Event event : added.events()) {
    const std::size_t position = added.position(event);
    event.position = selected ? static_cast<std::uint32_t>(position) : 0;
    if (event.kind == EventKind::time) thread.time_ns = std::max(thread.time_ns.value_or(0), event.value);
    if (event.kind == EventKind::gap) {
      pass_blocks(thread, added, std::exchange(done, position), position);
      open_gap(thread, parcel, added.piece->gaps[event.value], event);
    } else if (keeps_events &&
               (event.kind != EventKind::time || (shows_time_ && event.value > added.stretch.time_ns))) {
      parcel.events.push_back(event);
    }
  }
  pass_blocks(thread, added, done, added.blocks().size());

  while (!held_.empty() && (held_.front().open_gaps == 0 || is_over_limit())) send_front();
  return ledger_.complete && !session_.watch.has_ended();
}

bool Delivery::is_over_limit() const {
  constexpr std::size_t limit = 4 << 20;
  return held_items_ > limit || session_.stages.empty();
}

void Delivery::send_front() {
  const Parcel& parcel = held_.front();
  const Stretch& stretch = parcel.slice.stretch;
  const Batch batch{
      .blocks = parcel.selected ? parcel.slice.blocks() : std::span<BlockId>(),
      .events = parcel.events,
      .gaps = parcel.gaps,
      .cycles = parcel.selected ? parcel.slice.cycles() : std::span<std::uint64_t>(),
      .durations = parcel.selected && stretch.time_ns ? parcel.slice.durations() : std::span<std::uint64_t>(),
      .next_ip = stretch.next_ip,
      .time_ns = shows_time_ ? stretch.time_ns : std::nullopt,
      .cpu = known(parcel.slice.cpu),
      .pid = known(stretch.context.turn.pid),
      .tid = known(stretch.context.turn.tid),
      .comm = stretch.context.comm,
      .thread = parcel.thread,
      .space = stretch.context.space,
      .table = &*session_.blocks,
      .names = &*session_.names};
  if (ledger_.complete && parcel.selected) {
    ledger_.instructions += stretch.tally.instructions;
    if (ledger_.cycles) ledger_.cycles->attributed += std::reduce(batch.cycles.begin(), batch.cycles.end());
    ledger_.calls += stretch.tally.calls;
    if (parcel.slice.stream < ledger_.streams.size())
      ledger_.streams[parcel.slice.stream].instructions += stretch.tally.instructions;
  }
  if (parcel.slice.is_taken_over && !batch.blocks.empty() && session_.on_take_over)
    session_.on_take_over(batch.thread, batch.address(batch.blocks.front()));
  if (!batch.blocks.empty() || !batch.events.empty()) {
    for (Stage* stage : session_.stages) ledger_.complete = ledger_.complete && stage->consume(batch);
  }
  held_items_ -= weight_of(parcel.slice);
  held_.pop_front();
  ++parcels_sent_;
}

void Delivery::finish() {
  while (!held_.empty()) send_front();
  std::ranges::move(misfits_.warnings(), std::back_inserter(ledger_.warnings));
}

}  // namespace tracedec
