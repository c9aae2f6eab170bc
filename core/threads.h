#pragma once

#include <cstdint>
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

/// Which thread ran on which CPU when, and what it was called. The side-band must outlive it.
class Threads {
 public:
  explicit Threads(const Sideband& sideband);

  /// Without a time, this names a thread only if no other ever ran on the CPU.
  Turn running(std::int32_t cpu, std::optional<std::uint64_t> time_ns) const;

  /// For a thread that the trace itself names. One that no record knows is taken for a process.
  std::int32_t pid_of(std::int32_t tid) const;

  /// Empty if unknown.
  std::string_view comm(std::int32_t tid, Moment moment) const;

  struct Thread {
    std::int32_t pid = unknown_id;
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
