#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "core/by_id.h"
#include "core/calls.h"
#include "core/profile.h"
#include "core/timeline.h"
#include "stages/function_name.h"

namespace tracedec {

/// `--within` and `--depth`. A frame's level is its depth, counted from the function if one is named, and 0
/// outside that function.
class FrameFilter {
 public:
  static constexpr std::uint32_t any_depth = std::numeric_limits<std::uint32_t>::max();
  /// Where each stack is written whole, output grows with the square of the depth.
  static constexpr std::uint32_t deepest_by_default = 8192;

  FrameFilter(std::string within, std::uint32_t depth, bool counts_inlined)
      : within_(std::move(within)), depth_(depth), counts_inlined_(counts_inlined) {}

  bool is_active() const { return names_function() || depth_ != any_depth; }
  bool names_function() const { return !within_.wanted().empty(); }
  bool has_matched() const { return !within_.matched().empty(); }
  /// The least that it needs.
  Detail detail() const { return counts_inlined_ || names_function() ? Detail::scope : Detail::function; }
  std::uint32_t depth() const { return depth_; }
  bool admits(std::uint32_t level) const { return level > 0 && level <= depth_; }

  /// The level of a frame whose parent has the level `outer`.
  std::uint32_t step(std::uint32_t outer, const Scope& scope) {
    if (outer > 0) return counts_inlined_ || !scope.is_inlined() ? outer + 1 : outer;
    return !names_function() || within_.matches(scope) ? 1 : 0;
  }

  /// The level of a scope in a real frame that has the level `real`.
  std::uint32_t level_in(std::uint32_t real, const Scope& scope) {
    return scope.is_inlined() ? step(level_in(real, *scope.parent), scope) : real;
  }

  /// The level of a scope in the thread's top frame. For this, pass on the thread's `enter` and `leave`.
  std::uint32_t level(const ThreadView& thread, const Scope& scope) {
    return level(outer_levels_[thread.index].back(), scope);
  }
  /// Leaves out of a stack, outermost first, what is too deep. False if it is outside the function.
  bool cut(std::vector<StackPart>& stack);

  /// How many of a sample's outermost frames to leave out, where the user has set no depth.
  std::size_t excess(std::size_t frames) {
    if (depth_ != any_depth || frames <= deepest_by_default) return 0;
    has_met_excess_ = true;
    return frames - deepest_by_default;
  }
  bool has_met_excess() const { return has_met_excess_; }

  void enter(const ThreadView& thread);
  void leave(const ThreadView& thread) { outer_levels_[thread.index].pop_back(); }

 private:
  std::uint32_t level(std::uint32_t outer, const Scope& scope);

  NameMatcher within_;
  std::uint32_t depth_;
  bool counts_inlined_;
  bool has_met_excess_ = false;
  ById<std::vector<std::uint32_t>> outer_levels_;  // By thread: the level of each real frame's call site.
};

}  // namespace tracedec
