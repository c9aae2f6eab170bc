#include "stages/recorded/call_walker.h"

#include <algorithm>
#include <utility>

#include "core/selection.h"

namespace tracedec::recorded {

/// A call's work is not that of whatever was inlined at the place that names it.
const Location& CallWalker::own_location(const RecordedPlace& function) {
  if (const Location* known = own_locations_[function.id]) return *known;
  const Location* location = &symbols_.locate(function);
  while (const Scope* host = location->scope->parent)
    location = &symbols_.line_in(*host, location->scope->call_file, location->scope->call_line);
  return *(own_locations_[function.id] = location);
}

/// Calls may pass through code that records none, and a function that records its calls may be inlined.
const Location& CallWalker::site_in(const Frame& caller, const RecordedPlace* call_site) {
  const Scope& scope = *caller.location->scope;
  const Location*& known = sites_.at(scope.id, call_site != nullptr ? call_site->id + 1 : 0);
  if (known != nullptr) return *known;
  const Location* site = call_site != nullptr ? &symbols_.locate(*call_site) : nullptr;
  if (site != nullptr && site->scope->function == scope.function) return *(known = site);
  const bool has_line = site != nullptr && site->scope->origin == scope.origin;
  return *(known = &symbols_.line_in(scope, has_line ? site->file : "", has_line ? site->line : 0));
}

void CallWalker::show(State& state) {
  state.is_shown = true;
  for (const Frame& frame : state.hidden) {
    state.shown.stack.push_back(frame);
    listener_.enter(state.shown, frame.inferred ? Entry::inferred : Entry::found);
  }
}

void CallWalker::hide(State& state) {
  state.is_shown = false;
  state.hidden = state.shown.stack;
  for (; !state.shown.stack.empty(); state.shown.stack.pop_back()) listener_.leave(state.shown, Exit::end);
}

/// Lets the thread's top frame run until the moment.
CallWalker::State& CallWalker::advance(const CallMoment& at, const OwnWork& own) {
  State& state = threads_[at.thread];
  const std::uint64_t before = state.has_begun ? state.clock : at.time_ns;
  const std::uint64_t now = state.clock = std::max(before, at.time_ns);
  const std::uint64_t from = std::max(before, selection_.from_ns.value_or(0));
  const std::uint64_t to = std::min(now, selection_.to_ns.value_or(now));
  const bool is_wanted =
      from <= to && is_selected_thread(selection_, at.pid, at.tid) && is_selected(selection_.cpus, at.cpu);
  if (!state.has_begun && at.cpu == unknown_id && !selection_.cpus.empty())
    warn("calls that name no CPU are left out by --cpu");
  Batch& batch = state.shown.batch;
  if (!std::exchange(state.has_begun, true) || is_wanted) {
    batch.thread = at.thread;
    batch.pid = known(at.pid);
    batch.tid = known(at.tid);
    batch.cpu = known(at.cpu);
    batch.comm = at.comm;
  }
  if (is_wanted) {
    if (!state.is_shown) {
      batch.time_ns = selection_.cpus.empty() ? from : to;
      show(state);
    }
    const OwnWork done = to == now ? own : OwnWork{};
    if (!state.shown.stack.empty())
      listener_.run(state.shown, {done.instructions, done.cycles, to - batch.time_ns.value_or(to)});
    batch.time_ns = to;
    ledger_.instructions += done.instructions;
    if (ledger_.cycles) ledger_.cycles->total = ledger_.cycles->attributed += done.cycles;
  }
  if (state.is_shown && (!is_wanted || to < now)) hide(state);
  return state;
}

void CallWalker::enter(const CallMoment& at, const RecordedPlace& function, const RecordedPlace* call_site,
                       Entry entry) {
  State& state = advance(at, {});
  std::vector<Frame>& stack = state.stack();
  const Location* site = stack.empty() ? nullptr : &site_in(stack.back(), call_site);
  stack.push_back({&own_location(function), site, function.ip, entry == Entry::inferred});
  if (!state.is_shown) return;
  if (is_call(entry)) ++ledger_.calls;
  listener_.enter(state.shown, entry);
}

void CallWalker::leave(const CallMoment& at, Exit exit, const OwnWork& own) {
  if (threads_[at.thread].stack().empty()) return;
  State& state = advance(at, own);
  if (state.is_shown) listener_.leave(state.shown, exit);
  state.stack().pop_back();
}

void CallWalker::gap(const CallMoment& at, const Gap& gap, std::uint64_t discarded_events) {
  ledger_.discarded_events += discarded_events;
  ++ledger_.gap_counts[gap.cause];
  if (ledger_.gaps.size() < Ledger::list_limit) ledger_.gaps.push_back(gap);
  listener_.gap(advance(at, {}).shown, gap);
}

void CallWalker::warn(std::string warning) {
  if (ledger_.warnings.size() < Ledger::list_limit && std::ranges::count(ledger_.warnings, warning) == 0)
    ledger_.warnings.push_back(std::move(warning));
}

void CallWalker::finish() {
  ledger_.complete = is_open();
  for (State& state : threads_) {
    if (state.is_shown) hide(state);
    if (state.has_begun) listener_.end_thread(state.shown);
  }
}

}  // namespace tracedec::recorded
