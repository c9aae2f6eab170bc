#pragma once

#include <span>

#include "core/latency.h"
#include "formats/listing/spelling.h"
#include "formats/text/output.h"

namespace tracedec {

/// Each call with its thread, its window, its stack and its callees. `measures` is what the trace has.
void write_slow_calls(std::span<const SlowCall> calls, std::uint64_t median, Weight unit,
                      const Measures& measures, const listing::Spelling& spelling, Output& output);

}  // namespace tracedec
