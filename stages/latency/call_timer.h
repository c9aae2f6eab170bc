#pragma once

#include "core/by_id.h"
#include "core/latency.h"
#include "stages/flat_map.h"

namespace tracedec {

/// A call of a real or inlined function that has ended.
struct TimedCall {
  enum class Fate : std::uint8_t {
    whole,
    cut,
    open,
    stray,  ///< No call: some of an inlined copy ran, but not its entry.
  };

  const Scope* scope = nullptr;
  Expense spent{};
  std::uint64_t from_ns = Reading::no_time;
  std::uint64_t to_ns = 0;
  // Where it lies among its thread's frame events, which are the same in every run.
  std::uint64_t first_event = 0;
  std::uint64_t last_event = 0;
  std::uint32_t thread = 0;
  std::uint32_t depth = 0;  ///< 0 for an inlined call that ran no instruction of its own.
  Fate fate = Fate::whole;
};

/// Turns frame events into calls. An inlined call is all the frames of its copy from one run of its entry
/// instruction to the next.
class CallTimer : public TimelineWriter {
 public:
  explicit CallTimer(Weight unit) : unit_(unit) {}

  void write(const Batch& /*batch*/, const Sample& /*sample*/) final {}
  void write(const Batch& batch, const FrameEvent& event) final;
  void write(const Batch& batch, const Gap& gap) final;
  bool wants_inlined_calls() const final { return true; }
  void begin_inlined_call(const Batch& batch, const FrameEvent& event) final;
  bool is_open() const final { return true; }

 protected:
  Weight unit() const { return unit_; }
  virtual void take(const TimedCall& call) = 0;
  /// Ends the inlined calls whose real frames a filter hid.
  void finish();

 private:
  using Fate = TimedCall::Fate;

  struct Frame {
    const Scope* scope;
    Reading start;
    std::uint64_t first_event;
    std::uint64_t gaps;      // The thread's, when it was entered.
    std::uint32_t slot;      // Of an inlined frame. For a real one, the thread's `first_slot` before.
    Fate fate;               // By its entry alone.
    bool is_counted = true;  // False if it is only the rest of another frame's call.
    bool has_begun = false;  // An inlined call began in it.
  };
  /// The latest call of an inlined copy in one real frame.
  struct Slot {
    TimedCall call;
    std::uint32_t hidden;  // The copy's slot in an outer real frame.
    bool has_begun = false;
  };
  struct Thread {
    std::uint32_t index = 0;
    std::vector<Frame> frames{};
    std::vector<Slot> slots{};
    std::uint32_t first_slot = 0;  // Of the innermost real frame.
    std::uint64_t events = 0;
    std::uint64_t gaps = 0;
  };

  static Fate fate_of(const Thread& thread, Entry entry);
  Fate fate_of(const Thread& thread, const Frame& frame, Exit exit) const;
  std::uint32_t slot_for(Thread& thread, const Scope& copy);
  void enter(Thread& thread, const FrameEvent& event);
  void leave(Thread& thread, const FrameEvent& event);
  void add_frame(const Thread& thread, std::size_t depth, const Reading& end, TimedCall& call) const;
  void end_slots(Thread& thread);

  Weight unit_;
  ById<Thread> threads_;
  FlatMap<std::uint32_t> slots_;  // By thread and scope: 1 more than the index of its innermost slot.
};

}  // namespace tracedec
