#pragma once

#include <string>

#include "stages/latency/distribution.h"

namespace tracedec {

/// Measures the calls of every function.
class Latencies final : public CallTimer {
 public:
  using CallTimer::CallTimer;

  /// After the run: a row for each function as written, or each that has the name; the highest total first.
  std::vector<Latency> rows(const std::string& name);

 private:
  struct Copy {
    const Scope* scope = nullptr;  // Set once it has run.
    Distribution amounts{};
  };

  void take(const TimedCall& call) override;

  ById<Copy> copies_;  // By scope.
};

}  // namespace tracedec
