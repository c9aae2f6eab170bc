#include "pipeline/exports/exports.h"

namespace tracedec::analysis {

Result<Ledger> export_perf_data(const Job& /*job*/) { return Error{"not written yet"}; }

}  // namespace tracedec::analysis
