#pragma once

#include <compare>
#include <map>
#include <string_view>

#include "core/profile.h"

namespace tracedec {

/// A profile by real function, line and call, without its stacks.
struct CallGraph {
  struct Line {
    std::string_view file{};
    std::uint32_t number = 0;

    auto operator<=>(const Line&) const = default;
  };
  struct Name {
    std::string_view image{};
    Line start{};  ///< The first of its own lines that ran.
    std::string_view function{};

    auto operator<=>(const Name&) const = default;
  };
  struct Arc {
    std::uint64_t calls = 0;
    Weights total{};  ///< Nothing for a callee that is running already, so that recursion counts once.
  };
  struct Site {
    Weights self{};
    std::map<Name, Arc> callees{};
  };

  std::map<Name, std::map<Line, Site>> functions{};
  Measures measures{};
  Weights sum{};
};

}  // namespace tracedec
