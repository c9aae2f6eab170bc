#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "core/sideband.h"

namespace tracedec {

/// A thread's turn on a CPU.
struct Turn {
  std::int32_t pid = unknown_id;
  std::int32_t tid = unknown_id;
  std::uint64_t since_ns = 0;

  bool operator==(const Turn&) const = default;
};

/// Both ends are included.
struct TimeRange {
  std::uint64_t from_ns = 0;
  std::uint64_t to_ns = ~std::uint64_t{0};
};

/// Which thread ran on which CPU when, and what it was called. The side-band must outlive it.
class Threads {
 public:
  explicit Threads(const Sideband& sideband);

  /// Without a time, this names a thread only if no other ever ran on the CPU.
  Turn running(std::int32_t cpu, std::optional<std::uint64_t> time_ns) const;

  /// The turn that begins nearest to a time, and the one before it.
  std::optional<std::pair<Turn, Turn>> switch_near(std::int32_t cpu, std::uint64_t time_ns) const;

  /// In order, the times for which `running` gives a turn that is wanted. None if the CPU has no switches.
  std::optional<std::vector<TimeRange>> times_of(std::int32_t cpu,
                                                 const std::function<bool(const Turn&)>& is_wanted) const;

  /// How many threads have had the tid before the one that has it at a moment.
  std::uint32_t life(std::int32_t tid, Moment moment) const;

  /// For a thread that the trace itself names. One that no record knows is taken for a process.
  std::int32_t pid_of(std::int32_t tid, Moment moment) const;

  /// Empty if unknown.
  std::string_view comm(std::int32_t tid, Moment moment) const;

  struct Thread {
    std::vector<std::pair<Moment, std::int32_t>> lives;  ///< When each began, and its pid.
    std::map<Moment, std::string_view> names;
  };
  const std::map<std::int32_t, Thread>& by_tid() const { return threads_; }

 private:
  struct Slot {
    std::uint64_t from_ns;  // When the thread before it left: may precede `turn.since_ns`.
    Turn turn;
  };
  struct Cpu {
    std::vector<Slot> slots;
    bool one_thread = true;
  };

  void index_switches(std::vector<SwitchRecord> switches);

  std::map<std::int32_t, Cpu> cpus_;
  std::map<std::int32_t, Thread> threads_;
};

}  // namespace tracedec
