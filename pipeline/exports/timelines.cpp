#include "pipeline/exports/exports.h"

namespace tracedec::analysis {

Result<Ledger> export_perfetto(const Job& /*job*/) { return Error{"not written yet"}; }
Result<Ledger> export_speedscope(const Job& /*job*/) { return Error{"not written yet"}; }

}  // namespace tracedec::analysis
