#pragma once

#include "core/by_id.h"
#include "core/timeline.h"

namespace tracedec {

/// Passes on frame events, but keeps a function that jumps to another open until that one is left: for its
/// caller, the call lasts that long. A jump back to one that is so kept is a loop, and ends it. Exits that it
/// delays have only their scope, exit, time and totals.
class TailCallNester final : public TimelineWriter {
 public:
  explicit TailCallNester(TimelineWriter& next) : next_(next) {}

  void write(const Batch& /*batch*/, const Sample& /*sample*/) override {}
  void write(const Batch& batch, const FrameEvent& event) override;
  void write(const Batch& batch, const Gap& gap) override;
  bool wants_inlined_calls() const override { return next_.wants_inlined_calls(); }
  void begin_inlined_call(const Batch& batch, const FrameEvent& event) override;
  bool is_open() const override { return next_.is_open(); }

  /// After the run.
  void finish();

 private:
  struct Kept {
    const Scope* scope;
    std::uint32_t depth;
  };
  struct Thread {
    std::vector<Kept> kept{};
    std::vector<const Scope*> jumping{};  // The inlined frames that hold a jump, innermost first.
    std::uint32_t depth = 0;              // In real frames, without those that are kept.
    std::optional<FrameEvent> jump{};     // The last event, if it was one. A filter may hide where it led.
  };

  /// Leaves the kept frames from that one on.
  void release(const Batch& batch, Thread& thread, std::size_t first, const FrameEvent& like);
  static std::size_t start_of_chain(const Thread& thread);
  void end_jump(const Batch& batch, Thread& thread);

  TimelineWriter& next_;
  ById<Thread> threads_;
};

}  // namespace tracedec
