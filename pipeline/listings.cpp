// The analyses that write a line as each thing happens.

#include <algorithm>
#include <functional>
#include <set>

#include "core/selection.h"
#include "formats/listing/flow_listing.h"
#include "formats/listing/timeline_listing.h"
#include "formats/text/last_lines.h"
#include "pipeline/runs.h"
#include "stages/recorded/timelines.h"
#include "stages/sampled/outputs.h"
#include "stages/samples.h"

namespace tracedec::analysis {
namespace {

using listing::Field;
using listing::FrameWords;

/// The first are those of `listing::View`.
constexpr auto views = std::to_array<std::string_view>({"ranges", "insns", "branches", "calls", "none"});

/// The selected threads that may have trace.
std::set<std::int32_t> threads_to_expect(const SessionState& state) {
  const Selection& selection = state.options.selection;
  std::set<std::int32_t> tids;
  const auto add = [&](std::int32_t pid, std::int32_t tid) {
    if (tid > 0 && is_selected_thread(selection, pid, tid)) tids.insert(tid);
  };
  bool is_shared = false;
  for (const TraceStream& stream : state.recording.streams) {
    for (const TraceRun& run : stream.runs) {
      if (run.size() == 0 || !is_selected(selection, stream, run)) continue;
      add(run.pid, run.tid);
      is_shared = is_shared || run.tid == unknown_id;
    }
  }
  if (!is_shared) return tids;
  const auto& switches = state.recording.sideband.switches;
  for (const SwitchRecord& record : switches) {
    if (is_selected(selection.cpus, record.cpu)) add(record.pid, record.tid);
  }
  for (const auto& [tid, thread] : state.threads->by_tid()) {
    if (switches.empty()) add(thread.lives.back().second, tid);
  }
  return tids;
}

/// Calls `list`, which runs the session. For `--last`, does so on ever longer tails of the trace, until each
/// thread has its lines.
Ledger write_lines(const Job& job, const std::function<Ledger(Output&)>& list) {
  if (!job.query.last) {
    Output output(job.sink);
    Ledger ledger = list(output);
    output.flush();
    return ledger;
  }
  // Some million instructions, so that the last lines' stacks have a past.
  constexpr std::uint64_t shortest_tail = 1 << 20;
  SessionState& state = state_of(job.session);
  const std::set<std::int32_t> tids = threads_to_expect(state);
  // A plug-in's stage wants all of the flow, and once.
  if (state.stages.empty() && state.options.selection.shard.count == 1) state.tail_bytes = shortest_tail;
  for (;; *state.tail_bytes *= 8) {
    LastLines lines(*job.query.last);
    Ledger ledger = list(lines.output());
    if (!state.tail_was_whole && !lines.has_all(tids, state.tail_complete_from_ns)) continue;
    state.tail_bytes.reset();
    lines.write_to(job.sink);
    return ledger;
  }
}

bool names_code(const listing::Spelling& spelling) {
  return spelling.fields.empty() || std::ranges::any_of(spelling.fields, [](Field field) {
           return field == Field::sym || field == Field::src || field == Field::inlines;
         });
}

Ledger list_blocks(const Job& job, listing::View view, Output& output) {
  SessionState& state = state_of(job.session);
  const listing::Spelling spelling = spelling_for(job.style);
  const auto lines = listing::make_flow_listing(view, spelling, *state.program, output);
  FrameFilter filter = filter_for(job.query, false);
  return filter.is_active() ? run_filtered(job, filter, *lines)
                            : run(job.session, *lines, names_code(spelling));
}

Result<Ledger> list_frames(const Job& job, FrameWords words) {
  const auto min_duration_ns = check_frames(job);
  if (!min_duration_ns) return min_duration_ns.error();
  return write_lines(job, [&](Output& output) {
    const auto writer = listing::make_timeline_listing(spelling_for(job.style), words, output);
    return run_frames(job, words == FrameWords::enter_and_leave, *min_duration_ns, *writer);
  });
}

Ledger list_recorded_samples(const Job& job) {
  SessionState& state = state_of(job.session);
  if (job.query.period) job.tell("the recording has samples but no trace, so --period is not used");
  return write_lines(job, [&](Output& output) {
    const auto writer =
        listing::make_timeline_listing(spelling_for(job.style), FrameWords::enter_and_leave, output);
    FrameFilter filter = filter_for(job.query, true);
    sampled::Locator locator = locator_for(state);
    sampled::write_samples(locator, filter, *writer);
    Ledger ledger = ledger_of_samples(state);
    for (const Gap& gap : ledger.gaps) writer->write({}, gap);
    check_match(job.query, filter, ledger);
    return ledger;
  });
}

}  // namespace

std::vector<std::string> view_names() { return {views.begin(), views.end()}; }

Result<Ledger> list_flow(const Job& job) {
  if (job.query.view == "none") return job.session.run();
  if (has_counts(state_of(job.session))) return lacks_order("decode");
  const std::string& asked = job.query.view;
  const bool has_calls = has_recorded_calls(state_of(job.session));
  if (asked == "calls" || (has_calls && asked.empty())) return list_frames(job, FrameWords::call_and_return);
  if (has_calls) return lacks_flow("--show " + asked, "use --show calls");
  if (has_only_samples(state_of(job.session))) job.tell("samples show no flow; inline-synth lists them");
  const auto view =
      static_cast<listing::View>(asked.empty() ? 0 : std::ranges::find(views, asked) - views.begin());
  return write_lines(job, [&](Output& output) { return list_blocks(job, view, output); });
}

Result<Ledger> synthesize(const Job& job) {
  if (has_counts(state_of(job.session))) return lacks_order("inline-synth");
  if (job.query.frames) return list_frames(job, FrameWords::enter_and_leave);
  if (has_only_samples(state_of(job.session))) return list_recorded_samples(job);
  const Period period = choose_period(job);
  SessionState& state = state_of(job.session);
  return write_lines(job, [&](Output& output) {
    const auto writer =
        listing::make_timeline_listing(spelling_for(job.style), FrameWords::enter_and_leave, output);
    FrameFilter filter = filter_for(job.query, true);
    Ledger ledger =
        has_recorded_calls(state)
            ? walk_calls(state, *recorded::make_sampler(period, state.recording.call_source.measures, filter,
                                                        *writer))
            : run(job.session, *make_sampler(period, *state.blocks, *state.program, filter, *writer));
    check_match(job.query, filter, ledger);
    return ledger;
  });
}

}  // namespace tracedec::analysis
