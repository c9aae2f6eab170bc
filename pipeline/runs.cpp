#include "pipeline/runs.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include <fmt/core.h>

#include "core/selection.h"
#include "pipeline/accounts.h"
#include "stages/calls/stage.h"
#include "stages/flow_filter.h"
#include "stages/frame_events.h"
#include "stages/recorded/timelines.h"
#include "stages/symbol_ranges.h"

namespace tracedec::analysis {
namespace {

/// Ends the run once it has seen enough.
struct Probe final : Stage {
  bool needs_cycles() const override { return true; }
  bool needs_durations() const override { return true; }

  bool consume(const Batch& batch) override {
    constexpr std::uint64_t enough = 1'000'000;
    has_time = has_time || batch.time_ns;
    has_cycles = has_cycles || !batch.cycles.empty();
    time_ns += std::reduce(batch.durations.begin(), batch.durations.end());
    for (const BlockId id : batch.blocks) instructions += batch.block(id).lengths.size();
    return instructions < enough;
  }

  bool has_time = false;
  bool has_cycles = false;
  std::uint64_t instructions = 0;
  std::uint64_t time_ns = 0;
};

/// Warns of a selection by what no sample has.
void check_selection(const SessionState& state, Ledger& ledger) {
  const Selection& selection = state.options.selection;
  bool lacks_cpu = !selection.cpus.empty();
  bool lacks_pid = !selection.pids.empty();
  bool lacks_tid = !selection.tids.empty();
  bool lacks_time = selects_by_time(selection);
  if (!lacks_cpu && !lacks_pid && !lacks_tid && !lacks_time) return;
  state.recording.sample_source.for_each([&](const RecordedSample& sample) {
    lacks_cpu = lacks_cpu && sample.cpu == unknown_id;
    lacks_pid = lacks_pid && sample.pid == unknown_id;
    lacks_tid = lacks_tid && sample.tid == unknown_id;
    lacks_time = lacks_time && !sample.time_ns;
  });
  for (const auto& [what, is_lacking] : {std::pair("cpu", lacks_cpu), std::pair("pid", lacks_pid),
                                         std::pair("tid", lacks_tid), std::pair("time", lacks_time)}) {
    if (is_lacking)
      ledger.warnings.push_back(fmt::format("the samples have no {0}, so --{0} leaves nothing", what));
  }
}

}  // namespace

listing::Spelling spelling_for(const writers::Style& style) {
  listing::Spelling spelling{style.json, style.color, style.full_names};
  for (const std::string& name : style.fields) {
    const auto* found = std::ranges::find(listing::field_names, name);
    if (found != listing::field_names.end())
      spelling.fields.push_back(static_cast<listing::Field>(found - listing::field_names.begin()));
  }
  return spelling;
}

FrameFilter filter_for(const Query& query, bool counts_inlined) {
  return {query.within, query.depth.value_or(FrameFilter::any_depth), counts_inlined};
}

SourceStore sources_for(const Job& job) {
  return {state_of(job.session).options.symfs, job.query.source_map};
}

void add_symbol_warnings(const SessionState& state, Ledger& ledger) {
  for (std::string& warning : state.program->warnings()) {
    if (std::ranges::count(ledger.warnings, warning) == 0) ledger.warnings.push_back(std::move(warning));
  }
}

Ledger run(Session& session, Stage& stage, bool names_code) {
  SessionState& state = state_of(session);
  SymbolRanges ranges(*state.blocks, *state.program);
  if (names_code) session.add_stage(ranges);
  session.add_stage(stage);
  Ledger ledger = session.run();
  if (names_code) ledger.symbols = ranges.counts();
  add_symbol_warnings(state, ledger);
  return ledger;
}

Ledger run(Session& session, CallStage& stage, bool names_code) {
  SessionState& state = state_of(session);
  bool is_too_deep = false;
  calls::Setup setup{.blind_spots = {state.recording.sideband, state.options.selection},
                     .has_thread = state.options.threads != 1,
                     .on_too_deep = [&] { is_too_deep = true; }};
  Ledger ledger =
      run(session, *calls::make_stage(*state.blocks, *state.program, stage, std::move(setup)), names_code);
  if (is_too_deep) {
    ledger.warnings.emplace_back(
        "a stack grew deeper than tracedec follows, so it was begun anew and lacks its outer frames");
  }
  return ledger;
}

Ledger run_filtered(const Job& job, FrameFilter& filter, Stage& stage, bool names_code) {
  SessionState& state = state_of(job.session);
  Ledger ledger =
      run(job.session, *make_flow_filter(*state.blocks, *state.program, filter, stage), names_code);
  check_match(job.query, filter, ledger);
  return ledger;
}

Result<std::uint64_t> check_frames(const Job& job) {
  if (has_counts(state_of(job.session))) return lacks_order("a list of calls");
  if (has_only_samples(state_of(job.session))) {
    return Error{
        "has samples but no trace, so it does not show calls; inline-synth without --frames lists the "
        "samples"};
  }
  if (job.query.min_duration_ns == 0 || look_ahead(job.session).has_time) return job.query.min_duration_ns;
  job.tell("the trace has no time, so --min-duration leaves nothing out");
  return std::uint64_t{0};
}

Ledger run_frames(const Job& job, bool counts_inlined, std::uint64_t min_duration_ns,
                  TimelineWriter& writer) {
  SessionState& state = state_of(job.session);
  FrameFilter filter = filter_for(job.query, counts_inlined);
  Ledger ledger = has_recorded_calls(state)
                      ? walk_calls(state, *recorded::make_frame_events(state.recording.call_source.measures,
                                                                       filter, min_duration_ns, writer))
                      : run(job.session, *make_frame_events(*state.blocks, *state.program, filter,
                                                            min_duration_ns, writer));
  check_match(job.query, filter, ledger);
  return ledger;
}

bool has_only_samples(const SessionState& state) {
  const auto is_empty = [](const TraceStream& stream) { return stream.size() == 0; };
  return state.recording.samples > 0 && !has_recorded_calls(state) &&
         std::ranges::all_of(state.recording.streams, is_empty);
}

Error lacks_flow(std::string_view what, std::string_view advice) {
  return {fmt::format("has calls but not the instructions between them, which {} needs; {}", what, advice)};
}

Error lacks_order(std::string_view what) {
  return {fmt::format("holds counts, without the order, threads and stacks that {} needs; name the recording",
                      what)};
}

sampled::Locator locator_for(SessionState& state) {
  const auto is_wanted = [&selection = state.options.selection](const RecordedSample& sample) {
    return selection.shard.number == 1 && is_selected_time(selection, sample.time_ns) &&
           is_selected_thread(selection, sample.pid, sample.tid) && is_selected(selection.cpus, sample.cpu);
  };
  Program& program = *state.program;
  return {state.recording.sample_source,
          program,
          program,
          program.places(),
          *state.threads,
          program.nowhere(),
          is_wanted};
}

Ledger ledger_of_samples(const SessionState& state) {
  Accounts accounts(state);
  accounts.pass_over(accounts.bytes_to_do());
  Ledger ledger = accounts.close();
  add_recorded_losses(state, ledger);
  check_selection(state, ledger);
  std::ranges::copy(state.recording.sample_source.warnings, std::back_inserter(ledger.warnings));
  add_symbol_warnings(state, ledger);
  return ledger;
}

void check_match(const Query& query, const FrameFilter& filter, Ledger& ledger) {
  if (filter.has_met_excess()) {
    ledger.warnings.push_back(fmt::format("stacks are cut to {} frames; a larger --depth gives more",
                                          FrameFilter::deepest_by_default));
  }
  if (!filter.names_function() || filter.has_matched() || !ledger.complete) return;
  ledger.warnings.push_back(fmt::format(
      "no function called {} ran; tracedec report --by inline lists those that did", query.within));
}

Ledger peek(Session& session, Stage& stage) {
  SessionState& state = state_of(session);
  const auto on_progress = std::exchange(state.options.on_progress, {});
  const auto stages = std::exchange(state.stages, {&stage});
  const Watch watch = std::exchange(state.watch, {});
  Ledger ledger = session.run();
  state.options.on_progress = on_progress;
  state.stages = stages;
  state.watch = watch;
  return ledger;
}

Outlook look_ahead(Session& session) {
  constexpr double instructions_per_byte = 6;
  constexpr double usual_ns_per_instruction = 0.3;
  SessionState& state = state_of(session);
  if (has_recorded_calls(state)) {
    const Measures& measures = state.recording.call_source.measures;
    return {measures.has(Weight::instructions), true, measures.has(Weight::cycles)};
  }
  Probe probe;
  const Ledger ledger = peek(session, probe);

  // Not from the bytes that the probe used, which depend on the number of threads.
  const auto seen = static_cast<double>(probe.instructions);
  const double instructions =
      ledger.complete ? seen
                      : std::max(seen, static_cast<double>(ledger.bytes.total) * instructions_per_byte);
  const double pace =
      probe.time_ns > 0 ? static_cast<double>(probe.time_ns) / seen : usual_ns_per_instruction;
  return {true, probe.has_time, probe.has_cycles, instructions, instructions * pace};
}

}  // namespace tracedec::analysis
