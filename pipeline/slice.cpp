#include "pipeline/slice.h"

#include <algorithm>
#include <utility>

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

Slice Slice::take_front(std::size_t block_count, std::size_t event_count, const BlockTable& table) {
  Slice head = *this;
  head.stretch.end_block = stretch.first_block + block_count;
  head.stretch.end_event = stretch.first_event + event_count;
  head.stretch.tally = {};
  for (const BlockId id : head.blocks()) head.stretch.tally.add(table[id]);
  if (const Event* next = happening_at(*this, events().subspan(event_count), block_count)) {
    head.stretch.next_ip = next->ip;
  } else if (block_count < blocks().size()) {
    head.stretch.next_ip = address(table[blocks()[block_count]]);
  }

  follows_skip = false;
  is_taken_over = is_taken_over && block_count == 0;
  stretch.first_block = head.stretch.end_block;
  stretch.first_event = head.stretch.end_event;
  stretch.tally.instructions -= head.stretch.tally.instructions;
  stretch.tally.calls -= head.stretch.tally.calls;
  blocks_cut_off += static_cast<std::uint32_t>(block_count);
  return head;
}

Slice Slice::take_until(std::uint64_t time_ns, const BlockTable& table) {
  const auto all = events();
  const auto cut = std::ranges::find_if(
      all, [&](const Event& event) { return event.kind == EventKind::time && event.value > time_ns; });
  if (cut == all.end()) return std::exchange(*this, {});
  Slice head = take_front(position(*cut), cut - all.begin(), table);
  stretch.time_ns = cut->value;
  ++stretch.first_event;
  return head;
}

std::optional<Slice> Slice::take_straight_run(const BlockTable& table) {
  const auto all = events();
  auto later = all.begin();
  std::optional<std::uint64_t> time_ns = stretch.time_ns;
  for (std::size_t count = 1; count < blocks().size(); ++count) {
    for (; later != all.end() && position(*later) < count; ++later) {
      if (later->kind == EventKind::time && time_ns) time_ns = std::max(*time_ns, later->value);
    }
    const Block& last = table[blocks()[count - 1]];
    const bool is_plain =
        last.branch == Branch::conditional || last.branch == Branch::jump || last.branch == Branch::call;
    if (!is_plain || address(table[blocks()[count]]) == address(last) + last.size ||
        happening_at(*this, {later, all.end()}, count) != nullptr)
      continue;
    Slice head = take_front(count, later - all.begin(), table);
    stretch.time_ns = time_ns;
    return head;
  }
  return std::nullopt;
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
