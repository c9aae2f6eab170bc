#include "pipeline/slice.h"

#include <algorithm>

namespace tracedec {
namespace {

/// The first event at a position among the blocks that is more than a change of time.
const Event* happening_at(const Slice& slice, std::span<const Event> events, std::size_t position) {
  for (const Event& event : events) {
    if (slice.position(event) > position) break;
    if (slice.position(event) == position && event.kind != EventKind::time) return &event;
  }
  return nullptr;
}

}  // namespace

Slice Slice::take_until(std::uint64_t time_ns, const BlockTable& table) {
  const auto all = events();
  const auto cut = std::ranges::find_if(
      all, [&](const Event& event) { return event.kind == EventKind::time && event.value > time_ns; });
  if (cut == all.end()) return std::exchange(*this, {});

  const std::size_t blocks_taken = position(*cut);
  Slice head = *this;
  head.stretch.end_block = stretch.first_block + blocks_taken;
  head.stretch.end_event = stretch.first_event + (cut - all.begin());
  head.stretch.tally = {};
  for (const BlockId id : head.blocks()) head.stretch.tally.add(table[id]);
  if (const Event* next = happening_at(*this, {cut, all.end()}, blocks_taken)) {
    head.stretch.next_ip = next->ip;
  } else if (blocks_taken < blocks().size()) {
    head.stretch.next_ip = address(table[blocks()[blocks_taken]]);
  }

  follows_skip = false;
  stretch.time_ns = cut->value;
  stretch.first_block = head.stretch.end_block;
  stretch.first_event = head.stretch.end_event + 1;
  stretch.tally.instructions -= head.stretch.tally.instructions;
  stretch.tally.calls -= head.stretch.tally.calls;
  blocks_cut_off += static_cast<std::uint32_t>(blocks_taken);
  return head;
}

void join_at_sync_point(Slice& before, Slice& after, BlockTable& table) {
  if (before.blocks().empty() || after.blocks().empty() || before.stretch.context != after.stretch.context)
    return;
  const Block& head = table[before.blocks().back()];
  if (head.branch != Branch::none ||
      happening_at(before, before.events(), before.blocks().size()) != nullptr ||
      happening_at(after, after.events(), 0) != nullptr) {
    return;
  }
  const auto whole = table.joined(before.blocks().back(), after.blocks().front());
  if (!whole) return;
  after.blocks().front() = *whole;
  if (!after.cycles().empty()) after.cycles().front() += before.cycles().back();
  if (!after.durations().empty()) after.durations().front() += before.durations().back();
  after.stretch.tally.instructions += head.lengths.size();
  before.stretch.tally.instructions -= head.lengths.size();
  before.stretch.next_ip = before.address(head);
  --before.stretch.end_block;
}

}  // namespace tracedec
