#pragma once

#include <cstdint>
#include <vector>

#include "core/scope.h"
#include "stages/flat_map.h"

namespace tracedec {

/// Gives each distinct list of call sites a number.
class CallTree {
 public:
  using Path = std::uint32_t;
  static constexpr Path empty = 0;

  struct Step {
    Path before = empty;  ///< Has a lower number.
    const Location* site = nullptr;
  };

  const Step& operator[](Path path) const { return steps_[path]; }
  std::size_t size() const { return steps_.size(); }

  Path extended(Path path, const Location& site) {
    Path& longer = longer_.at(path, site.id);
    if (longer == empty) {
      longer = static_cast<Path>(steps_.size());
      steps_.push_back({path, &site});
    }
    return longer;
  }

 private:
  std::vector<Step> steps_{Step{}};
  FlatMap<Path> longer_;
};

}  // namespace tracedec
