#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "core/branch_counts.h"
#include "core/code.h"
#include "core/line_coverage.h"
#include "core/outline.h"
#include "core/symbols.h"

namespace tracedec {

/// One file of code, and what ran of it.
struct CoveredImage {
  ImageId id = 0;
  Bytes bytes{};
  /// That of all its code. Without one, branches that never ran cannot be found, so none are listed.
  std::optional<Isa> isa{};
  const Outline& outline;
  const BranchCounts& counts;
};

/// Gives the record of the source file that debug information calls so.
using CoverageOf = std::function<FileCoverage&(std::string_view path)>;

/// Adds an image's counts to those of its source files. In each copy of a function, a line ran as often as
/// its most frequent instruction; the copies add up.
void add_coverage(const CoveredImage& image, const Code& code, Symbols& symbols,
                  const CoverageOf& coverage_of);

}  // namespace tracedec
