#include "stages/calls/tracker.h"

#include <utility>

namespace tracedec::calls {
namespace {

bool is_within(const Location* site, const Target& to) {
  return site != nullptr && site->scope->function == to.function->function && !to.is_entry;
}

bool starts_process(const Target& to) { return to.is_entry && to.function->function->starts_process; }

bool is_named(const Scope* function) { return function->function->coverage == Coverage::named; }

}  // namespace

void Tracker::track(const Batch& batch, bool after_hole, Changes& changes) {
  journal_ = {.changes = &changes, .keeps_return_places = journal_.keeps_return_places};
  if (after_hole) forget();
  if (!batch.blocks.empty()) isa_ = batch.block(batch.blocks.front()).isa;
  std::size_t done = 0;
  for (const Event& event : batch.events) {
    if (event.position > done)
      track_blocks(batch.blocks, std::exchange(done, event.position), event.position);
    journal_.position = event.position;
    if (event.kind != EventKind::time) take_event(batch, event);
    ++journal_.events;
  }
  track_blocks(batch.blocks, done, batch.blocks.size());
}

void Tracker::track_blocks(std::span<const BlockId> blocks, std::size_t first, std::size_t end) {
  for (std::size_t i = first; i < end;) {
    journal_.position = static_cast<std::uint32_t>(i);
    const Target& start = landmarks_.facts(blocks[i]).start;
    if (last_block_ != nullptr) [[likely]] {
      follow(*last_block_, start);
    } else {
      arrive(start);
    }
    // Most blocks pass here: they stay in the function, and neither call nor return.
    const std::span<const std::uint32_t> summaries = landmarks_.summaries();
    const std::uint32_t first_summary = summaries[blocks[i++]];
    if ((first_summary & 1) != 0) {
      std::uint32_t next = 0;
      while (i < end && (next = blocks[i] < summaries.size() ? summaries[blocks[i]] : 0) == first_summary)
        ++i;
      if (i < end && next == first_summary - 1) ++i;
    }
    last_block_ = &landmarks_.facts(blocks[i - 1]);
  }
}

void Tracker::arrive(const Target& to) {
  if (last_block_ != nullptr) {
    follow(*last_block_, to);
  } else if (const auto absence = std::exchange(absence_, std::nullopt)) {
    come_back(*absence, to);
  } else {
    begin(to, Exit::cut);
  }
}

void Tracker::begin(const Target& to, Exit exit) {
  stack_.begin(to.function, starts_process(to) ? Entry::start : Entry::found, exit);
}

// Branches

[[gnu::always_inline]] inline void Tracker::follow(const BlockFacts& from, const Target& to) {
  if (from.may_fall_through && to.place == from.end) return go_on(to);
  switch (from.ending) {
    case Ending::straight: return go_on(to);
    case Ending::thunk_call: stack_.top().thunk = from.thunk; return go_on(to);
    case Ending::call_by_thunk: stack_.top().call_by_thunk = &from; return go_on(to);
    case Ending::call: return call(from, to, Entry::call);
    case Ending::far_call: return call(from, to, Entry::handler);
    case Ending::far_return: return return_far(to);
    case Ending::indirect_jump: return jump(from, to);
    case Ending::ret:
      if (stack_.top().call_by_thunk != nullptr) [[unlikely]] {
        stack_.top().thunk = Thunk::none;
        return call(*std::exchange(stack_.top().call_by_thunk, nullptr), to, Entry::call);
      }
      if (from.switches_stacks && switch_fibers(to)) return;
      if (stack_.top().return_place == to.place) [[likely]] {
        stack_.pop(Exit::ret);
        return go_on(to);
      }
      return ends_jump_thunk(to) ? jump(from, to) : return_elsewhere(from, to);
  }
}

/// A thunk that drops its own return address stands for a return, unless a jump's target was pushed before.
bool Tracker::ends_jump_thunk(const Target& to) {
  ShadowFrame& top = stack_.top();
  const Thunk thunk = std::exchange(top.thunk, Thunk::none);
  return thunk == Thunk::replaces_address ||
         (thunk == Thunk::drops_address && to.is_entry && !top.is_handler && stack_.depth() > 1);
}

inline void Tracker::go_on(const Target& to) {
  const Scope* function = stack_.top().function;
  if (to.function == function) [[likely]]
    return;
  const bool is_tail_call = to.is_entry && to.function->origin != function->origin;
  stack_.replace_top(to.function, is_tail_call ? Entry::tail_call : Entry::jump, Exit::jump);
}

[[gnu::always_inline]] inline void Tracker::call(const BlockFacts& from, const Target& to, Entry entry) {
  if (stack_.depth() == ShadowStack::depth_limit) [[unlikely]] {
    was_too_deep_ = true;
    return begin(to, Exit::cut);
  }
  stack_.top().calls_made |= std::uint64_t{1} << from.call_number;
  stack_.push(to.function, from.last, from.end, entry);
}

void Tracker::jump(const BlockFacts& from, const Target& to) {
  const ShadowFrame& top = stack_.top();
  if (to.function == top.function || (from.switches_stacks && switch_fibers(to))) return;
  if (top.return_place == to.place) {
    stack_.pop(Exit::ret);
    return go_on(to);
  }
  // A switch statement may go through a thunk, or to a cold part that has lost its name.
  if (to.is_entry || to.function == top.before_jump) return go_on(to);
  if (stack_.resume(to.place) || unwind(to)) return;
  if (from.switches_stacks) return begin(to, Exit::suspended);
  const bool may_be_one_function = !is_named(to.function) && !is_named(top.function);
  // Otherwise it has gone to a frame that is older than the trace, if there can be one.
  if (may_be_one_function || !stack_.has_unknown_callers()) return go_on(to);
  begin(to, Exit::unwound);
}

void Tracker::return_elsewhere(const BlockFacts& from, const Target& to) {
  ShadowFrame& top = stack_.top();
  const bool is_lowest = stack_.depth() == 1;
  const bool follows_call = landmarks_.follows_call(to.place, isa_);
  // The i386 dynamic linker returns into the function that it has looked up.
  if (to.is_entry && from.pops_arguments) return go_on(to);
  if (stack_.resume(to.place)) return;
  if (is_lowest && stack_.has_unknown_callers() && follows_call && !to.is_entry)
    return stack_.infer_caller(
        {to.function, &landmarks_.locate({to.place.offset - 1, to.place.image}), to.place, false});
  // Some unwinders return to themselves, to keep the processor's own stack in step.
  if (to.function == top.function && !follows_call) return;
  if (top.is_handler ? !follows_call || is_departing_ : is_lowest && !stack_.has_unknown_callers()) {
    top.is_finished = true;
    return stack_.replace_top(to.function, Entry::jump, Exit::ret);
  }
  if (!is_lowest && stack_.exchange(to.place)) {
    stack_.pop(Exit::ret);
    return go_on(to);
  }
  if (!is_lowest && follows_call && stack_.disown()) return return_elsewhere(from, to);
  if (unwind(to)) return;
  stack_.begin(to.function, to.is_entry ? Entry::start : Entry::found, Exit::suspended);
}

bool Tracker::switch_fibers(const Target& to) {
  if (stack_.resume(to.place)) {
    go_on(to);
  } else if (to.is_entry) {
    // On AArch64, swapcontext leaves through setcontext, and it is swapcontext that will return.
    if (stack_.depth() > 2 && is_stack_switcher(*stack_.frames().end()[-2].function->function))
      stack_.pop(Exit::unwound);
    stack_.begin(to.function, Entry::start, Exit::suspended);
  } else if (stack_.top().return_place == to.place && !stack_.knows_all_fibers()) {
    begin(to, Exit::suspended);
  } else {
    return false;
  }
  return true;
}

// Leaving many frames at once

template <typename Predicate>
std::optional<std::size_t> Tracker::innermost(const Predicate& fits) const {
  for (std::size_t i = stack_.depth(); i-- > 1;) {
    if (fits(stack_.frames()[i], stack_.frames()[i - 1])) return i;
  }
  return std::nullopt;
}

bool Tracker::unwind_to(std::optional<std::size_t> depth, const Target& to, Exit exit) {
  if (!depth) return false;
  while (stack_.depth() > *depth) stack_.pop(stack_.depth() == *depth + 1 ? exit : Exit::unwound);
  go_on(to);
  return true;
}

bool Tracker::unwind(const Target& to) {
  const auto catches = [&](const ShadowFrame& frame, const ShadowFrame&) {
    return is_within(frame.call_site, to) && landmarks_.lands_at(frame.return_place, to.place);
  };
  const auto returns = [&](const ShadowFrame& frame, const ShadowFrame&) {
    return frame.return_place == to.place;
  };
  const auto call_number = landmarks_.call_number(to.place);
  const auto called_setjmp = [&](const ShadowFrame&, const ShadowFrame& caller) {
    return call_number && caller.has_called(to.function, *call_number);
  };
  // With no better evidence, it may as well be a frame of that function from before the trace.
  const bool may_guess =
      !to.is_entry && (!stack_.has_unknown_callers() || is_stack_switcher(*to.function->function));
  const auto is_in_function = [&](const ShadowFrame&, const ShadowFrame& caller) {
    return may_guess && caller.function == to.function;
  };
  return unwind_to(innermost(catches), to, Exit::unwound) || unwind_to(innermost(returns), to, Exit::ret) ||
         unwind_to(innermost(called_setjmp), to, Exit::unwound) ||
         (call_number && stack_.resume_after_call(to.function, *call_number)) ||
         unwind_to(innermost(is_in_function), to, Exit::unwound);
}

// Interrupts, signals and untraced code

/// A restarted system call or an emulated instruction goes on near the place that was interrupted.
bool Tracker::end_handler(const Target& to) {
  const auto returns = [&](const ShadowFrame& frame, const ShadowFrame&) {
    return frame.is_handler && frame.return_place == to.place;
  };
  const auto returns_nearby = [&](const ShadowFrame& frame, const ShadowFrame&) {
    return frame.is_handler && is_within(frame.call_site, to);
  };
  return unwind_to(innermost(returns), to, Exit::ret) ||
         (to.function != stack_.top().function && unwind_to(innermost(returns_nearby), to, Exit::ret));
}

void Tracker::return_far(const Target& to) {
  if (end_handler(to) || to.function == stack_.top().function) return;
  if (starts_process(to)) return begin(to, Exit::unwound);
  const auto handler =
      innermost([](const ShadowFrame& frame, const ShadowFrame&) { return frame.is_handler; });
  if (handler) {
    // The kernel leaves for a signal handler, which takes its place above the interrupted code.
    while (stack_.depth() > *handler + 1) stack_.pop(Exit::unwound);
    stack_.replace_top(to.function, Entry::handler, Exit::ret);
  } else if (stack_.depth() == 1 && stack_.has_unknown_callers() && !to.is_entry) {
    stack_.infer_caller({to.function, &landmarks_.locate(to.place), to.place, true});
  } else {
    begin(to, Exit::unwound);
  }
}

void Tracker::come_back(const Absence& absence, const Target& to) {
  using enum Absence::Kind;
  const auto returns = [&](const ShadowFrame& frame, const ShadowFrame&) {
    return frame.return_place == to.place;
  };
  if (absence.expected == to.place) return go_on(to);
  if (absence.kind != interrupted && unwind_to(innermost(returns), to, Exit::ret)) return;
  if (absence.kind == unreadable) return begin(to, Exit::cut);
  if (absence.kind == untraced) {
    if (is_within(absence.site, to) && to.function->function->coverage != Coverage::out_of_range)
      return go_on(to);
    if (end_handler(to)) return;
    if (starts_process(to)) return begin(to, Exit::unwound);
    if (!to.is_entry && to.function->function->coverage != Coverage::out_of_range)
      return begin(to, Exit::cut);
  }
  if (stack_.depth() == ShadowStack::depth_limit || absence.site == nullptr) return begin(to, Exit::cut);
  if (absence.kind == untraced && stack_.top().is_handler && stack_.top().is_finished) {
    stack_.top().is_finished = false;
    return stack_.replace_top(to.function, Entry::handler, Exit::ret);
  }
  stack_.push(to.function, absence.site, absence.expected, Entry::handler);
}

/// For a last block whose branch leads to an unknown place.
Tracker::Absence Tracker::depart_blindly(const BlockFacts& from) {
  const ShadowFrame top = stack_.top();
  if (from.ending == Ending::ret && stack_.depth() > 1) {
    stack_.pop(Exit::ret);
    return {.expected = top.return_place, .site = top.call_site};
  }
  const bool comes_back =
      from.ending != Ending::ret && from.ending != Ending::far_return && from.ending != Ending::indirect_jump;
  return {.expected = comes_back ? from.end : Place{},
          .site = &landmarks_.locate({from.end.offset - 1, from.end.image})};
}

void Tracker::depart(const Batch& batch, std::uint64_t address, Absence::Kind kind) {
  if (stack_.depth() == 0) return;
  const auto to = landmarks_.target(*batch.space, address);
  const bool stays_away = absence_ && absence_->kind == Absence::Kind::unreadable;
  if (to && !stays_away) {
    is_departing_ = kind != Absence::Kind::interrupted;
    arrive(*to);
    is_departing_ = false;
    absence_ = {kind, to->place, &landmarks_.locate(to->place)};
  } else if (last_block_ != nullptr) {
    absence_ = depart_blindly(*last_block_);
  }
  last_block_ = nullptr;
  if (!stays_away) absence_->kind = kind;
}

void Tracker::take_event(const Batch& batch, const Event& event) {
  using enum Absence::Kind;
  if (event.kind == EventKind::interrupt) return depart(batch, event.ip, interrupted);
  if (event.kind == EventKind::trace_off) return depart(batch, event.ip, untraced);
  if (event.kind == EventKind::trace_on) return depart(batch, no_address, untraced);
  if (event.kind != EventKind::gap) return;
  if (lacks_code(batch.gaps[event.value].cause)) return depart(batch, event.ip, unreadable);
  forget();
}

void Tracker::forget() {
  stack_.cut();
  last_block_ = nullptr;
  absence_.reset();
}

}  // namespace tracedec::calls
