#pragma once

#include "generator/perf_file.h"
#include "generator/pt_encoder.h"

namespace tracedec::generator {

/// How perf describes Intel PT with these options, on an Ice Lake server.
TraceSource pt_source(const PtOptions& options, const PerfSetup& setup);

/// A perf.data file that is ready for the output of a `PtEncoder` with the same options.
inline PerfFile pt_perf_file(const PtOptions& options = {}, const PerfSetup& setup = {}) {
  return {setup, pt_source(options, setup)};
}

}  // namespace tracedec::generator
