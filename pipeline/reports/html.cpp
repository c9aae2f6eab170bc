#include "pipeline/reports/reports.h"

namespace tracedec::analysis {

Result<Ledger> report_html(const Job& /*job*/) { return Error{"not written yet"}; }

}  // namespace tracedec::analysis
