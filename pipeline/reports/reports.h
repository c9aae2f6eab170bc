#pragma once

#include "pipeline/runs.h"

/// The kinds of `report` beside its table of rows.
namespace tracedec::analysis {

Result<Ledger> report_function(const Job& job);
Result<Ledger> report_latency(const Job& job);
Result<Ledger> report_slowest(const Job& job);
Result<Ledger> report_html(const Job& job);

/// For a `--function` that did not run.
Ledger refuse_function(const Job& job, Ledger ledger);

}  // namespace tracedec::analysis
