#pragma once

#include <cstdint>
#include <functional>

#include "core/branch_counts.h"
#include "formats/text/output.h"

/// Ranges and edges, as the tools for feedback-directed optimisation read them.
namespace tracedec::feedback {

/// Where a file was linked to lie.
struct Addresses {
  std::function<std::uint64_t(std::uint64_t file_offset)> at;
  std::uint64_t first_segment = 0;
  std::uint64_t first_code_segment = 0;
};

/// For `llvm-profgen --unsymbolized-profile`.
void write_llvm_profgen(const BranchCounts& counts, const Addresses& addresses, Output& output);

/// For `perf2bolt -pa`.
void write_bolt(const BranchCounts& counts, const Addresses& addresses, Output& output);

/// For `create_gcov --profiler=text`.
void write_autofdo(const BranchCounts& counts, const Addresses& addresses, Output& output);

}  // namespace tracedec::feedback
