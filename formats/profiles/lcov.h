#pragma once

#include "core/line_coverage.h"
#include "formats/text/output.h"

namespace tracedec {

/// A tracefile, as `genhtml` reads it.
void write_lcov(const LineCoverage& coverage, Output& output);

}  // namespace tracedec
