#include "formats/html/page.h"
#include "pipeline/profiles.h"
#include "pipeline/reports/reports.h"
#include "stages/activity.h"
#include "stages/profile/report.h"

namespace tracedec::analysis {
namespace {

/// The options that apply to the profile and not to the timeline.
std::vector<std::string> filters_of(const Query& query) {
  std::vector<std::string> filters;
  if (!query.within.empty()) filters.push_back("--within " + query.within);
  if (query.depth) filters.push_back("--depth " + std::to_string(*query.depth));
  return filters;
}

}  // namespace

Result<Ledger> report_html(const Job& job) {
  SessionState& state = state_of(job.session);
  const Selection& selection = state.options.selection;
  ActivityRecorder recorder(*state.program, selection.from_ns.value_or(0),
                            selection.to_ns.value_or(~std::uint64_t{0}));
  job.session.add_stage(recorder);
  auto counted = count(job, Detail::scope, Stacks::whole, {.calls = true, .cycles = true, .time = true});
  std::erase(state.stages, &recorder);
  if (!counted) return counted.error();
  // Whole stacks with lines would be too many: a function that calls itself twice has one for each call.
  const auto lines = count(job, Detail::line, Stacks::members, {.cycles = true, .time = true});
  if (!lines) return lines.error();
  add_symbol_warnings(state, counted->ledger);

  const Profile& profile = counted->profile;
  if (profile.measures.has(Weight::samples)) {
    sampled::Locator locator = locator_for(state);
    recorder.add_samples(locator, counted->ledger.gaps);
  } else if (has_recorded_calls(state)) {
    walk_calls(state, recorder);
  }
  SourceStore sources = sources_for(job);
  Output output(job.sink);
  html::write_page({.input_name = job.input_name,
                    .filters = filters_of(job.query),
                    .ledger = counted->ledger,
                    .activity = recorder.activity(),
                    .stacks = profile,
                    .lines = lines->profile,
                    .by_function = make_report(profile, Grouping::function, counted->weight),
                    .by_inline = make_report(profile, Grouping::inlined, counted->weight),
                    .by_line = make_report(lines->profile, Grouping::line, counted->weight),
                    .sources = sources,
                    .full_names = job.style.full_names},
                   output);
  output.flush();
  return std::move(counted->ledger);
}

}  // namespace tracedec::analysis
