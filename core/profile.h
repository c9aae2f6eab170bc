#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/scope.h"

namespace tracedec {

/// After these come a profile's counters.
enum class Weight : std::uint32_t { instructions, cycles, samples, time };  // NOLINT(performance-enum-size)
inline constexpr auto weight_names =
    std::to_array<std::string_view>({"instructions", "cycles", "samples", "time"});

inline Weight counter_weight(std::size_t counter) {
  return static_cast<Weight>(weight_names.size() + counter);
}

/// Time is in nanoseconds.
class Weights {
 public:
  std::uint64_t operator[](Weight weight) const {
    const auto index = static_cast<std::size_t>(weight);
    if (index < common_.size()) return common_[index];
    return index - common_.size() < counters_.size() ? counters_[index - common_.size()] : 0;
  }

  void add(Weight weight, std::uint64_t amount) {
    const auto index = static_cast<std::size_t>(weight);
    if (index >= common_.size() + counters_.size()) counters_.resize(index - common_.size() + 1);
    (index < common_.size() ? common_[index] : counters_[index - common_.size()]) += amount;
  }

  Weights& operator+=(const Weights& other) {
    for (std::size_t i = 0; i < common_.size(); ++i) common_[i] += other.common_[i];
    for (std::size_t i = 0; i < other.counters_.size(); ++i) add(counter_weight(i), other.counters_[i]);
    return *this;
  }

  auto operator<=>(const Weights&) const = default;

 private:
  std::array<std::uint64_t, weight_names.size()> common_{};
  std::vector<std::uint64_t> counters_;
};

/// What an input can be weighed by.
struct Measures {
  std::set<Weight> common{};
  std::vector<std::string> counters{};
  bool calls = false;
  bool stacks = true;  ///< Without them, nothing has a total.

  bool has(Weight weight) const { return common.contains(weight); }

  std::string_view name_of(Weight weight) const {
    const auto index = static_cast<std::size_t>(weight);
    return index < weight_names.size() ? weight_names[index] : counters[index - weight_names.size()];
  }
};

/// How finely code is told apart. Each level gives more distinct stacks.
enum class Detail : std::uint8_t { function, scope, line };

/// Every distinct stack, with what ran at its top.
struct Profile {
  using NodeId = std::uint32_t;
  static constexpr NodeId root = 0;

  /// A real or inlined frame, at the line that ran or that called its children.
  struct Node {
    NodeId parent = root;  ///< Comes before it.
    std::uint32_t line = 0;
    const Scope* scope = nullptr;  ///< Null for the root.
    std::string_view file{};
  };
  /// A node may have several.
  struct Count {
    NodeId node = root;
    std::uint32_t thread = 0;
    Weights self{};
    std::uint64_t calls = 0;
  };
  /// A call that was sampled without the stack around it.
  struct Arc {
    const Location* site = nullptr;
    const Location* callee = nullptr;
    Weights total{};
  };
  struct Thread {
    std::optional<std::int32_t> pid{};
    std::optional<std::int32_t> tid{};
    std::optional<std::int32_t> cpu{};  ///< Where only that is known.
    std::string_view comm{};
  };

  std::vector<Node> nodes{Node{}};
  std::vector<Count> counts{};
  std::vector<Arc> arcs{};
  std::vector<Thread> threads{};
  Measures measures{};
};

}  // namespace tracedec
