#include "stages/profile/report.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "stages/function_name.h"
#include "stages/profile/descent.h"

namespace tracedec {
namespace {

using NodeId = Profile::NodeId;
using Row = Report::Row;

std::string name_of(const Profile::Thread& thread) {
  std::string name(thread.comm.empty() ? "[unknown]" : thread.comm);
  if (thread.tid) name += fmt::format(" {}", *thread.tid);
  if (thread.cpu) name += fmt::format(" on CPU {}", *thread.cpu);
  return name;
}

/// Finds or makes each node's row.
class Rows {
 public:
  Rows(Grouping by, std::vector<Row>& rows) : by_(by), rows_(rows) {}

  std::size_t index_of(const Profile::Node& node) {
    const Scope& scope = *node.scope;
    const Function& function = *scope.function;
    const bool is_real = by_ == Grouping::function || !scope.is_inlined();
    Key key{is_real ? function.origin : scope.origin, {}, 0};
    if (by_ == Grouping::line) key = {scope.origin, node.file, node.line};
    if (by_ == Grouping::image) key = {nullptr, function.image, 0};
    const auto [entry, is_new] = indices_.try_emplace(key, rows_.size());
    if (is_new) rows_.push_back({.image = function.image, .file = node.file, .line = node.line});

    Row& row = rows_[entry->second];
    const std::string_view name =
        by_ == Grouping::image ? function.image : (is_real ? std::string_view(function.name) : scope.name);
    row.name = std::string(fuller_name(row.name, name));
    const bool is_earlier = row.function == nullptr || function.entry < row.function->entry;
    if (is_real && by_ != Grouping::image && is_earlier) row.function = &function;
    return entry->second;
  }

 private:
  using Key = std::tuple<const Origin*, std::string_view, std::uint32_t>;

  Grouping by_;
  std::vector<Row>& rows_;
  std::map<Key, std::size_t> indices_;
};

void add_callers(const Profile& profile, Rows& finder, std::vector<Row>& rows) {
  std::map<std::tuple<std::size_t, std::string_view, std::string_view>, std::uint64_t> sums;
  for (const auto& [site, callee, total] : profile.arcs) {
    const Function& caller = *site->scope->function;
    sums[{finder.index_of({.scope = callee->scope}), caller.name, caller.image}] += total[Weight::samples];
  }
  for (const auto& [key, samples] : sums)
    rows[std::get<0>(key)].callers.push_back({std::get<1>(key), std::get<2>(key), samples});
  for (Row& row : rows) std::ranges::stable_sort(row.callers, std::greater(), &Report::Caller::samples);
}

std::vector<Row> rows_by_code(const Profile& profile, Grouping by) {
  std::vector<Row> rows;
  Rows finder(by, rows);
  std::vector<std::size_t> row_of(profile.nodes.size());
  for (NodeId node = 1; node < profile.nodes.size(); ++node)
    row_of[node] = finder.index_of(profile.nodes[node]);

  for (const Profile::Count& count : profile.counts) {
    Row& row = rows[row_of[count.node]];
    row.self += count.self;
    if (by == Grouping::inlined || !profile.nodes[count.node].scope->is_inlined()) row.calls += count.calls;
  }
  const std::vector<Weights> totals = totals_of(profile);
  std::vector<std::uint32_t> on_stack(rows.size());
  descend(
      profile,
      [&](NodeId node) {
        if (on_stack[row_of[node]]++ == 0) rows[row_of[node]].total += totals[node];
      },
      [&](NodeId node) { --on_stack[row_of[node]]; });
  if (by == Grouping::function) add_callers(profile, finder, rows);
  return rows;
}

std::vector<Row> rows_by_thread(const Profile& profile) {
  std::vector<Row> rows;
  rows.reserve(profile.threads.size());
  for (const Profile::Thread& thread : profile.threads)
    rows.push_back({.name = name_of(thread), .thread = thread});
  for (const Profile::Count& count : profile.counts) {
    Row& row = rows[count.thread];
    row.total = row.self += count.self;
    if (!profile.nodes[count.node].scope->is_inlined()) row.calls += count.calls;
  }
  return rows;
}

}  // namespace

void apply(FrameFilter& filter, Profile& profile) {
  if (!filter.is_active()) return;
  profile.arcs.clear();
  std::vector<std::uint32_t> levels(profile.nodes.size());
  std::vector<NodeId> charged(profile.nodes.size());
  for (NodeId node = 1; node < profile.nodes.size(); ++node) {
    const NodeId parent = profile.nodes[node].parent;
    levels[node] = filter.step(levels[parent], *profile.nodes[node].scope);
    charged[node] = levels[node] > filter.depth() ? charged[parent] : node;
  }
  std::erase_if(profile.counts, [&](const Profile::Count& count) { return levels[count.node] == 0; });
  for (Profile::Count& count : profile.counts) {
    if (levels[count.node] > filter.depth()) count.calls = 0;
    count.node = charged[count.node];
  }
}

Detail detail_for(Grouping by) {
  if (by == Grouping::line) return Detail::line;
  return by == Grouping::inlined ? Detail::scope : Detail::function;
}

Report make_report(const Profile& profile, Grouping by, Weight weight) {
  Report report{by, weight, profile.measures};
  for (const Profile::Count& count : profile.counts) report.sum += count.self;
  report.rows = by == Grouping::thread ? rows_by_thread(profile) : rows_by_code(profile, by);
  std::erase_if(report.rows, [&](const Row& row) {
    return row.total == Weights{} && (row.calls == 0 || by == Grouping::line) && row.callers.empty();
  });
  const auto rank = [&](const Row& row) {
    return std::make_tuple(~row.self[weight], std::string_view(row.name), row.image, row.file, row.line,
                           row.function != nullptr ? row.function->entry : 0, std::cref(row.total),
                           std::cref(row.self), row.calls);
  };
  std::ranges::sort(report.rows, {}, rank);
  return report;
}

}  // namespace tracedec
