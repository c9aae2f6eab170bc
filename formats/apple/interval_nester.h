#pragma once

#include <map>

#include "core/by_id.h"
#include "core/recorded_calls.h"
#include "formats/apple/backtraces.h"
#include "formats/apple/interval_sorter.h"

namespace tracedec::apple {

/// Turns intervals into entries and exits. Depth and time say what encloses a call; its backtrace decides
/// where they leave doubt, and supplies the callers that have no row.
class IntervalNester {
 public:
  IntervalNester(const Values& values, Backtraces& backtraces, CallReceiver& receiver)
      : values_(values), backtraces_(backtraces), receiver_(receiver) {}

  /// In order of their start.
  void add(const Interval& interval);
  void finish();

 private:
  using Levels = std::vector<Backtraces::Level>;

  struct Open {
    std::int64_t depth = 0;
    std::uint64_t end_ns = 0;
    OwnWork own{};
    Backtraces::Level level{};
    const RecordedPlace* site = nullptr;
    bool is_inferred = false;
    bool is_cut = false;
  };
  struct Thread {
    CallMoment at{};
    std::vector<Open> stack{};
  };
  /// One of a thread's calls that start at the same time.
  struct Tied {
    const Interval* call = nullptr;
    Levels levels{};
    std::size_t parent = 0;
  };

  std::uint32_t number_of(const Interval& interval);
  void flush();
  void untie(Thread& thread, std::span<const Interval> calls);
  std::size_t find_parent(const Thread& thread, std::size_t child, std::size_t count) const;
  void enter(Thread& thread, const Interval& call, Levels& levels);
  void leave_for(Thread& thread, const Interval& call, Levels& levels);
  void leave(Thread& thread, std::uint64_t by_ns);
  void gap(Thread& thread, const Interval& gap);
  void complete(const Interval& call, Levels& levels);

  const Values& values_;
  Backtraces& backtraces_;
  CallReceiver& receiver_;
  std::map<std::tuple<std::uint16_t, std::int32_t, std::uint64_t>, std::uint32_t>
      numbers_;  // By run, pid and tid.
  ById<std::optional<std::pair<std::uint16_t, std::uint32_t>>> recent_numbers_;
  std::vector<Thread> threads_;
  std::vector<Interval> waiting_;  // All with one start, and with the number of their thread.
  std::vector<Tied> tied_;
  std::vector<std::size_t> order_;
  std::vector<std::size_t> to_enter_;
  Levels levels_;
};

}  // namespace tracedec::apple
