#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/scope.h"
#include "tracedec/flow.h"

namespace tracedec {

/// How a frame came to be on top of the stack.
enum class Entry : std::uint8_t {
  call,
  tail_call,
  handler,   ///< Of an interrupt, a system call or a signal.
  start,     ///< Of a process or a fiber.
  jump,      ///< Into the middle of the function, in place of another.
  found,     ///< It was running when the trace began, or after a gap.
  inferred,  ///< A later return shows that it was there.
  resumed,   ///< With its fiber.
  inlined,
};

/// Whether the function ran from its beginning.
inline bool is_call(Entry entry) { return entry <= Entry::start; }

enum class Exit : std::uint8_t {
  ret,
  jump,       ///< Another function took its place.
  unwound,    ///< By longjmp, an exception or exec.
  suspended,  ///< With its fiber.
  cut,        ///< By a gap.
  end,        ///< Of the trace.
  inlined,
};

/// The names used in all output.
inline std::string_view name(Entry entry) {
  constexpr auto names = std::to_array<std::string_view>(
      {"call", "tail-call", "handler", "start", "jump-in", "found", "inferred", "resumed", "inline-in"});
  return names[static_cast<std::size_t>(entry)];
}
inline std::string_view name(Exit exit) {
  constexpr auto names = std::to_array<std::string_view>(
      {"return", "jump-out", "unwound", "suspended", "cut", "end", "inline-out"});
  return names[static_cast<std::size_t>(exit)];
}

/// An address, in a form that is the same in every address space.
struct Place {
  std::uint64_t offset = no_address;
  ImageId image = 0;

  auto operator<=>(const Place&) const = default;
};

/// A real function on a stack.
struct Frame {
  const Scope* function = nullptr;
  const Location* call_site = nullptr;  ///< In the frame below; null in the lowest.
  bool inferred = false;
  // A stage has these two only if it needs return places.
  bool is_handler = false;  ///< `return_place` is where its caller was interrupted.
  Place return_place{};
};

/// What has come to be known of the callers of a stack whose beginning the trace does not show.
struct Ancestry {
  struct Caller {
    const Scope* function;
    const Location* site;  ///< Of its call.
    Place return_place;
    bool was_interrupted;
  };
  std::vector<Caller> callers;  ///< Innermost first. Only grows.
};

/// What happened to a stack between two blocks.
struct Change {
  enum class Kind : std::uint8_t {
    enter,
    leave,
    replace,
    restack,   ///< The whole stack is another.
    ancestor,  ///< Likewise, unless hindsight has put the caller on the stack already.
  };

  std::uint32_t position = 0;  ///< How many of the batch's blocks came before it,
  std::uint32_t events = 0;    ///< and how many of its events.
  Kind kind{};
  Entry entry{};
  Exit exit{};
  const Scope* function = nullptr;
  const Location* call_site = nullptr;
};

/// A thread, as far as it has run.
struct ThreadView {
  std::size_t index = 0;  ///< Small and dense, in order of first appearance.
  Batch batch{};          ///< The latest, but with the present time.
  std::vector<Frame> stack{};
  /// Null if nothing can be below the stack. Of its callers, the first `ancestors_shown` have been on the
  /// stack.
  std::shared_ptr<const Ancestry> ancestry{};
  std::size_t ancestors_shown = 0;
};

/// Receives the flow with each thread's call stack. Every frame that is entered is also left.
class CallStage {
 public:
  struct Needs {
    bool time = false;
    bool cycles = false;
    bool durations = false;  ///< Time then also advances between timestamps.
    /// If not, it gets no events, and `run_through` where that can stand for the others.
    bool frames = true;
    bool return_places = false;  ///< Only with `frames`.
  };

  virtual ~CallStage() = default;
  virtual Needs needs() const = 0;

  /// Blocks `[first, end)` of the batch ran in the top frame.
  virtual void run(const ThreadView& thread, std::size_t first, std::size_t end) = 0;
  /// Both with the frame on top of the stack.
  virtual void enter(const ThreadView& thread, Entry entry) = 0;
  virtual void leave(const ThreadView& thread, Exit exit) = 0;
  /// In the place of the three above: the blocks from `first` on, and calls, returns and jumps between them,
  /// up to the last of those. Returns the new depth, which is all of `thread.stack` that is then kept up.
  virtual std::size_t run_through(const ThreadView& thread, std::size_t /*first*/,
                                  std::span<const Change> /*changes*/) {
    return thread.stack.size();
  }

  /// Any but time, which `thread` has.
  virtual void event(const ThreadView& /*thread*/, const Event& /*event*/) {}

  /// Called after each batch. Returns false to end the run.
  virtual bool end_batch() { return true; }
  virtual void end_thread(const ThreadView& /*thread*/) {}
  virtual void finish() {}
};

/// The first `count` instructions' part of a whole that `instructions` share evenly. Parts add up exactly.
inline std::uint64_t share_of(std::uint64_t whole, std::uint64_t count, std::uint64_t instructions) {
  return whole / instructions * count + whole % instructions * count / instructions;
}

/// What instructions `[first, end)` get of a block's total over a run. It is dealt out in turn, so no part
/// shrinks as the total grows, and parts can be given in instalments that end at the same result.
inline std::uint64_t dealt_to(std::uint64_t whole, std::uint64_t first, std::uint64_t end,
                              std::uint64_t instructions) {
  return whole / instructions * (end - first) + (std::clamp(whole % instructions, first, end) - first);
}

}  // namespace tracedec
