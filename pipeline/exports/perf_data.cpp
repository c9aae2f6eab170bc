#include <algorithm>

#include <fmt/core.h>

#include "formats/perf/writer.h"
#include "pipeline/exports/exports.h"

namespace tracedec::analysis {

Result<Ledger> export_perf_data(const Job& job) {
  constexpr std::uint64_t wanted_samples = 2000;
  SessionState& state = state_of(job.session);
  if (has_only_samples(state)) {
    return Error{
        "has samples but no trace to synthesize any from; perf report opens a perf.data as it is, and export "
        "--to pprof converts the samples"};
  }
  if (has_recorded_calls(state)) return lacks_flow("perf-data", "perfetto and pprof take calls");
  const Outlook outlook = look_ahead(job.session);
  perf::WriterSetup setup{outlook.has_cycles, outlook.has_time};
  for (const auto& [key, value] : state.recording.facts) {
    if (key == "arch") setup.arch = value;
  }

  Output output(job.sink);
  std::unique_ptr<TimelineFile> file;
  const auto sample = [&](Period period) {
    file = perf::make_writer(setup, state.recording.sideband, output);
    FrameFilter filter = filter_for(job.query, false);
    Ledger ledger = run(job.session, *make_sampler(period, *state.blocks, *state.program, filter, *file));
    check_match(job.query, filter, ledger);
    return ledger;
  };
  Period period = choose_period(job);
  Ledger ledger = sample(period);
  if (file->is_empty()) return refuse_empty(job, std::move(ledger));

  // Between fewer than two timing packets no cycle passes, and perf would show nothing but zeros.
  if (setup.counts_cycles && ledger.cycles && ledger.cycles->attributed == 0) {
    setup.counts_cycles = false;
    if (period.unit != Weight::instructions) {
      period = {Weight::instructions, std::max<std::uint64_t>(ledger.instructions / wanted_samples, 1)};
      job.tell(
          fmt::format("no time passes in the trace, so sampling with --period {}i instead", period.length));
    }
    ledger = sample(period);
  }
  if (const auto error = file->finish()) return *error;
  if (!setup.counts_cycles) job.tell("the trace has no cycles, so the samples count instructions");
  if (!setup.has_time) job.tell("the trace has no time, so each instruction takes a nanosecond");
  return ledger;
}

}  // namespace tracedec::analysis
