#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "core/scope.h"
#include "stages/flat_map.h"

namespace tracedec {

/// Gives each distinct list of call sites a number.
class CallTree {
 public:
  using Path = std::uint32_t;
  static constexpr Path empty = 0;

  /// What an output need not tell apart. A function that calls itself from two places has a path for each
  /// call.
  struct Pruning {
    bool repeats = false;  ///< A site that is on a path already is left out,
    /// unless it ends the path, or calls a function that is not on it.
    bool keeps_callers = false;
    std::uint32_t longest = std::numeric_limits<std::uint32_t>::max();
  };

  struct Step {
    Path before = empty;  ///< Has a lower number.
    std::uint32_t length = 0;
    const Location* site = nullptr;
    bool is_repeat = false;
  };

  explicit CallTree(Pruning pruning) : pruning_(pruning) {}

  const Step& operator[](Path path) const { return steps_[path]; }
  std::size_t size() const { return steps_.size(); }

  Path extended(Path path, const Location& site) {
    if (const Path known = longer_.at(path, site.id)) return known;
    const Path longer = make_longer(path, site);
    return longer_.at(path, site.id) = longer;
  }

 private:
  Path make_longer(Path path, const Location& site) {
    if (steps_[path].length >= pruning_.longest) return path;
    const Origin* function = site.scope->function->origin;
    if (steps_[path].is_repeat &&
        has(path, [&](const Location& other) { return other.scope->function->origin == function; }))
      return extended(steps_[path].before, site);
    const bool is_repeat =
        pruning_.repeats && has(path, [&](const Location& other) { return &other == &site; });
    if (is_repeat && !pruning_.keeps_callers) return path;
    steps_.push_back({path, steps_[path].length + 1, &site, is_repeat});
    return static_cast<Path>(steps_.size() - 1);
  }

  template <typename Fits>
  bool has(Path path, const Fits& fits) const {
    while (path != empty && !fits(*steps_[path].site)) path = steps_[path].before;
    return path != empty;
  }

  Pruning pruning_;
  std::vector<Step> steps_{Step{}};
  FlatMap<Path> longer_;
};

}  // namespace tracedec
