#include "pipeline/exports/exports.h"

namespace tracedec::analysis {

Result<Ledger> export_llvm_profgen(const Job& /*job*/) { return Error{"not written yet"}; }
Result<Ledger> export_bolt(const Job& /*job*/) { return Error{"not written yet"}; }
Result<Ledger> export_autofdo(const Job& /*job*/) { return Error{"not written yet"}; }

}  // namespace tracedec::analysis
