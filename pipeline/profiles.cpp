#include "pipeline/profiles.h"

#include <algorithm>

#include <fmt/format.h>

#include "formats/profiles/report_table.h"
#include "pipeline/counts/stored.h"
#include "stages/profile/builder.h"
#include "stages/profile/report.h"
#include "stages/recorded/profiler.h"
#include "stages/sampled/outputs.h"
#include "stages/sampled/weights.h"

namespace tracedec::analysis {
namespace {

/// A name that is not listed gives the first value.
template <typename Enum, typename Names>
Enum by_name(const Names& names, std::string_view name) {
  return static_cast<Enum>((std::ranges::find(names, name) - names.begin()) % names.size());
}

CallTree::Pruning pruning_for(const FrameFilter& filter, Stacks stacks) {
  if (filter.depth() == FrameFilter::any_depth)
    return {.repeats = stacks != Stacks::whole, .keeps_callers = stacks == Stacks::callers};
  return filter.names_function() ? CallTree::Pruning{} : CallTree::Pruning{.longest = filter.depth()};
}

std::uint32_t greatest_depth(const Profile& profile) {
  std::vector<std::uint32_t> depths(profile.nodes.size());
  for (std::size_t node = 1; node < depths.size(); ++node)
    depths[node] = depths[profile.nodes[node].parent] + 1;
  return depths.empty() ? 0 : std::ranges::max(depths);
}

/// An event may be named without its modifiers.
bool is_event_called(const std::string& event, const std::string& name) {
  return event == name || event.starts_with(name + ':');
}

Counted count_stored(SessionState& state, Detail detail) {
  const StoredCounts& stored = load_counts(state);
  Counted counted{profile_of(stored.blocks, *state.blocks, *state.program, detail), stored.ledger};
  SymbolRanges ranges(*state.blocks, *state.program);
  for (const auto& [id, sums] : stored.blocks.blocks) ranges.add(id, sums.executions);
  counted.ledger.symbols = ranges.counts();
  add_symbol_warnings(state, counted.ledger);
  return counted;
}

bool is_common(const std::string& weight) { return std::ranges::count(tracedec::weight_names, weight) != 0; }

}  // namespace

Error lacks_weight(const Measures& measures, const std::string& name) {
  std::vector<std::string_view> names(measures.counters.begin(), measures.counters.end());
  for (const Weight weight : measures.common) names.push_back(measures.name_of(weight));
  std::string_view advice;
  const bool is_flow = measures.has(Weight::instructions) && !measures.has(Weight::samples);
  if (is_flow && name == "cycles")
    advice = "record with perf record -e intel_pt/cyc/u or -e cs_etm/cycacc/u, or ";
  if (is_flow && name == "time") advice = "record with timestamps, or ";
  return {fmt::format("has no {} to weigh by; {}use --weight {}", name, advice, fmt::join(names, " or "))};
}

std::size_t rows_to_show(const Job& job) {
  constexpr std::size_t rows_for_people = 50;
  const std::size_t top = job.query.top.value_or(job.style.json ? 0 : rows_for_people);
  return top > 0 ? top : ~std::size_t{0};
}

bool wants_samples(const Job& job) {
  const SessionState& state = state_of(job.session);
  const std::string& name = job.query.weight;
  if (has_only_samples(state)) return true;
  if (is_common(name)) return name == "samples" && state.recording.samples > 0;
  return std::ranges::any_of(sampled::measures_of(state.recording.sample_source).counters,
                             [&](const std::string& event) { return is_event_called(event, name); });
}

bool decodes_trace(const Job& job) {
  return !state_of(job.session).recording.streams.empty() && !wants_samples(job);
}

Result<Weight> choose_weight(const Job& job, const Measures& measures, bool is_empty) {
  const std::string& name = job.query.weight;
  if (name.empty()) return Weight{*measures.common.begin()};
  if (is_common(name)) {
    const auto weight = by_name<Weight>(tracedec::weight_names, name);
    if (measures.has(weight) || is_empty) return weight;
  }
  auto found = std::ranges::find(measures.counters, name);
  if (found == measures.counters.end())
    found = std::ranges::find_if(measures.counters,
                                 [&](const std::string& event) { return is_event_called(event, name); });
  if (found == measures.counters.end()) return lacks_weight(measures, name);
  return counter_weight(found - measures.counters.begin());
}

Result<Counted> count(const Job& job, Detail detail, Stacks stacks, ProfileCounter::Wanted wanted) {
  SessionState& state = state_of(job.session);
  FrameFilter filter = filter_for(job.query, detail != Detail::function);
  detail = std::max(detail, filter.detail());

  Counted counted;
  if (has_counts(state)) {
    counted = count_stored(state, detail);
  } else if (wants_samples(job)) {
    sampled::Locator locator = locator_for(state);
    InlineFrames frames(*state.blocks, *state.program, detail);
    counted = {sampled::make_profile(locator, frames, detail), ledger_of_samples(state)};
  } else if (has_recorded_calls(state)) {
    InlineFrames frames(*state.blocks, *state.program, detail);
    recorded::Profiler profiler(frames, detail, pruning_for(filter, stacks));
    counted.ledger = walk_calls(state, profiler);
    counted.profile = profiler.take(state.recording.call_source.measures);
  } else {
    ProfileCounter blocks(*state.blocks, *state.program, detail, wanted, pruning_for(filter, stacks));
    counted.ledger = run(job.session, blocks, false);
    counted.profile = blocks.profile();
    SymbolRanges ranges(*state.blocks, *state.program);
    blocks.add_executions_to(ranges);
    counted.ledger.symbols = ranges.counts();
    add_symbol_warnings(state, counted.ledger);
  }

  const auto weight = choose_weight(job, counted.profile.measures, counted.profile.counts.empty());
  if (!weight) return weight.error();
  counted.weight = *weight;
  apply(filter, counted.profile);
  if (stacks == Stacks::whole && filter.excess(greatest_depth(counted.profile)) > 0) {
    FrameFilter limit =
        filter_for({.within = job.query.within, .depth = FrameFilter::deepest_by_default}, true);
    apply(limit, counted.profile);
  }
  check_match(job.query, filter, counted.ledger);
  return counted;
}

std::vector<std::string> grouping_names() {
  return {tracedec::grouping_names.begin(), tracedec::grouping_names.end()};
}
std::vector<std::string> weight_names() {
  return {tracedec::weight_names.begin(), tracedec::weight_names.end()};
}

Result<Ledger> report_rows(const Job& job) {
  const auto by = by_name<Grouping>(tracedec::grouping_names, job.query.by);
  auto counted = count(job, detail_for(by), Stacks::members, {.calls = true, .cycles = true, .time = true});
  if (!counted) return counted.error();
  Output output(job.sink);
  write_report(make_report(counted->profile, by, counted->weight), counted->ledger, rows_to_show(job),
               spelling_for(job.style), output);
  output.flush();
  return std::move(counted->ledger);
}

}  // namespace tracedec::analysis
