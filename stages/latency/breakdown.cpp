#include "stages/latency/breakdown.h"

#include <algorithm>
#include <ranges>
#include <tuple>
#include <utility>

#include "stages/latency/absences.h"

namespace tracedec {

Breakdown::Breakdown(const SlowestCalls& found, Weight unit) : unit_(unit) {
  for (const TimedCall& call : found.calls) subjects_.push_back({call});
  subjects_.push_back({found.median});
  for (Subject& subject : subjects_) {
    subject.nodes.front().spent = subject.call.spent;
    if (subject.call.depth == 0) continue;
    subject.nodes.front().origin = subject.call.scope->origin;
    threads_[subject.call.thread].waiting.push_back(&subject);
    ++unfinished_;
  }
  for (Thread& thread : threads_)
    std::ranges::sort(thread.waiting, {}, [](const Subject* subject) { return ~subject->call.first_event; });
}

std::size_t Breakdown::Subject::callee(std::size_t caller, const Scope& scope) {
  for (std::size_t outer = caller;; outer = nodes[outer].caller) {
    if (nodes[outer].origin == scope.origin) return outer;
    if (outer == 0) break;
  }
  const std::size_t index = nodes[caller].callees.try_emplace(scope.origin, nodes.size()).first->second;
  if (index == nodes.size()) nodes.push_back({.origin = scope.origin, .caller = caller});
  nodes[index].name = fuller_name(nodes[index].name, scope.name);
  return index;
}

void Breakdown::Subject::count_recursion_once() {
  for (Node& node : nodes) node.spent = node.spent.without(std::exchange(node.in_callees, {}));
  for (std::size_t index = nodes.size(); --index > 0;) {
    nodes[nodes[index].caller].spent += nodes[index].spent;
    nodes[nodes[index].caller].in_callees += nodes[index].spent;
  }
}

/// For a scope of the innermost real frame, which lies at `real_depth`. None if it is not in the call.
std::optional<std::size_t> Breakdown::Subject::node_of(const Scope& copy, std::size_t real_depth) {
  if (real_depth <= call.depth && &copy == call.scope) return 0;
  if (!copy.is_inlined()) {
    if (real_depth <= call.depth || real_depth - call.depth >= path.size()) return std::nullopt;
    return path[real_depth - call.depth];
  }
  const auto host = node_of(*copy.parent, real_depth);
  return host ? std::optional(callee(*host, copy)) : std::nullopt;
}

/// An inlined call has other frames between its own.
bool Breakdown::is_inside(const Thread& thread, const Subject& subject) {
  return thread.frames.size() == subject.call.depth + subject.path.size() - 1 &&
         thread.frames[subject.call.depth - 1].called.scope == subject.call.scope;
}

void Breakdown::start_subjects(Thread& thread, const Batch& batch) {
  for (; !thread.waiting.empty() && thread.waiting.back()->call.first_event <= thread.events;
       thread.waiting.pop_back()) {
    Subject& subject = *thread.running.emplace_back(thread.waiting.back());
    subject.shown.thread = {batch.pid, batch.tid, batch.cpu, batch.comm};
    SlowCall::Caller inner;
    for (const Frame& frame : thread.frames | std::views::take(subject.call.depth) | std::views::reverse) {
      subject.shown.stack.push_back({frame.called.scope, inner.file, inner.line, frame.called.inferred});
      inner = frame.called;
    }
  }
}

void Breakdown::write(const Batch& batch, const FrameEvent& event) {
  Thread& thread = threads_[batch.thread];
  ++thread.events;
  if (event.exit) {
    for (Subject* subject : thread.running) {
      if (subject->path.size() == 1 || !is_inside(thread, *subject)) continue;
      const Expense spent = Expense::between(thread.frames.back().start, Reading(event));
      subject->nodes[subject->path.back()].spent += spent;
      subject->path.pop_back();
      subject->nodes[subject->path.back()].in_callees += spent;
    }
    thread.frames.pop_back();
  } else {
    for (Subject* subject : thread.running) {
      if (!is_inside(thread, *subject)) continue;
      subject->path.push_back(subject->callee(subject->path.back(), *event.scope));
      if (!event.scope->is_inlined() && is_call(event.entry)) ++subject->nodes[subject->path.back()].calls;
    }
    thread.frames.push_back(
        {{event.scope, event.call_file, event.call_line, event.inferred}, Reading(event)});
  }
  start_subjects(thread, batch);
  unfinished_ -= std::erase_if(thread.running, [&](const Subject* subject) {
    return subject->call.last_event <= thread.events && subject->path.size() == 1;
  });
}

void Breakdown::begin_inlined_call(const Batch& batch, const FrameEvent& event) {
  const Thread& thread = threads_[batch.thread];
  if (thread.running.empty()) return;
  std::size_t real_depth = thread.frames.size();
  while (real_depth > 0 && thread.frames[real_depth - 1].called.scope->is_inlined()) --real_depth;
  for (Subject* subject : thread.running) {
    if (const auto node = subject->node_of(*event.scope, real_depth)) ++subject->nodes[*node].calls;
  }
}

void Breakdown::compare(const Subject& slow, const Node& node, const Node& median, std::uint32_t depth,
                        std::vector<SlowCall::Callee>& callees) const {
  constexpr std::uint32_t deepest = 16;
  constexpr std::uint64_t least_share = 20;  // One part in so many.
  struct Pair {
    Node slow{};
    Node median{};
  };
  std::map<const Origin*, Pair> pairs;
  for (const auto& [origin, index] : node.callees) pairs[origin].slow = slow.nodes[index];
  for (const auto& [origin, index] : median.callees) pairs[origin].median = subjects_.back().nodes[index];
  if (depth == 1 || !pairs.empty()) {
    pairs[nullptr] = {{.spent = node.spent.without(node.in_callees)},
                      {.spent = median.spent.without(median.in_callees)}};
  }

  const auto difference = [&](const Expense& a, const Expense& b) {
    return static_cast<std::int64_t>(a[unit_] - b[unit_]);
  };
  const std::int64_t whole = std::abs(difference(slow.call.spent, subjects_.back().call.spent));
  std::vector<std::tuple<std::int64_t, std::string_view, const Pair*>> ranked;
  for (const auto& [origin, pair] : pairs) {
    const std::int64_t more = difference(pair.slow.spent, pair.median.spent);
    if (whole > 0 && std::abs(more) > whole / static_cast<std::int64_t>(least_share))
      ranked.emplace_back(-more, fuller_name(pair.slow.name, pair.median.name), &pair);
  }
  std::ranges::sort(ranked, {}, [](const auto& entry) {
    return std::tuple(std::get<0>(entry), std::get<1>(entry), std::get<2>(entry)->slow.calls);
  });
  if (depth > 1 && ranked.size() == 1 && std::get<1>(ranked.front()).empty()) return;
  for (const auto& [less, name, pair] : ranked) {
    callees.push_back(
        {name, depth, pair->slow.calls, pair->median.calls, pair->slow.spent, pair->median.spent});
    if (less < 0 && depth < deepest) compare(slow, pair->slow, pair->median, depth + 1, callees);
  }
}

std::vector<SlowCall> Breakdown::explained(const Sideband* sideband) {
  for (Subject& subject : subjects_) subject.count_recursion_once();
  const auto absences = sideband != nullptr ? std::optional(Absences(*sideband)) : std::nullopt;
  std::vector<SlowCall> calls;
  for (const Subject& subject : std::span(subjects_).first(subjects_.size() - 1)) {
    SlowCall& call = calls.emplace_back(subject.shown);
    call.spent = subject.call.spent;
    compare(subject, subject.nodes.front(), subjects_.back().nodes.front(), 1, call.callees);
    if (subject.call.from_ns == Reading::no_time) continue;
    call.from_ns = subject.call.from_ns;
    call.to_ns = subject.call.to_ns;
    if (!absences) continue;
    call.off_cpu_ns = call.spent.untraced_ns();
    if (const auto away = absences->between(call.thread.tid, *call.from_ns, *call.to_ns)) {
      call.off_cpu_ns = std::min(call.spent.untraced_ns(), away->time_ns);
      call.switches = away->count;
    }
  }
  return calls;
}

}  // namespace tracedec
