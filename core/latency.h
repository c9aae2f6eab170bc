#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/profile.h"
#include "core/timeline.h"

namespace tracedec {

/// How things stood at a frame event.
struct Reading {
  static constexpr std::uint64_t no_time = ~std::uint64_t{0};

  Reading() = default;
  explicit Reading(const FrameEvent& event)
      : totals(event.totals), time_ns(event.time_ns.value_or(no_time)) {}

  bool has_time() const { return time_ns != no_time; }

  Totals totals{};
  std::uint64_t time_ns = no_time;
};

/// What a call or a part of it took, callees included.
struct Expense {
  Totals traced{};
  std::uint64_t wall_ns = 0;

  std::uint64_t operator[](Weight unit) const { return unit == Weight::time ? wall_ns : traced[unit]; }

  Expense& operator+=(const Expense& more) {
    traced += more.traced;
    wall_ns += more.wall_ns;
    return *this;
  }

  Expense without(const Expense& part) const {
    const auto less = [](std::uint64_t a, std::uint64_t b) { return a - std::min(a, b); };
    return {{less(traced.instructions, part.traced.instructions), less(traced.cycles, part.traced.cycles),
             less(traced.traced_ns, part.traced.traced_ns)},
            less(wall_ns, part.wall_ns)};
  }

  std::uint64_t untraced_ns() const { return wall_ns - std::min(wall_ns, traced.traced_ns); }

  /// From one of a thread's events to a later one.
  static Expense between(const Reading& first, const Reading& last) {
    return {last.totals - first.totals, first.has_time() ? last.time_ns - first.time_ns : 0};
  }
};

/// How long the calls of one function took.
struct Latency {
  struct Bin {
    std::uint64_t from = 0;
    std::uint64_t to = 0;  ///< Inclusive.
    std::uint64_t calls = 0;
  };

  std::string_view name{};
  std::string_view image{};
  std::uint64_t calls = 0;  ///< Those that the trace shows whole. Only they are measured.
  std::uint64_t cut = 0;    ///< By a gap.
  std::uint64_t open = 0;   ///< When the trace began or ended, or their fiber was switched.
  std::uint64_t total = 0;
  std::uint64_t min = 0;
  std::uint64_t median = 0;
  std::uint64_t p99 = 0;
  std::uint64_t max = 0;
  std::vector<Bin> histogram{};
};

/// One call, beside the median call of its function.
struct SlowCall {
  struct Caller {
    const Scope* scope = nullptr;
    std::string_view file{};  ///< Where it calls the frame before.
    std::uint32_t line = 0;
    bool inferred = false;
  };
  /// All calls of one function by way of the same callers.
  struct Callee {
    std::string_view name{};  ///< Empty for the caller's own code.
    std::uint32_t depth = 1;
    std::uint64_t calls = 0;
    std::uint64_t median_calls = 0;
    Expense spent{};
    Expense median_spent{};
  };

  Profile::Thread thread{};
  std::optional<std::uint64_t> from_ns{};
  std::optional<std::uint64_t> to_ns{};
  std::uint64_t window_ns = 0;  ///< Where a selection by time must begin to hold it.
  Expense spent{};
  std::optional<std::uint64_t> off_cpu_ns{};
  /// None if the recording has no context switches. All time that was not traced then counts as off the CPU.
  std::optional<std::uint64_t> switches{};
  std::vector<Caller> stack{};    ///< Innermost first.
  std::vector<Callee> callees{};  ///< Those that make a difference, each before its own.
};

}  // namespace tracedec
