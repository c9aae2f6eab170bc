#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "stages/calls/changes.h"
#include "stages/calls/landmarks.h"

namespace tracedec::calls {

struct ShadowFrame : Frame {
  bool has_called(const Scope* caller, std::uint8_t call_number) const {
    return function == caller && (calls_made >> call_number & 1) != 0;
  }

  const Scope* before_jump = nullptr;         ///< The function that this one took the place of.
  const BlockFacts* call_by_thunk = nullptr;  ///< That `thunk` will complete.
  std::uint64_t calls_made = 0;  ///< A bit for each call number. One of them may have been to setjmp.
  Thunk thunk{};                 ///< That its next return belongs to.
  bool is_finished = false;      ///< A handler or fiber that has returned, into the code that ends it.
  bool is_restacked = false;     ///< It was part of the thread's last `Restack`.
};

struct Stack {
  std::vector<ShadowFrame> frames{};  ///< Outermost first.
  std::shared_ptr<Lineage> lineage{};
};

/// The stacks of one process that no thread runs on.
struct Fibers {
  std::deque<Stack> waiting{};  ///< The longest waiting first.
  bool may_be_more = false;     ///< Some may have stopped where the trace does not show it.
};

/// Where in a batch changes happen, and where they go.
struct Journal {
  Changes* changes = nullptr;
  std::uint32_t position = 0;
  std::uint32_t events = 0;
  bool keeps_return_places = false;
};

/// One thread's stack. Writes down all that is done to it.
class ShadowStack {
 public:
  static constexpr std::size_t depth_limit = 1 << 20;
  static constexpr std::size_t fiber_limit = 4096;

  ShadowStack(Journal& journal, Fibers& fibers) : journal_(&journal), fibers_(&fibers) {}

  const std::vector<ShadowFrame>& frames() const { return stack_.frames; }
  ShadowFrame& top() { return stack_.frames.back(); }
  std::size_t depth() const { return stack_.frames.size(); }
  bool has_unknown_callers() const { return stack_.lineage != nullptr; }

  [[gnu::always_inline]] void push(const Scope* function, const Location* call_site,
                                   const Place& return_place, Entry entry) {
    ShadowFrame& frame = stack_.frames.emplace_back();
    frame.function = function;
    frame.call_site = call_site;
    frame.return_place = return_place;
    frame.is_handler = entry == Entry::handler;
    Change& change = write(Change::Kind::enter);
    change.entry = entry;
    change.function = function;
    change.call_site = call_site;
    if (journal_->keeps_return_places) [[unlikely]]
      journal_->changes->return_places.push_back(return_place);
  }
  [[gnu::always_inline]] void pop(Exit exit) {
    stack_.frames.pop_back();
    write(Change::Kind::leave).exit = exit;
  }
  void replace_top(const Scope* function, Entry entry, Exit exit);

  /// The only frame returns to a caller that has not been seen.
  void infer_caller(const Ancestry::Caller& caller);

  /// Starts a stack of one frame. With `Exit::suspended` the old one waits as a fiber.
  void begin(const Scope* function, Entry entry, Exit exit);

  /// After lost trace nothing is known, not even of the fibers.
  void cut();

  /// Switches to a fiber whose top frame returns to a place, if there is one.
  bool resume(Place return_place);
  /// Likewise, to a frame in a fiber that has made a call: longjmp has gone to another stack.
  bool resume_after_call(const Scope* function, std::uint8_t call_number);

  /// The top frame returns elsewhere than expected. If a waiting fiber has such a frame, the two were mixed
  /// up at a switch: this swaps their outer parts.
  bool exchange(Place return_place);

  /// Likewise, but no waiting fiber fits. If the last switch may have been to one that is not known, this
  /// gives the frames below the top back to the fiber that it was taken for.
  bool disown();

  bool knows_all_fibers() const { return !fibers_->may_be_more; }

 private:
  /// To be filled in place: copying what has just been put together stalls the processor.
  [[gnu::always_inline]] Change& write(Change::Kind kind) {
    Change& change = journal_->changes->list.emplace_back();
    change.position = journal_->position;
    change.events = journal_->events;
    change.kind = kind;
    return change;
  }
  void write_restack(Change::Kind kind, Entry entry, Exit exit, bool in_doubt);
  void mend_restack(std::size_t old_depth);
  void suspend();
  void switch_to(const std::deque<Stack>::iterator& fiber, std::size_t frames_kept, bool has_rivals);

  Journal* journal_;
  Fibers* fibers_;
  Stack stack_;
  std::shared_ptr<Restack> last_restack_;
  Stack taken_for_;  // At the last switch, as it was then, if an unknown fiber could have been meant.
};

}  // namespace tracedec::calls
