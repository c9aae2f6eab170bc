// The reports on single calls.

#include <fmt/core.h>

#include "formats/profiles/latency_table.h"
#include "formats/profiles/slow_calls.h"
#include "pipeline/profiles.h"
#include "pipeline/reports/reports.h"
#include "stages/latency/breakdown.h"
#include "stages/latency/latencies.h"
#include "stages/latency/stamp_finder.h"
#include "stages/latency/tail_calls.h"

namespace tracedec::analysis {
namespace {

struct Scale {
  Measures measures;
  Weight unit;
};

Result<Scale> choose_scale(const Job& job) {
  if (const auto checked = check_frames(job); !checked) return checked.error();
  const Outlook outlook = look_ahead(job.session);
  Measures measures;
  if (outlook.has_instructions) measures.common.insert(Weight::instructions);
  if (outlook.has_cycles) measures.common.insert(Weight::cycles);
  if (outlook.has_time) measures.common.insert(Weight::time);
  const std::string& name = job.query.weight;
  for (const Weight weight : measures.common) {
    if (measures.name_of(weight) == name) return Scale{measures, weight};
  }
  if (!name.empty()) return lacks_weight(measures, name);
  const Weight unit = *measures.common.rbegin();
  if (unit != Weight::time)
    job.tell(fmt::format("the trace has no time, so calls are measured in {}", measures.name_of(unit)));
  return Scale{measures, unit};
}

Ledger run_calls(const Job& job, bool counts_inlined, TimelineWriter& writer) {
  TailCallNester nester(writer);
  Ledger ledger = run_frames(job, counts_inlined, 0, nester);
  nester.finish();
  return ledger;
}

}  // namespace

Result<Ledger> report_latency(const Job& job) {
  const auto scale = choose_scale(job);
  if (!scale) return scale.error();
  const bool counts_inlined = job.query.by != "function";
  Latencies latencies(scale->unit);
  Ledger ledger = run_calls(job, counts_inlined, latencies);
  const std::vector<Latency> rows = latencies.rows(job.query.function);
  if (rows.empty() && !job.query.function.empty()) return refuse_function(job, std::move(ledger));
  Output output(job.sink);
  write_latencies(rows, scale->unit, rows_to_show(job), spelling_for(job.style), output);
  output.flush();
  return ledger;
}

Result<Ledger> report_slowest(const Job& job) {
  const auto scale = choose_scale(job);
  if (!scale) return scale.error();
  SlowestFinder finder(scale->unit, job.query.function, job.query.slowest.value_or(1));
  Ledger ledger = run_calls(job, true, finder);
  const SlowestCalls found = finder.found();
  if (found.functions == 0) return refuse_function(job, std::move(ledger));
  if (found.functions > 1) {
    job.tell(
        fmt::format("{} functions are called {}, and count as one here; --latency lists their whole names",
                    found.functions, job.query.function));
  }

  Breakdown breakdown(found, scale->unit);
  StampFinder stamps;
  for (const TimedCall& call : found.calls) stamps.watch(call.thread, call.from_ns);
  SessionState& state = state_of(job.session);
  job.session.add_stage(stamps);
  if (breakdown.is_open()) run_calls(job, true, breakdown);
  std::erase(state.stages, &stamps);
  std::vector<SlowCall> calls =
      breakdown.explained(has_recorded_calls(state) ? nullptr : &state.recording.sideband);
  for (std::size_t i = 0; i < calls.size(); ++i)
    calls[i].window_ns = stamps.before(found.calls[i].thread, found.calls[i].from_ns);

  const listing::Spelling spelling = spelling_for(job.style);
  Output output(job.sink);
  if (!spelling.json) write_latencies({&found.latency, 1}, scale->unit, 1, spelling, output);
  write_slow_calls(calls, found.latency.median, scale->unit, scale->measures, spelling, output);
  output.flush();
  return ledger;
}

}  // namespace tracedec::analysis
