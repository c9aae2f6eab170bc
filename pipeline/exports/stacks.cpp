// The exports of a profile's stacks.

#include "formats/profiles/folded.h"
#include "pipeline/exports/exports.h"
#include "pipeline/profiles.h"

namespace tracedec::analysis {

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

Result<Ledger> export_pprof(const Job& /*job*/) { return Error{"not written yet"}; }
Result<Ledger> export_callgrind(const Job& /*job*/) { return Error{"not written yet"}; }

}  // namespace tracedec::analysis
