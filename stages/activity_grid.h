#pragma once

#include <deque>
#include <map>

#include "core/activity.h"
#include "stages/flat_map.h"

namespace tracedec {

/// Adds up work and gaps by thread and place. Columns are a power of two wide and begin at its multiples, so
/// when the axis outgrows them, two can become one with nothing lost.
class ActivityGrid {
 public:
  static constexpr std::uint64_t most_columns = 512;
  static constexpr std::size_t most_lanes = 40;
  static constexpr std::size_t most_functions = 8;
  static constexpr std::size_t most_marks = 2000;

  void name(std::uint32_t thread, const Profile::Thread& name) { lane(thread).name = name; }
  void add_work(std::uint32_t thread, std::uint64_t place, const Function& function, std::uint64_t work);
  void add_gap(std::uint32_t thread, std::uint64_t place, const Gap& gap);
  /// The thread's flow goes on after any gaps.
  void resume(std::uint32_t thread, std::uint64_t place);

  /// The first place that may lie in a later column.
  std::uint64_t column_end(std::uint64_t place) const { return ((place >> shift_) + 1) << shift_; }

  /// Drops all work, and moves all gaps to `place`, where the axis begins anew.
  void restart(std::uint64_t place);

  Activity activity() const;

 private:
  using Marks = std::map<std::pair<std::uint64_t, GapCause>, Activity::Mark>;
  struct Lane {
    Profile::Thread name;
    FlatMap<std::uint64_t> work;  // By the low bits of the column, and the function's id.
    std::uint64_t all_work = 0;
    Marks marks;
    std::map<GapCause, std::uint64_t> open_gaps;  // Their places.
  };

  Lane& lane(std::uint32_t thread);
  void reach(std::uint64_t place);
  std::uint32_t index_of(std::uint32_t low_bits) const;
  std::vector<const Function*> busiest_functions() const;
  std::vector<std::vector<const Lane*>> grouped_lanes() const;
  std::vector<Activity::Column> columns_of(const std::vector<const Lane*>& lanes,
                                           const std::vector<const Function*>& functions) const;

  std::deque<Lane> lanes_;
  std::vector<const Function*> functions_;  // By id.
  std::uint64_t first_ = ~std::uint64_t{0};
  std::uint64_t last_ = 0;
  unsigned shift_ = 0;
};

}  // namespace tracedec
