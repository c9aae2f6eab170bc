#include "stages/latency/latencies.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "stages/function_name.h"

namespace tracedec {

void Latencies::take(const TimedCall& call) {
  Copy& copy = copies_[call.scope->id];
  if (call.depth > 0) copy.scope = call.scope;
  copy.amounts.add(call, unit());
}

std::vector<Latency> Latencies::rows(const std::string& name) {
  struct Group {
    std::string_view name{};
    std::string_view image{};
    Distribution amounts{};
    bool is_wanted = false;
  };
  finish();
  std::map<const Origin*, Group> groups;
  for (const auto& [scope, amounts] : copies_) {
    if (scope == nullptr) continue;
    Group& group = groups[scope->origin];
    group.name = fuller_name(group.name, scope->name);
    group.image = scope->function->image;
    group.amounts.add(amounts);
    group.is_wanted = group.is_wanted || name.empty() || has_name(*scope, name);
  }
  std::vector<Latency> rows;
  for (const auto& [origin, group] : groups) {
    if (!group.is_wanted) continue;
    Latency& row = rows.emplace_back(group.amounts.summary());
    row.name = group.name;
    row.image = group.image;
  }
  std::erase_if(rows,
                [&](const Latency& row) { return name.empty() && row.calls + row.cut + row.open == 0; });
  std::ranges::sort(rows, {}, [](const Latency& row) {
    return std::tuple(~row.total, row.name, row.image, row.calls, row.cut, row.open, row.max);
  });
  return rows;
}

}  // namespace tracedec
