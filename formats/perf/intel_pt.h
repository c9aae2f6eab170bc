#pragma once

#include "formats/perf/trace_setup.h"

namespace tracedec::perf {

/// `info` is the private part of an Intel PT AUXTRACE_INFO record.
void read_intel_pt_setup(Bytes info, const Events& events, const Features& features, TraceSetup& setup);

}  // namespace tracedec::perf
