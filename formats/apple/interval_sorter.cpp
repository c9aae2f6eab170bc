#include "formats/apple/interval_sorter.h"

#include <algorithm>
#include <queue>
#include <utility>

namespace tracedec::apple {
namespace {

void sort(std::vector<Interval>& intervals) {
  if (!std::ranges::is_sorted(intervals, {}, &Interval::start_ns))
    std::ranges::stable_sort(intervals, {}, &Interval::start_ns);
}

struct Cursor {
  std::span<const Interval> rest{};
  std::uint64_t offset = 0;
  std::size_t unread = 0;
  std::vector<Interval> buffer{};

  bool refill(const File& file) {
    constexpr std::size_t piece = 1024;
    buffer.resize(std::min(piece, unread));
    const std::size_t size = buffer.size() * sizeof(Interval);
    if (file.read(offset, {reinterpret_cast<std::uint8_t*>(buffer.data()), size}) != size) return false;
    offset += size;
    unread -= buffer.size();
    rest = buffer;
    return true;
  }
};

}  // namespace

void IntervalSorter::put_away() {
  sort(latest_);
  if (can_spool_ && !spool_) {
    if (auto spool = create_spool()) spool_ = std::move(*spool);
  }
  Run& run = runs_.emplace_back();
  run.offset = spool_ ? spool_->size() : 0;
  can_spool_ = can_spool_ && spool_ &&
               !spool_->append({reinterpret_cast<const std::uint8_t*>(latest_.data()),
                                latest_.size() * sizeof(Interval)});
  if (!can_spool_) run.in_memory = std::move(latest_);
  latest_.clear();
}

bool IntervalSorter::for_each(const std::function<bool(const Interval&)>& visit) {
  sort(latest_);
  std::vector<Cursor> cursors;
  cursors.reserve(runs_.size() + 1);
  for (const Run& run : runs_)
    cursors.push_back({run.in_memory, run.offset, run_length_ - run.in_memory.size()});
  cursors.push_back({latest_});

  using Next = std::pair<std::uint64_t, std::size_t>;  // A start, and its cursor.
  std::priority_queue<Next, std::vector<Next>, std::greater<>> queue;
  const auto enqueue = [&](std::size_t index) {
    Cursor& cursor = cursors[index];
    if (cursor.rest.empty() && cursor.unread > 0 && !cursor.refill(*spool_)) return false;
    if (!cursor.rest.empty()) queue.emplace(cursor.rest.front().start_ns, index);
    return true;
  };
  for (std::size_t index = 0; index < cursors.size(); ++index) {
    if (!enqueue(index)) return false;
  }
  while (!queue.empty()) {
    const std::size_t index = queue.top().second;
    queue.pop();
    std::span<const Interval>& rest = cursors[index].rest;
    for (; !rest.empty() && (queue.empty() || Next(rest.front().start_ns, index) < queue.top());
         rest = rest.subspan(1)) {
      if (!visit(rest.front())) return true;
    }
    if (!enqueue(index)) return false;
  }
  return true;
}

}  // namespace tracedec::apple
