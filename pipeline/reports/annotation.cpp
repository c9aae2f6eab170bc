// The report on one function's source and instructions.

#include <set>

#include <fmt/core.h>

#include "formats/profiles/annotation_listing.h"
#include "pipeline/profiles.h"
#include "pipeline/reports/reports.h"
#include "stages/annotation/block_counter.h"
#include "stages/flow_filter.h"
#include "stages/sampled/weights.h"
#include "symbolize/elf.h"

namespace tracedec::analysis {
namespace {

struct Measured {
  Measures measures;
  Ledger ledger;
};

Measured add_trace(const Job& job, Annotator& annotator) {
  Session::State& state = job.session.state();
  BlockCounter blocks(*state.blocks);
  FrameFilter filter = filter_for(job.query, false);
  Ledger ledger = filter.is_active()
                      ? run(job.session, *make_flow_filter(*state.blocks, *state.program, filter, blocks))
                      : run(job.session, blocks, true);
  check_match(job.query, filter, ledger);
  blocks.add_to(annotator);
  return {blocks.measures(), std::move(ledger)};
}

/// None for 32-bit Arm, where a sample does not tell A32 from T32.
std::optional<Isa> isa_of(const Image& image) {
  switch (elf::read_layout(image.bytes).value_or(elf::Layout{}).machine) {
    case elf::Machine::x86_64: return Isa::x86_64;
    case elf::Machine::x86_32: return Isa::x86_32;
    case elf::Machine::aarch64: return Isa::a64;
    default: return std::nullopt;
  }
}

Measured add_samples(const Job& job, Annotator& annotator) {
  Session::State& state = job.session.state();
  sampled::Locator locator = locator_for(state);
  FrameFilter filter(job.query.within, FrameFilter::any_depth, true);
  std::map<ImageId, std::map<std::uint64_t, Weights>> sums;
  std::vector<StackPart> stack;
  locator.for_each([&](const sampled::Located& sample) {
    stack.clear();
    for (const Location* location : sample.stack) stack.push_back({location});
    const std::uint64_t ip = sample.recorded.stack.front();
    const std::int32_t pid = sample.recorded.in_guest ? guest_pid : sample.recorded.pid;
    const auto mapping = state.program->space(pid, sample.recorded.moment).find(ip);
    if (!filter.cut(stack)) return;
    sums[mapping ? mapping->image : state.program->nowhere()][mapping ? mapping->offset_of(ip) : ip] +=
        sampled::weights_of(sample);
  });
  for (const auto& [image, by_offset] : sums) {
    const std::optional<Isa> isa = isa_of(state.program->image(image));
    for (const auto& [offset, self] : by_offset) annotator.add({image, offset, isa}, self);
  }
  return {sampled::measures_of(locator.events()), ledger_of_samples(state)};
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
  Session::State& state = job.session.state();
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
