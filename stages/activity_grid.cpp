#include "stages/activity_grid.h"

#include <algorithm>
#include <tuple>

namespace tracedec {
namespace {

using Mark = Activity::Mark;

template <typename Marks>
void merge_into(Marks& marks, unsigned shift, const Mark& more) {
  const auto [entry, is_new] = marks.try_emplace({more.start >> shift, more.first.cause}, more);
  if (is_new) return;
  Mark& mark = entry->second;
  if (more.start < mark.start) mark = {more.start, mark.end, mark.count, more.first};
  mark.end = std::max(mark.end, more.end);
  mark.count += more.count;
}

}  // namespace

ActivityGrid::Lane& ActivityGrid::lane(std::uint32_t thread) {
  if (thread >= lanes_.size()) lanes_.resize(thread + 1);
  return lanes_[thread];
}

std::uint32_t ActivityGrid::index_of(std::uint32_t low_bits) const {
  return low_bits - static_cast<std::uint32_t>(first_ >> shift_);
}

void ActivityGrid::reach(std::uint64_t place) {
  const std::uint64_t first = std::min(first_, place);
  last_ = std::max(last_, place);
  unsigned shift = shift_;
  while ((last_ >> shift) - (first >> shift) >= most_columns) ++shift;
  if (shift != shift_) {
    for (Lane& each : lanes_) {
      std::exchange(each.work, {}).for_each([&](std::uint32_t column, std::uint32_t id, std::uint64_t work) {
        const std::uint64_t whole = (first_ >> shift_) + index_of(column);
        each.work.at(static_cast<std::uint32_t>(whole >> (shift - shift_)), id) += work;
      });
      for (const auto& [key, mark] : std::exchange(each.marks, {})) merge_into(each.marks, shift, mark);
    }
  }
  first_ = first;
  shift_ = shift;
}

void ActivityGrid::add_work(std::uint32_t thread, std::uint64_t place, const Function& function,
                            std::uint64_t work) {
  reach(place);
  if (function.id >= functions_.size()) functions_.resize(function.id + 1);
  functions_[function.id] = &function;
  Lane& own = lane(thread);
  own.work.at(static_cast<std::uint32_t>(place >> shift_), function.id) += work;
  own.all_work += work;
}

void ActivityGrid::add_gap(std::uint32_t thread, std::uint64_t place, const Gap& gap) {
  reach(place);
  merge_into(lane(thread).marks, shift_, {place, place, 1, gap});
  lane(thread).open_gaps[gap.cause] = place;
}

void ActivityGrid::resume(std::uint32_t thread, std::uint64_t place) {
  Lane& own = lane(thread);
  for (const auto& [cause, start] : own.open_gaps) {
    Mark& mark = own.marks.at({start >> shift_, cause});
    mark.end = std::max(mark.end, place);
  }
  own.open_gaps.clear();
}

void ActivityGrid::restart(std::uint64_t place) {
  first_ = last_ = place;
  shift_ = 0;
  for (Lane& each : lanes_) {
    for (const auto& [key, mark] : std::exchange(each, {.name = each.name}).marks)
      merge_into(each.marks, shift_, {place, place, mark.count, mark.first});
  }
}

std::vector<const Function*> ActivityGrid::busiest_functions() const {
  std::vector<std::uint64_t> sums(functions_.size());
  for (const Lane& each : lanes_)
    each.work.for_each([&](std::uint32_t, std::uint32_t id, std::uint64_t work) { sums[id] += work; });
  std::vector<const Function*> busiest = functions_;
  std::erase_if(busiest, [&](const Function* each) { return each == nullptr || sums[each->id] == 0; });
  std::ranges::sort(busiest, {}, [&](const Function* each) {
    return std::tuple(~sums[each->id], std::string_view(each->name), each->image, each->entry,
                      each->neighbour.start);
  });
  busiest.resize(std::min(busiest.size(), most_functions));
  return busiest;
}

/// The busiest threads by their ids, and then the rest as one.
std::vector<std::vector<const ActivityGrid::Lane*>> ActivityGrid::grouped_lanes() const {
  std::vector<const Lane*> used;
  for (const Lane& each : lanes_) {
    if (each.all_work > 0 || !each.marks.empty()) used.push_back(&each);
  }
  std::ranges::stable_sort(used, std::greater(), &Lane::all_work);
  const auto rest = used.size() > most_lanes ? used.begin() + most_lanes - 1 : used.end();
  std::ranges::stable_sort(used.begin(), rest, {}, [](const Lane* each) {
    return std::tuple(!each->name.tid, each->name.pid, each->name.tid, each->name.cpu);
  });
  std::vector<std::vector<const Lane*>> groups;
  std::for_each(used.begin(), rest, [&](const Lane* each) { groups.push_back({each}); });
  if (rest != used.end()) groups.emplace_back(rest, used.end());
  return groups;
}

std::vector<Activity::Column> ActivityGrid::columns_of(const std::vector<const Lane*>& lanes,
                                                       const std::vector<const Function*>& functions) const {
  std::vector<Activity::Column> columns(most_columns);
  for (const Lane* each : lanes) {
    each->work.for_each([&](std::uint32_t low_bits, std::uint32_t id, std::uint64_t work) {
      Activity::Column& column = columns[index_of(low_bits)];
      column.index = index_of(low_bits);
      column.work.resize(functions.size() + 1);
      column.work[std::ranges::find(functions, functions_[id]) - functions.begin()] += work;
    });
  }
  std::erase_if(columns, [](const Activity::Column& column) { return column.work.empty(); });
  return columns;
}

Activity ActivityGrid::activity() const {
  const auto groups = grouped_lanes();
  if (groups.empty()) return {};
  Activity activity{.start = first_ >> shift_ << shift_,
                    .column_width = std::uint64_t{1} << shift_,
                    .column_count = index_of(static_cast<std::uint32_t>(last_ >> shift_)) + 1,
                    .functions = busiest_functions()};
  for (const auto& group : groups) {
    activity.lanes.push_back(
        {group[0]->name, static_cast<std::uint32_t>(group.size()), columns_of(group, activity.functions)});
  }
  // Marks join their neighbours until there are few enough.
  for (unsigned shift = shift_; shift < 64; ++shift) {
    std::size_t count = 0;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      Marks marks;
      for (const Lane* each : groups[i]) {
        for (const auto& [key, mark] : each->marks) merge_into(marks, shift, mark);
      }
      activity.lanes[i].marks.clear();
      for (const auto& [key, mark] : marks) activity.lanes[i].marks.push_back(mark);
      count += marks.size();
    }
    if (count <= most_marks) break;
  }
  return activity;
}

}  // namespace tracedec
