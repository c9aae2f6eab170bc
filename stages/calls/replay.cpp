#include "stages/calls/replay.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tracedec::calls {

void Replay::run_to(ThreadView& thread, std::size_t position) {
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

void Replay::enter(ThreadView& thread, const Frame& frame, Entry entry) {
  thread.stack.push_back(frame);
  stage_.enter(thread, entry);
}

void Replay::leave(ThreadView& thread, Exit exit) {
  stage_.leave(thread, exit);
  vacant_site_ = thread.stack.back().call_site;
  thread.stack.pop_back();
}

void Replay::restack(ThreadView& thread, const Restack& stack) {
  while (!thread.stack.empty()) leave(thread, stack.exit);
  thread.ancestry = stack.ancestry;
  thread.ancestors_shown = stack.ancestry ? stack.ancestry->callers.size() : 0;
  const Location* site = nullptr;
  for (std::size_t i = thread.ancestors_shown; i-- > stack.ancestors_known;) {
    const Ancestry::Caller& caller = stack.ancestry->callers[i];
    enter(thread, {caller.function, std::exchange(site, caller.site), true}, Entry::inferred);
  }
  for (Frame frame : stack.frames) {
    if (site != nullptr) frame.call_site = std::exchange(site, nullptr);
    enter(thread, frame, stack.entry);
  }
}

bool Replay::play(std::size_t thread_index, const Batch& batch, const Changes& changes) {
  while (threads_.size() <= thread_index) threads_.push_back({.index = threads_.size()});
  ThreadView& thread = threads_[thread_index];
  const auto time_ns = std::max(thread.batch.time_ns, batch.time_ns);
  thread.batch = batch;
  thread.batch.time_ns = time_ns;
  blocks_done_ = events_done_ = 0;

  auto next_restack = changes.restacks.begin();
  for (const Change& change : changes.list) {
    if (change.events > events_done_) take_events(thread, change.events);
    run_to(thread, change.position);
    if (change.kind == Change::Kind::enter) {
      enter(thread, {change.function, change.call_site != nullptr ? change.call_site : vacant_site_},
            change.entry);
    } else if (change.kind == Change::Kind::leave) {
      leave(thread, change.exit);
    } else {
      Restack& stack = **next_restack++;
      stack.is_shown = true;
      if (change.kind == Change::Kind::restack || thread.stack.empty()) restack(thread, stack);
    }
  }
  take_events(thread, batch.events.size());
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
