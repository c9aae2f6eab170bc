#pragma once

#include "core/report.h"
#include "formats/listing/spelling.h"
#include "formats/text/output.h"
#include "tracedec/ledger.h"

namespace tracedec {

/// The first `top` rows, as a table or as JSON lines.
void write_report(const Report& report, const Ledger& ledger, std::size_t top,
                  const listing::Spelling& spelling, Output& output);

}  // namespace tracedec
