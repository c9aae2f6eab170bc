#pragma once

#include "formats/perf/trace_setup.h"

namespace tracedec::perf {

/// Reads the cs_etm part of AUXTRACE_INFO, as Linux perf and simpleperf write it: a trace unit for each CPU.
void read_cs_etm_setup(Bytes words, const Events& events, const Features& features, TraceSetup& setup);

}  // namespace tracedec::perf
