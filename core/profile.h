#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/scope.h"

namespace tracedec {

enum class Weight : std::uint8_t { instructions, cycles, samples, time };
inline constexpr auto weight_names =
    std::to_array<std::string_view>({"instructions", "cycles", "samples", "time"});

template <typename T>
struct ByWeight {
  std::array<T, weight_names.size()> values{};

  T& operator[](Weight weight) { return values[static_cast<std::size_t>(weight)]; }
  const T& operator[](Weight weight) const { return values[static_cast<std::size_t>(weight)]; }
};

/// Time is in nanoseconds.
struct Weights : ByWeight<std::uint64_t> {
  Weights& operator+=(const Weights& other) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] += other.values[i];
    return *this;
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
  struct Thread {
    std::optional<std::int32_t> pid{};
    std::optional<std::int32_t> tid{};
    std::optional<std::int32_t> cpu{};  ///< Where only that is known.
    std::string_view comm{};
  };

  std::vector<Node> nodes{Node{}};
  std::vector<Count> counts{};
  std::vector<Thread> threads{};
  ByWeight<bool> has{};
};

}  // namespace tracedec
