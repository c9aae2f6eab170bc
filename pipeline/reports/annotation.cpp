// The report on one function's source and instructions.

#include <set>

#include <fmt/core.h>

#include "formats/profiles/annotation_listing.h"
#include "pipeline/counts/stored.h"
#include "pipeline/profiles.h"
#include "pipeline/reports/reports.h"
#include "stages/annotation/annotator.h"
#include "stages/sampled/weights.h"
#include "symbolize/elf.h"

namespace tracedec::analysis {
namespace {

struct Measured {
  Measures measures;
  Ledger ledger;
};

Measured add_blocks(const SessionState& state, const BlockCounts& counts, Ledger ledger,
                    Annotator& annotator) {
  for (const auto& [id, sums] : counts.blocks) annotator.add((*state.blocks)[id], sums);
  add_symbol_warnings(state, ledger);
  return {counts.measures(), std::move(ledger)};
}

Measured add_trace(const Job& job, Annotator& annotator) {
  SessionState& state = state_of(job.session);
  if (has_counts(state)) {
    const StoredCounts& stored = load_counts(state);
    return add_blocks(state, stored.blocks, stored.ledger, annotator);
  }
  BlockCounter blocks(*state.blocks);
  FrameFilter filter = filter_for(job.query, false);
  Ledger ledger = filter.is_active() ? run_filtered(job, filter, blocks) : run(job.session, blocks, true);
  return add_blocks(state, blocks.counts(), std::move(ledger), annotator);
}

Annotator::Place place_of(Program& program, const sampled::Located& sample) {
  const RecordedSample& recorded = sample.recorded;
  Place place{recorded.ip(), program.nowhere()};
  if (!recorded.places.empty()) {
    place = program.places().place_of(*recorded.places.front());
  } else if (const auto mapping = program.space(recorded.in_guest ? guest_pid : recorded.pid, recorded.moment)
                                      .find(recorded.ip())) {
    place = {mapping->offset_of(recorded.ip()), mapping->image};
  }
  if (sample.stack.back() != &program.locate(place.image, place.offset))
    return {.image = program.nowhere(), .offset = recorded.ip(), .given = sample.stack.back()};
  return {place.image, place.offset, elf::only_isa(program.places().layout_of(place.image).machine)};
}

Measured add_samples(const Job& job, Annotator& annotator) {
  SessionState& state = state_of(job.session);
  sampled::Locator locator = locator_for(state);
  FrameFilter filter(job.query.within, FrameFilter::any_depth, true);
  std::map<std::pair<const Location*, std::uint64_t>, std::pair<Annotator::Place, Weights>> sums;
  std::vector<StackPart> stack;
  locator.for_each([&](const sampled::Located& sample) {
    stack.clear();
    for (const Location* location : sample.stack) stack.push_back({location});
    if (!filter.cut(stack)) return;
    const auto [entry, is_new] = sums.try_emplace({sample.stack.back(), sample.recorded.ip()});
    if (is_new) entry->second.first = place_of(*state.program, sample);
    entry->second.second += sampled::weights_of(sample);
  });
  for (const auto& [key, sum] : sums) annotator.add(sum.first, sum.second);
  return {sampled::measures_of(locator.source()), ledger_of_samples(state)};
}

void tell_missing_sources(const Job& job, const Annotations& annotations, Sources& sources) {
  std::set<std::string_view> missing;
  bool has_lines = false;
  for (const Annotation& body : annotations.bodies) {
    for (const Annotation::Instruction& instruction : body.instructions) {
      const std::string_view file = instruction.location->file;
      has_lines = has_lines || !file.empty();
      if (!file.empty() && sources.file(file).lines.empty()) missing.insert(file);
    }
  }
  if (!has_lines) job.tell("the function has no line information; build with -g, or use --debug-dir");
  if (missing.empty()) return;
  job.tell(fmt::format("cannot find the source {}{}; say where it is with --source-map OLD=NEW",
                       *missing.begin(),
                       missing.size() > 1 ? fmt::format(" and {} more", missing.size() - 1) : ""));
}

}  // namespace

Result<Ledger> report_function(const Job& job) {
  SessionState& state = state_of(job.session);
  if (has_recorded_calls(state) && !wants_samples(job))
    return lacks_flow("--function alone", "add --latency or --slowest N");
  Annotator annotator(*state.program, *state.program, job.query.function);
  auto [measures, ledger] = wants_samples(job) ? add_samples(job, annotator) : add_trace(job, annotator);
  const auto weight = choose_weight(job, measures, ledger.instructions + ledger.samples == 0);
  if (!weight) return weight.error();
  const Annotations annotations = annotator.take(measures, *weight);
  if (annotations.bodies.empty()) return refuse_function(job, std::move(ledger));

  SourceStore sources = sources_for(job);
  tell_missing_sources(job, annotations, sources);
  Output output(job.sink);
  write_annotations(annotations, sources, spelling_for(job.style), output);
  output.flush();
  return std::move(ledger);
}

}  // namespace tracedec::analysis
