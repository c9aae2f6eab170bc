#include "formats/apple/interval_nester.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "formats/apple/tables.h"

namespace tracedec::apple {
namespace {

using Level = Backtraces::Level;

/// Looking for parents takes the square of this.
constexpr std::size_t most_tied = 1024;

/// The clock ticks every 42 ns, and a call that ends within its tick is said to take 1 ns.
bool outlasts(std::uint64_t end_ns, std::uint64_t time_ns) {
  return end_ns > time_ns && end_ns - time_ns > 1;
}
bool is_long(const Interval& call) { return outlasts(call.end_ns, call.start_ns); }

bool may_be_same(const Level& a, const Level& b) { return a.name == b.name || a.name == 0 || b.name == 0; }

Level level_at(const std::vector<Level>& levels, std::int64_t index) {
  return index < std::ssize(levels) ? levels[index] : Level{};
}

}  // namespace

std::uint32_t IntervalNester::number_of(const Interval& interval) {
  auto& recent = recent_numbers_[interval.thread];
  if (recent && recent->first == interval.run) return recent->second;
  const Values::Thread& thread = values_.threads[interval.thread];
  const auto [entry, is_new] = numbers_.try_emplace({interval.run, thread.pid, thread.tid}, threads_.size());
  if (is_new) threads_.push_back({{entry->second, thread.pid, tid_of(values_, interval.thread)}});
  if (thread.name != 0) threads_[entry->second].at.comm = values_.texts[thread.name];
  recent.emplace(interval.run, entry->second);
  return entry->second;
}

void IntervalNester::add(const Interval& interval) {
  if (!waiting_.empty() && (waiting_.back().start_ns != interval.start_ns || waiting_.size() == most_tied))
    flush();
  Interval& added = waiting_.emplace_back(interval);
  added.thread = number_of(interval);
  if (added.has_depth) return;
  complete(added, levels_);
  added.depth = static_cast<std::int32_t>(levels_.size());
}

void IntervalNester::finish() {
  flush();
  for (Thread& thread : threads_) {
    while (!thread.stack.empty()) leave(thread, ~std::uint64_t{0});
  }
}

void IntervalNester::flush() {
  const auto key = [](const Interval& row) {
    return std::pair(row.kind == Interval::Kind::call, row.thread);
  };
  if (!std::ranges::is_sorted(waiting_, {}, key)) std::ranges::stable_sort(waiting_, {}, key);
  for (auto first = waiting_.begin(); first != waiting_.end();) {
    Thread& thread = threads_[first->thread];
    if (first->kind != Interval::Kind::call) {
      gap(thread, *first++);
      continue;
    }
    const auto end =
        std::find_if(first, waiting_.end(), [&](const Interval& row) { return row.thread != first->thread; });
    if (end - first > 1) {
      untie(thread, {first, end});
    } else {
      levels_.clear();
      enter(thread, *first, levels_);
    }
    first = end;
  }
  waiting_.clear();
}

void IntervalNester::complete(const Interval& call, Levels& levels) {
  levels.clear();
  backtraces_.expand(call.stack, levels);
}

/// The deepest of the tied calls that can enclose it, the nearest before it if there is a choice; or `count`.
std::size_t IntervalNester::find_parent(const Thread& thread, std::size_t child, std::size_t count) const {
  const Interval& call = *tied_[child].call;
  const Levels& levels = tied_[child].levels;
  std::size_t best = count;
  const auto is_direct = [&](std::size_t candidate) {
    const Interval& outer = *tied_[candidate].call;
    if (outer.depth >= call.depth || (is_long(call) && !is_long(outer))) return false;
    if (best != count && tied_[best].call->depth >= outer.depth) return false;
    const auto callers =
        levels.begin() + std::min<std::ptrdiff_t>(call.depth - outer.depth, std::ssize(levels));
    const Levels& own = tied_[candidate].levels;
    const auto [mine, theirs] = std::mismatch(callers, levels.end(), own.begin(), own.end(), may_be_same);
    if (mine != levels.end() && theirs != own.end()) return false;
    best = candidate;
    return outer.depth + 1 == call.depth;
  };
  for (std::size_t candidate = child; candidate-- > 0;) {
    if (is_direct(candidate)) return best;
  }
  const auto inner_first = thread.stack | std::views::reverse;
  const auto open =
      std::ranges::find_if(inner_first, [&](const Open& frame) { return frame.depth < call.depth; });
  if (best == count && open != inner_first.end() && open->depth + 1 == call.depth && !is_long(call) &&
      open->end_ns >= call.start_ns && may_be_same(open->level, level_at(levels, 1)))
    return count;
  for (std::size_t candidate = child + 1; candidate < count; ++candidate) {
    if (is_direct(candidate)) break;
  }
  return best;
}

/// Enters each call right before those that it encloses. Where the file has such an order, that one is kept.
void IntervalNester::untie(Thread& thread, std::span<const Interval> calls) {
  const std::size_t count = calls.size();
  if (tied_.size() < count) tied_.resize(count);
  for (std::size_t i = 0; i < count; ++i) {
    tied_[i].call = &calls[i];
    complete(calls[i], tied_[i].levels);
  }
  for (std::size_t i = 0; i < count; ++i) tied_[i].parent = find_parent(thread, i, count);

  order_.resize(count);
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::sort(order_, {}, [&](std::size_t i) {
    return std::tuple(tied_[i].parent, is_long(calls[i]), -calls[i].depth, i);
  });
  const auto add_children = [&](std::size_t parent) {
    const auto children =
        std::ranges::equal_range(order_, parent, {}, [&](std::size_t i) { return tied_[i].parent; });
    std::ranges::reverse_copy(children, std::back_inserter(to_enter_));
  };
  for (add_children(count); !to_enter_.empty();) {
    const std::size_t next = to_enter_.back();
    to_enter_.pop_back();
    enter(thread, calls[next], tied_[next].levels);
    add_children(next);
  }
}

/// Leaves the frames that do not enclose a call.
void IntervalNester::leave_for(Thread& thread, const Interval& call, Levels& levels) {
  std::vector<Open>& stack = thread.stack;
  while (!stack.empty() && stack.back().depth >= call.depth) leave(thread, call.start_ns);
  std::size_t kept = stack.size();
  while (kept > 0 && !outlasts(stack[kept - 1].end_ns, call.start_ns)) --kept;
  if (kept > 0 && stack[kept - 1].depth + 1 == call.depth) {
    if (levels.empty()) backtraces_.expand(call.stack, levels, 2);
    return;
  }
  complete(call, levels);
  // Between two rows with no row around them, the thread may not even have run.
  const bool is_continuous = thread.at.time_ns >= call.start_ns;
  for (bool is_enclosed = kept > 0; kept < stack.size(); ++kept) {
    const Open& frame = stack[kept];
    const Level caller = level_at(levels, call.depth - frame.depth);
    const bool is_same =
        frame.is_inferred
            ? (is_enclosed || is_continuous) &&
                  (caller.name != 0 ? caller.name == frame.level.name : caller.place == frame.level.place) &&
                  level_at(levels, call.depth - frame.depth + 1).place == frame.site
            : frame.end_ns >= call.start_ns && !is_long(call) && may_be_same(caller, frame.level);
    if (!is_same) break;
    is_enclosed = is_enclosed || !frame.is_inferred;
  }
  while (stack.size() > kept) leave(thread, call.start_ns);
}

/// `levels` is its backtrace, or empty if nobody has needed that yet.
void IntervalNester::enter(Thread& thread, const Interval& call, Levels& levels) {
  leave_for(thread, call, levels);
  thread.at.time_ns = std::max(thread.at.time_ns, call.start_ns);
  std::int64_t missing = std::ssize(levels) - 1;
  if (!thread.stack.empty()) missing = std::min(missing, call.depth - thread.stack.back().depth - 1);
  for (; missing > 0; --missing) {
    const RecordedPlace* site = level_at(levels, missing + 1).place;
    receiver_.enter(thread.at, *levels[missing].place, site, Entry::inferred);
    thread.stack.push_back({call.depth - missing, 0, {}, levels[missing], site, true});
  }
  receiver_.enter(thread.at, backtraces_.function_at(call.location, call.stack), level_at(levels, 1).place,
                  Entry::call);
  thread.stack.push_back({call.depth, call.end_ns, {call.instructions, call.cycles}, level_at(levels, 0)});
}

void IntervalNester::leave(Thread& thread, std::uint64_t by_ns) {
  const Open& frame = thread.stack.back();
  thread.at.time_ns = std::max(thread.at.time_ns, std::min(frame.end_ns, by_ns));
  const Exit orderly = frame.is_inferred ? Exit::end : Exit::ret;
  receiver_.leave(thread.at, frame.is_cut ? Exit::cut : orderly, frame.own);
  thread.stack.pop_back();
}

void IntervalNester::gap(Thread& thread, const Interval& gap) {
  while (!thread.stack.empty() && thread.stack.back().end_ns <= gap.start_ns) leave(thread, gap.start_ns);
  for (auto frame = thread.stack.rbegin(); frame != thread.stack.rend() && !frame->is_cut; ++frame)
    frame->is_cut = true;
  // What the open calls called after this is lost, and is not their own time.
  for (std::size_t i = 0; gap.kind == Interval::Kind::truncation && i < threads_.size(); ++i) {
    for (Open& frame : threads_[i].stack) {
      frame.is_cut = frame.is_cut || frame.end_ns > gap.start_ns;
      frame.end_ns = std::min(frame.end_ns, gap.start_ns);
    }
  }
  Gap located{
      .cause = gap.kind == Interval::Kind::truncation ? GapCause::file_truncated : GapCause::file_damaged,
      .offset = gap.instructions,
      .tid = known(thread.at.tid),
      .detail = std::string(values_.texts[gap.location])};
  if (gap.kind == Interval::Kind::gap) {
    located.cause = GapCause::not_recorded;
    located.time_ns = gap.start_ns;
  }
  thread.at.time_ns = std::max(thread.at.time_ns, gap.start_ns);
  receiver_.gap(thread.at, located, 0);
}

}  // namespace tracedec::apple
