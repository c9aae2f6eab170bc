#include "stages/latency/call_timer.h"

#include <algorithm>
#include <utility>

namespace tracedec {

TimedCall::Fate CallTimer::fate_of(const Thread& thread, Entry entry) {
  if (entry == Entry::found || entry == Entry::inferred) return thread.gaps > 0 ? Fate::cut : Fate::open;
  return Fate::whole;
}

TimedCall::Fate CallTimer::fate_of(const Thread& thread, const Frame& frame, Exit exit) const {
  // A stack can outlast a gap, as for a system call. The time is then known, but not what ran.
  if (exit == Exit::cut || (unit_ != Weight::time && thread.gaps != frame.gaps)) return Fate::cut;
  if (frame.fate == Fate::whole && (exit == Exit::end || exit == Exit::suspended)) return Fate::open;
  return frame.fate;
}

std::uint32_t CallTimer::slot_for(Thread& thread, const Scope& copy) {
  std::uint32_t& known = slots_.at(thread.index, copy.id);
  if (known <= thread.first_slot) {
    Slot& slot = thread.slots.emplace_back();
    slot.call.scope = &copy;
    slot.call.thread = thread.index;
    slot.hidden = known;
    known = static_cast<std::uint32_t>(thread.slots.size());
  }
  return known - 1;
}

void CallTimer::write(const Batch& batch, const FrameEvent& event) {
  Thread& thread = threads_[batch.thread];
  thread.index = batch.thread;
  ++thread.events;
  if (event.exit) {
    leave(thread, event);
  } else {
    enter(thread, event);
  }
}

void CallTimer::write(const Batch& batch, const Gap& /*gap*/) { ++threads_[batch.thread].gaps; }

void CallTimer::enter(Thread& thread, const FrameEvent& event) {
  const Scope& scope = *event.scope;
  // Filled in place: a copy would wait for each of the small stores before it.
  Frame& frame = thread.frames.emplace_back();
  frame.scope = &scope;
  frame.start = Reading(event);
  frame.first_event = thread.events;
  frame.gaps = thread.gaps;
  frame.fate = fate_of(thread, event.entry);
  if (scope.is_inlined()) {
    frame.slot = slot_for(thread, scope);
  } else {
    frame.slot = std::exchange(thread.first_slot, thread.slots.size());
    frame.is_counted = !event.continues_call && event.entry != Entry::jump && event.entry != Entry::resumed;
  }
}

void CallTimer::add_frame(const Thread& thread, std::size_t depth, const Reading& end,
                          TimedCall& call) const {
  const Frame& frame = thread.frames[depth - 1];
  if (call.depth == 0) {
    call.depth = static_cast<std::uint32_t>(depth);
    call.first_event = frame.first_event;
    call.from_ns = frame.start.time_ns;
  }
  call.spent += Expense::between(frame.start, end);
  call.last_event = thread.events;
  call.to_ns = end.time_ns;
  // The trace's time began during the call.
  if (unit_ == Weight::time && !frame.start.has_time()) call.fate = Fate::open;
}

void CallTimer::leave(Thread& thread, const FrameEvent& event) {
  const Frame& frame = thread.frames.back();
  const Fate fate = fate_of(thread, frame, *event.exit);
  if (event.exit == Exit::cut) ++thread.gaps;  // The gap itself may be another thread's.
  if (frame.scope->is_inlined()) {
    TimedCall& call = thread.slots[frame.slot].call;
    add_frame(thread, thread.frames.size(), Reading(event), call);
    if (fate != Fate::whole) call.fate = fate;
  } else {
    end_slots(thread);
    thread.first_slot = frame.slot;
    TimedCall call{.scope = frame.scope, .thread = thread.index, .fate = fate};
    add_frame(thread, thread.frames.size(), Reading(event), call);
    if (frame.is_counted) take(call);
  }
  thread.frames.pop_back();
}

void CallTimer::begin_inlined_call(const Batch& batch, const FrameEvent& event) {
  Thread& thread = threads_[batch.thread];
  thread.index = batch.thread;
  const std::uint32_t index = slot_for(thread, *event.scope);
  Slot& slot = thread.slots[index];

  // Instructions just before the entry are the new call's, unless a call has begun among them.
  for (std::size_t depth = thread.frames.size(); depth > 0; --depth) {
    Frame& frame = thread.frames[depth - 1];
    if (!frame.scope->is_inlined()) break;
    if (frame.scope != event.scope) continue;
    if (std::exchange(frame.has_begun, true)) {
      add_frame(thread, depth, Reading(event), slot.call);
      frame.start = Reading(event);
      frame.first_event = thread.events;
    }
    frame.fate = Fate::whole;
    break;
  }
  if (std::exchange(slot.has_begun, true) || slot.call.fate != Fate::whole) {
    take(slot.call);
    slot.call = {.scope = event.scope, .thread = thread.index};
  }
}

void CallTimer::end_slots(Thread& thread) {
  for (; thread.slots.size() > thread.first_slot; thread.slots.pop_back()) {
    Slot& slot = thread.slots.back();
    if (!slot.has_begun && slot.call.fate == Fate::whole) slot.call.fate = Fate::stray;
    take(slot.call);
    slots_.at(thread.index, slot.call.scope->id) = slot.hidden;
  }
}

void CallTimer::finish() {
  for (Thread& thread : threads_) end_slots(thread);
}

}  // namespace tracedec
