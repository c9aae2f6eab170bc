#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "core/calls.h"
#include "core/profile.h"

namespace tracedec {

/// The frames of one real function on a stack: those inlined at a location, and the function itself.
struct StackPart {
  const Location* location = nullptr;
  std::uint32_t hidden = 0;  ///< How many of the innermost are left out.
  bool inferred = false;
  // Only for a writer that needs addresses.
  bool is_return = false;  ///< The address follows a call. Otherwise execution stopped there.
  std::uint64_t address = no_address;
};

/// One instruction, which stands for all since the thread's last sample.
struct Sample {
  std::optional<std::uint64_t> time_ns{};
  std::uint64_t ip = no_address;
  const Location* location = nullptr;
  std::span<const StackPart> stack{};  ///< Innermost first.
  std::optional<std::uint64_t> instructions{};
  std::optional<std::uint64_t> cycles{};
  std::string_view event{};                    ///< If it was recorded as a sample: of what,
  std::uint64_t period = 0;                    ///< and for how many of that it stands.
  const Weights* weights = nullptr;            ///< All that it weighs,
  const Measures* measures = nullptr;          ///< and what that means.
  std::optional<std::uint64_t> duration_ns{};  ///< If it was taken from recorded calls.
};

/// All that a thread has run so far. What the input lacks stays 0.
struct Totals {
  std::uint64_t instructions = 0;
  std::uint64_t cycles = 0;
  std::uint64_t traced_ns = 0;  ///< Without the time off the CPU, or with tracing off.

  std::uint64_t operator[](Weight unit) const {
    if (unit == Weight::time) return traced_ns;
    return unit == Weight::cycles ? cycles : instructions;
  }

  bool operator==(const Totals&) const = default;
  Totals operator-(const Totals& less) const {
    return {instructions - less.instructions, cycles - less.cycles, traced_ns - less.traced_ns};
  }
  Totals& operator+=(const Totals& more) {
    return *this = {instructions + more.instructions, cycles + more.cycles, traced_ns + more.traced_ns};
  }
};

/// A real or inlined function is entered or left.
struct FrameEvent {
  const Scope* scope = nullptr;
  std::uint32_t depth = 0;  ///< From 1.
  Entry entry{};
  std::optional<Exit> exit{};
  bool inferred = false;
  bool continues_call = false;  ///< It only does the rest of its caller's call, as `f.part.0` does.
  std::optional<std::uint64_t> time_ns{};
  std::optional<std::int32_t> cpu{};
  std::uint64_t ip = no_address;  ///< The first instruction that it ran, or the last.
  std::string_view call_file{};
  std::uint32_t call_line = 0;
  Totals totals{};

  // On leaving: since it was entered, callees included.
  std::optional<std::uint64_t> instructions{};
  std::optional<std::uint64_t> cycles{};
  std::optional<std::uint64_t> duration_ns{};
};

/// Receives what is synthesized from the flow, in each thread's order. The batch names the thread.
class TimelineWriter {
 public:
  virtual ~TimelineWriter() = default;

  virtual void write(const Batch& thread, const Sample& sample) = 0;
  virtual void write(const Batch& thread, const FrameEvent& event) = 0;
  virtual void write(const Batch& thread, const Gap& gap) = 0;
  /// A value from PTWRITE or another instrument. Only among frame events.
  virtual void write_value(const Batch& /*thread*/, const Event& /*event*/) {}
  /// Among frame events: how far the thread has come at the gap or value that follows.
  virtual void note_totals(const Batch& /*thread*/, const Totals& /*totals*/) {}

  /// One call of an inlined function may enter and leave its frame many times. If the writer wants to know,
  /// it is told when the instruction runs that begins a call, whether or not the frame is open then. Only
  /// the event's scope, time and totals are set.
  virtual bool wants_inlined_calls() const { return false; }
  virtual void begin_inlined_call(const Batch& /*thread*/, const FrameEvent& /*event*/) {}

  /// Whether each part of a sample's stack should have its address, in the batch's `space`.
  virtual bool needs_addresses() const { return false; }

  /// False once it wants no more.
  virtual bool is_open() const = 0;
};

}  // namespace tracedec
