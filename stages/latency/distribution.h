#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "core/latency.h"
#include "stages/latency/call_timer.h"

namespace tracedec {

/// How many calls took each amount. This is exact, yet small: distinct amounts add up to no more than the
/// trace's length, so their number grows only with its square root.
class Distribution {
 public:
  void add(const TimedCall& call, Weight unit) {
    if (call.fate == TimedCall::Fate::whole) add(call.spent[unit], 1);
    if (call.fate == TimedCall::Fate::cut) ++cut_;
    if (call.fate == TimedCall::Fate::open) ++open_;
  }
  void add(const Distribution& other);

  /// All but the names.
  Latency summary() const;

 private:
  static constexpr std::uint64_t small_limit = 256;

  void add(std::uint64_t amount, std::uint64_t calls) {
    if (amount >= small_.size() && amount < small_limit) [[unlikely]]
      small_.resize(amount + 1);
    (amount < small_limit ? small_[amount] : large_[amount]) += calls;
  }

  std::vector<std::uint64_t> small_;
  std::unordered_map<std::uint64_t, std::uint64_t> large_;
  std::uint64_t cut_ = 0;
  std::uint64_t open_ = 0;
};

}  // namespace tracedec
