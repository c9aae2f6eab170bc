#pragma once

#include "pipeline/runs.h"

/// An analysis for each format of `export`.
namespace tracedec::analysis {

Result<Ledger> export_folded(const Job& job);
Result<Ledger> export_pprof(const Job& job);
Result<Ledger> export_callgrind(const Job& job);

Result<Ledger> export_perfetto(const Job& job);
Result<Ledger> export_speedscope(const Job& job);
Result<Ledger> export_perf_data(const Job& job);

Result<Ledger> export_lcov(const Job& job);
Result<Ledger> export_llvm_profgen(const Job& job);
Result<Ledger> export_bolt(const Job& job);
Result<Ledger> export_autofdo(const Job& job);
Result<Ledger> export_counts(const Job& job);

/// Refuses an export that would be empty. `cause` is given unless the ledger shows that no instruction was
/// left for any format.
Ledger refuse_empty(const Job& job, Ledger ledger, std::string_view cause = {});

}  // namespace tracedec::analysis
