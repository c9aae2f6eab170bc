#pragma once

#include <string>
#include <unordered_map>

#include "stages/function_name.h"
#include "stages/latency/distribution.h"

namespace tracedec {

struct SlowestCalls {
  Latency latency{};  ///< Of all calls of the functions that have the name.
  std::size_t functions = 0;
  TimedCall median{};
  std::vector<TimedCall> calls{};  ///< The slowest first.
};

/// Finds a function's slowest calls, and one of median length. Of equal ones, the first counts.
class SlowestFinder final : public CallTimer {
 public:
  SlowestFinder(Weight unit, std::string name, std::size_t count)
      : CallTimer(unit), matcher_(std::move(name)), count_(count) {}

  /// After the run.
  SlowestCalls found();

 private:
  void take(const TimedCall& call) override;
  void keep_slowest();

  NameMatcher matcher_;
  std::size_t count_;
  Distribution amounts_;
  std::unordered_map<std::uint64_t, TimedCall> first_by_amount_;
  std::vector<TimedCall> slowest_;
  std::optional<std::uint64_t> bar_;  // What a call must exceed to join them.
};

}  // namespace tracedec
