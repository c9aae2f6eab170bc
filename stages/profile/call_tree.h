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
    bool repeats = false;  ///< A site that is on a path already is left out.
    std::uint32_t longest = std::numeric_limits<std::uint32_t>::max();
  };

  struct Step {
    Path before = empty;  ///< Has a lower number.
    std::uint32_t length = 0;
    const Location* site = nullptr;
  };

  explicit CallTree(Pruning pruning) : pruning_(pruning) {}

  const Step& operator[](Path path) const { return steps_[path]; }
  std::size_t size() const { return steps_.size(); }

  Path extended(Path path, const Location& site) {
    Path& longer = longer_.at(path, site.id);
    if (longer != empty) return longer;
    if (steps_[path].length >= pruning_.longest || (pruning_.repeats && has(path, site)))
      return longer = path;
    steps_.push_back({path, steps_[path].length + 1, &site});
    return longer = static_cast<Path>(steps_.size() - 1);
  }

 private:
  bool has(Path path, const Location& site) const {
    while (path != empty && steps_[path].site != &site) path = steps_[path].before;
    return path != empty;
  }

  Pruning pruning_;
  std::vector<Step> steps_{Step{}};
  FlatMap<Path> longer_;
};

}  // namespace tracedec
