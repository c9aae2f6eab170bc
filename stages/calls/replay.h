#pragma once

#include <deque>

#include "stages/calls/changes.h"

namespace tracedec::calls {

/// Applies changes to each thread's stack, and shows a stage the result in step with the flow.
class Replay {
 public:
  explicit Replay(CallStage& stage) : stage_(stage) {}

  /// Returns false to end the run.
  bool play(std::size_t thread_index, const Batch& batch, const Changes& changes);
  void finish();

 private:
  void run_to(ThreadView& thread, std::size_t position);
  void take_events(ThreadView& thread, std::size_t end);
  void enter(ThreadView& thread, const Frame& frame, Entry entry);
  void leave(ThreadView& thread, Exit exit);
  void restack(ThreadView& thread, const Restack& stack);

  CallStage& stage_;
  std::deque<ThreadView> threads_;
  std::size_t blocks_done_ = 0;
  std::size_t events_done_ = 0;
  const Location* vacant_site_ = nullptr;  // Of the frame that left last, for one that takes its place.
};

}  // namespace tracedec::calls
