#include "stages/calls/replay.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tracedec::calls {

inline void Replay::run_to(ThreadView& thread, std::size_t position) {
  if (position == blocks_done_) return;
  stage_.run(thread, blocks_done_, position);
  Batch& batch = thread.batch;
  if (!batch.durations.empty() && batch.time_ns) {
    const auto durations = batch.durations.subspan(blocks_done_, position - blocks_done_);
    batch.time_ns = std::accumulate(durations.begin(), durations.end(), *batch.time_ns);
  }
  blocks_done_ = position;
}

void Replay::take_events(ThreadView& thread, std::size_t end) {
  for (; events_done_ < end; ++events_done_) {
    const Event& event = thread.batch.events[events_done_];
    run_to(thread, event.position);
    if (event.kind == EventKind::time) {
      thread.batch.time_ns = std::max(event.value, thread.batch.time_ns.value_or(0));
    } else {
      stage_.event(thread, event);
    }
  }
}

inline void Replay::enter(ThreadView& thread, const Change& change, std::span<const Place>& return_places) {
  Frame& frame = thread.stack.emplace_back();
  frame.function = change.function;
  frame.call_site = change.call_site;
  if (!return_places.empty()) [[unlikely]] {
    frame.is_handler = change.entry == Entry::handler;
    frame.return_place = return_places.front();
    return_places = return_places.subspan(1);
  }
  stage_.enter(thread, change.entry);
}

inline void Replay::leave(ThreadView& thread, Exit exit) {
  stage_.leave(thread, exit);
  thread.stack.pop_back();
}

void Replay::restack(ThreadView& thread, const Restack& stack) {
  while (!thread.stack.empty()) leave(thread, stack.exit);
  thread.ancestry = stack.lineage;
  thread.ancestors_shown = stack.lineage ? stack.lineage->callers.size() : 0;
  const Ancestry::Caller* below = nullptr;
  const auto push = [&](Frame frame, Entry entry) {
    if (below != nullptr)
      frame = {frame.function, below->site, frame.inferred, below->was_interrupted, below->return_place};
    thread.stack.push_back(frame);
    stage_.enter(thread, entry);
  };
  for (std::size_t i = thread.ancestors_shown; i-- > stack.ancestors_known;) {
    const Ancestry::Caller& caller = stack.lineage->callers[i];
    push({.function = caller.function, .inferred = true}, Entry::inferred);
    below = &caller;
  }
  for (const Frame& frame : stack.frames) {
    push(frame, stack.entry);
    below = nullptr;
  }
}

inline void Replay::apply(ThreadView& thread, const Change& change, Attachments& attachments) {
  if (change.events > events_done_ && needs_frames_) take_events(thread, change.events);
  run_to(thread, change.position);
  if (change.kind == Change::Kind::enter) {
    enter(thread, change, attachments.return_places);
  } else if (change.kind == Change::Kind::leave) {
    leave(thread, change.exit);
  } else if (change.kind == Change::Kind::replace) {
    stage_.leave(thread, change.exit);
    thread.stack.back().function = change.function;
    thread.stack.back().inferred = false;
    stage_.enter(thread, change.entry);
  } else {
    const Restack& stack = *attachments.restacks.front();
    attachments.restacks = attachments.restacks.subspan(1);
    for (const Ancestry::Caller& caller : stack.new_ancestors) stack.lineage->callers.push_back(caller);
    if (change.kind == Change::Kind::restack || thread.stack.empty()) restack(thread, stack);
  }
}

bool Replay::play(const Batch& batch, std::span<const Change> changes, Attachments& attachments) {
  while (threads_.size() <= batch.thread) threads_.push_back({.index = threads_.size()});
  ThreadView& thread = threads_[batch.thread];
  const auto time_ns = std::max(thread.batch.time_ns, batch.time_ns);
  thread.batch = batch;
  thread.batch.time_ns = time_ns;
  blocks_done_ = events_done_ = 0;

  if (!needs_frames_) thread.batch.events = {};
  while (!changes.empty()) {
    const auto is_restack = [](const Change& change) { return change.kind >= Change::Kind::restack; };
    std::size_t plain = needs_frames_ ? 0 : changes.size();
    if (plain > 0 && !attachments.restacks.empty())
      plain = std::ranges::find_if(changes, is_restack) - changes.begin();
    if (plain > 0) {
      thread.stack.resize(stage_.run_through(thread, blocks_done_, changes.first(plain)));
      blocks_done_ = changes[plain - 1].position;
    } else {
      apply(thread, changes.front(), attachments);
    }
    changes = changes.subspan(std::max<std::size_t>(plain, 1));
  }
  take_events(thread, thread.batch.events.size());
  run_to(thread, batch.blocks.size());
  return stage_.end_batch();
}

void Replay::finish() {
  for (ThreadView& thread : threads_) {
    while (!thread.stack.empty()) leave(thread, Exit::end);
    stage_.end_thread(thread);
  }
  stage_.finish();
}

}  // namespace tracedec::calls
