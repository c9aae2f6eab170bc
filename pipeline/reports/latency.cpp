#include "pipeline/reports/reports.h"

namespace tracedec::analysis {

Result<Ledger> report_latency(const Job& /*job*/) { return Error{"not written yet"}; }
Result<Ledger> report_slowest(const Job& /*job*/) { return Error{"not written yet"}; }

}  // namespace tracedec::analysis
