// The exports of a profile's stacks.

#include "formats/profiles/amounts.h"
#include "formats/profiles/callgrind.h"
#include "formats/profiles/folded.h"
#include "formats/profiles/pprof.h"
#include "pipeline/exports/exports.h"
#include "pipeline/profiles.h"
#include "stages/profile/call_graph.h"

namespace tracedec::analysis {
namespace {

constexpr ProfileCounter::Wanted everything{.calls = true, .cycles = true, .time = true};

/// So that the file itself tells what was lost.
std::string comment_on(const Ledger& ledger) {
  return text::counted(gap_count(ledger), "gap") + " in the recording";
}

}  // namespace

Result<Ledger> export_folded(const Job& job) {
  auto counted = count(job, Detail::scope, Stacks::whole,
                       {.cycles = job.query.weight == "cycles", .time = job.query.weight == "time"});
  if (!counted) return counted.error();
  if (counted->profile.counts.empty()) return refuse_empty(job, std::move(counted->ledger));
  Output output(job.sink);
  write_folded(counted->profile, counted->weight, job.style.full_names, output);
  output.flush();
  return std::move(counted->ledger);
}

Result<Ledger> export_pprof(const Job& job) {
  auto counted = count(job, Detail::line, Stacks::callers, everything);
  if (!counted) return counted.error();
  if (counted->profile.counts.empty()) return refuse_empty(job, std::move(counted->ledger));
  write_pprof(counted->profile, counted->weight, comment_on(counted->ledger), job.sink);
  return std::move(counted->ledger);
}

Result<Ledger> export_callgrind(const Job& job) {
  auto counted = count(job, Detail::line, Stacks::callers, everything);
  if (!counted) return counted.error();
  if (counted->profile.counts.empty()) return refuse_empty(job, std::move(counted->ledger));
  if (!counted->profile.measures.calls && counted->profile.measures.stacks)
    job.tell(counted->profile.arcs.empty() ? "samples show no calls, so every call count is 1"
                                           : "the call counts are those of samples");
  SourceStore sources = sources_for(job);
  Output output(job.sink);
  write_callgrind(make_call_graph(counted->profile), counted->weight, comment_on(counted->ledger), sources,
                  output);
  output.flush();
  return std::move(counted->ledger);
}

}  // namespace tracedec::analysis
