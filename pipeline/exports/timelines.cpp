// The exports for viewers of timelines.

#include <algorithm>

#include <fmt/core.h>

#include "formats/text/text.h"
#include "formats/timelines/perfetto.h"
#include "formats/timelines/speedscope.h"
#include "pipeline/exports/exports.h"
#include "pipeline/exports/slice_census.h"
#include "pipeline/profiles.h"
#include "stages/sampled/outputs.h"

namespace tracedec::analysis {
namespace {

struct Viewer {
  std::string_view name;
  std::uint64_t most_slices;  // That it shows in a browser's tab without trouble.
  std::uint32_t deepest_frame = FrameFilter::any_depth;
};

Result<Ledger> export_frames(const Job& job, const Viewer& viewer, TimelineFile& file) {
  const std::uint64_t min_duration_ns = job.query.min_duration_ns;
  if (min_duration_ns > 0 && !look_ahead(job.session).has_time)
    job.tell("the trace has no time, so --min-duration takes an instruction for a nanosecond");
  SliceCensus slices(file);
  Ledger ledger = run_frames(job, true, min_duration_ns, slices);
  if (file.is_empty()) {
    if (slices.count() > 0)
      return refuse_empty(job, std::move(ledger), "the calls weigh nothing; use --weight instructions");
    const std::string cause = fmt::format("no call{} lasted {}; lower --min-duration",
                                          job.query.within.empty() ? "" : " within " + job.query.within,
                                          text::duration(min_duration_ns));
    return refuse_empty(job, std::move(ledger), min_duration_ns > 0 ? cause : "");
  }
  if (const auto error = file.finish()) return *error;

  if (slices.deepest() > viewer.deepest_frame) {
    job.tell(
        fmt::format("frames deeper than {} are left out, since {} cannot show them; the deepest is at {}",
                    viewer.deepest_frame, viewer.name, text::grouped(slices.deepest())));
  }
  if (slices.count() > viewer.most_slices) {
    job.tell(fmt::format(
        "{} are too many for {}, which copes with about {}; {}", text::counted(slices.count(), "slice"),
        viewer.name, text::grouped(viewer.most_slices),
        slices.option_leaving(viewer.most_slices).value_or("select fewer with --tid or --within")));
  }
  return ledger;
}

Result<Ledger> export_samples(const Job& job, TimelineFile& file) {
  SessionState& state = state_of(job.session);
  if (job.query.min_duration_ns > 0) job.tell("samples have no duration, so --min-duration is not used");
  FrameFilter filter = filter_for(job.query, true);
  sampled::Locator locator = locator_for(state);
  sampled::write_samples(locator, filter, file);
  Ledger ledger = ledger_of_samples(state);
  check_match(job.query, filter, ledger);
  if (file.is_empty()) {
    return refuse_empty(
        job, std::move(ledger),
        job.query.within.empty()
            ? "the selection leaves no sample; tracedec report --by thread shows what there is"
            : "");
  }
  for (const Gap& gap : ledger.gaps) file.write({.thread = locator.thread_count()}, gap);
  if (const auto error = file.finish()) return *error;
  return ledger;
}

/// The weight that was asked for, if the beginning of the trace shows that it has it.
std::optional<Weight> weight_of_trace(const Job& job) {
  const std::string& name = job.query.weight;
  if (has_only_samples(state_of(job.session))) return std::nullopt;
  const Outlook outlook = look_ahead(job.session);
  if ((name.empty() || name == "instructions") && outlook.has_instructions) return Weight::instructions;
  if (name == "cycles" && outlook.has_cycles) return Weight::cycles;
  if ((name.empty() || name == "time") && outlook.has_time) return Weight::time;
  return std::nullopt;
}

/// A short trace may have only one timestamp, which would leave every slice without width.
bool time_passes(Session& session) {
  struct Watch final : Stage {
    bool needs_durations() const override { return true; }
    bool consume(const Batch& batch) override {
      if (!first_ns) first_ns = batch.time_ns;
      const auto is_later = [&](const Event& event) {
        return event.kind == EventKind::time && event.value > first_ns.value_or(event.value);
      };
      has_moved = batch.time_ns > first_ns || std::ranges::any_of(batch.events, is_later) ||
                  std::ranges::any_of(batch.durations, std::identity());
      return !has_moved;
    }
    std::optional<std::uint64_t> first_ns;
    bool has_moved = false;
  } watch;
  if (has_recorded_calls(state_of(session))) return true;
  if (look_ahead(session).has_time) peek(session, watch);
  return watch.has_moved;
}

bool samples_have_time(const SampleSource& source) {
  bool has_time = false;
  source.for_each([&](const RecordedSample& sample) { has_time = has_time || sample.time_ns; });
  return has_time;
}

}  // namespace

Result<Ledger> export_perfetto(const Job& job) {
  constexpr Viewer viewer{"Perfetto", 3'000'000, perfetto::deepest_frame};
  const SessionState& state = state_of(job.session);
  const bool is_sampled = has_only_samples(state);
  const bool has_time =
      is_sampled ? samples_have_time(state.recording.sample_source) : time_passes(job.session);
  Output output(job.sink);
  const auto file = perfetto::make_writer({has_time, job.style.full_names}, output);
  auto ledger = is_sampled ? export_samples(job, *file) : export_frames(job, viewer, *file);
  if (ledger && !has_time && !file->is_empty()) {
    job.tell(is_sampled
                 ? "the samples have no time, so each takes a nanosecond, and every thread begins at 0"
                 : "the trace has no times that differ, so each instruction takes a nanosecond, and every "
                   "thread begins at 0");
  }
  return ledger;
}

Result<Ledger> export_speedscope(const Job& job) {
  constexpr Viewer viewer{"speedscope", 1'000'000};
  bool is_sampled = false;
  speedscope::Setup setup{.title = job.input_name, .full_names = job.style.full_names};
  if (const auto weight = weight_of_trace(job)) {
    setup.weight = *weight;
    setup.weight_name = tracedec::weight_names[static_cast<std::size_t>(*weight)];
  } else {
    // A profile knows what the input can be weighed by.
    const auto counted = count(job, Detail::function, Stacks::members, {.cycles = true, .time = true});
    if (!counted) return counted.error();
    const Measures& measures = counted->profile.measures;
    setup.weight = counted->weight;
    setup.weight_name = measures.name_of(setup.weight);
    is_sampled = measures.has(Weight::samples);
  }
  Output output(job.sink);
  const auto file = speedscope::make_writer(std::move(setup), output);
  return is_sampled ? export_samples(job, *file) : export_frames(job, viewer, *file);
}

}  // namespace tracedec::analysis
