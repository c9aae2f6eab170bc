#pragma once

#include <deque>

#include "stages/calls/changes.h"

namespace tracedec::calls {

/// Applies changes to each thread's stack, and shows a stage the result in step with the flow.
class Replay {
 public:
  explicit Replay(CallStage& stage) : stage_(stage) {}

  /// Takes the `attachments` that it needs off their front. Returns false to end the run.
  bool play(const Batch& batch, std::span<const Change> changes, Attachments& attachments);
  void finish();

 private:
  void apply(ThreadView& thread, const Change& change, Attachments& attachments);
  void run_to(ThreadView& thread, std::size_t position);
  void take_events(ThreadView& thread, std::size_t end);
  void enter(ThreadView& thread, const Change& change, std::span<const Place>& return_places);
  void leave(ThreadView& thread, Exit exit);
  void restack(ThreadView& thread, const Restack& stack);

  CallStage& stage_;
  bool needs_frames_ = stage_.needs().frames;
  std::deque<ThreadView> threads_;
  std::size_t blocks_done_ = 0;
  std::size_t events_done_ = 0;
};

}  // namespace tracedec::calls
