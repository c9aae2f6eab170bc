#pragma once

#include <map>

#include "core/sideband.h"
#include "stages/latency/slowest.h"

namespace tracedec {

/// In a second run over the same frame events, takes apart the calls that the first one found.
class Breakdown final : public TimelineWriter {
 public:
  Breakdown(const SlowestCalls& found, Weight unit);

  void write(const Batch& /*batch*/, const Sample& /*sample*/) override {}
  void write(const Batch& batch, const FrameEvent& event) override;
  void write(const Batch& /*batch*/, const Gap& /*gap*/) override {}
  bool wants_inlined_calls() const override { return true; }
  void begin_inlined_call(const Batch& batch, const FrameEvent& event) override;
  bool is_open() const override { return unfinished_ > 0; }

  /// After the run. Without a side-band, nothing is known of time off the CPU.
  std::vector<SlowCall> explained(const Sideband* sideband);

 private:
  /// A function that is called while it runs has the node of the outer call, so recursion adds no depth.
  struct Node {
    std::string_view name{};
    const Origin* origin = nullptr;
    std::size_t caller = 0;
    std::uint64_t calls = 0;
    Expense spent{};
    Expense in_callees{};
    std::map<const Origin*, std::size_t> callees{};
  };
  struct Subject {
    TimedCall call{};
    SlowCall shown{};
    std::vector<Node> nodes{Node{}};
    std::vector<std::size_t> path{0};  // The nodes of the call and of the frames that are open in it.

    std::size_t callee(std::size_t caller, const Scope& scope);
    std::optional<std::size_t> node_of(const Scope& copy, std::size_t real_depth);
    void count_recursion_once();
  };
  struct Frame {
    SlowCall::Caller called;  // With the place of its own call.
    Reading start;
  };
  struct Thread {
    std::vector<Frame> frames{};
    std::uint64_t events = 0;
    std::vector<Subject*> waiting{};  // The next is the last.
    std::vector<Subject*> running{};
  };

  void start_subjects(Thread& thread, const Batch& batch);
  static bool is_inside(const Thread& thread, const Subject& subject);
  void compare(const Subject& slow, const Node& node, const Node& median, std::uint32_t depth,
               std::vector<SlowCall::Callee>& callees) const;

  Weight unit_;
  std::vector<Subject> subjects_;  // The median call comes last.
  ById<Thread> threads_;
  std::size_t unfinished_ = 0;
};

}  // namespace tracedec
