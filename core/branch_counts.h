#pragma once

#include <compare>
#include <cstdint>
#include <map>

#include "tracedec/flow.h"

namespace tracedec {

/// How often each straight run and each taken branch of one file ran. All places are file offsets.
struct BranchCounts {
  /// Stands for the end of an edge that is in another file, or was not traced.
  static constexpr std::uint64_t outside = no_address;

  /// Instructions of one function that ran one after the other.
  struct Range {
    std::uint64_t first = 0;
    std::uint64_t last = 0;       ///< The start of the last instruction.
    bool follows_return = false;  ///< Or code that was not traced.

    auto operator<=>(const Range&) const = default;
  };
  struct Edge {
    std::uint64_t from = 0;
    std::uint64_t to = 0;
    Branch branch{};  ///< None if it was not traced.

    auto operator<=>(const Edge&) const = default;
  };

  std::map<Range, std::uint64_t> ranges{};  ///< Each instruction that ran is in exactly one.
  std::map<Edge, std::uint64_t> edges{};
  /// Conditional branches after which the trace ended without saying which way they went.
  std::map<std::uint64_t, std::uint64_t> undecided{};
};

}  // namespace tracedec
