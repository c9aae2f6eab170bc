#pragma once

#include <span>

#include "core/latency.h"
#include "formats/listing/spelling.h"
#include "formats/text/output.h"

namespace tracedec {

/// The first `top` rows, as a table or as JSON lines. A lone row of text also gets its histogram in full.
void write_latencies(std::span<const Latency> rows, Weight unit, std::size_t top,
                     const listing::Spelling& spelling, Output& output);

}  // namespace tracedec
