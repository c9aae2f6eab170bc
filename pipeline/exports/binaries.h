#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "pipeline/runs.h"
#include "stages/branch_counter.h"
#include "symbolize/elf.h"

/// What the exports that count by binary have in common.
namespace tracedec::analysis {

/// A file that ran.
struct Binary {
  ImageId id = 0;
  const Image* image = nullptr;
  std::uint64_t instructions = 0;
  elf::Layout layout{};  ///< Without segments if it is no linked ELF file, as generated code is not.
  std::string name{};    ///< Its file name, made to differ from all the others.
};

struct TracedBranches {
  Ledger ledger;
  std::shared_ptr<BranchCounter> counter;
};

/// Decodes the trace. A stage `beside` the counter gets the same flow.
Result<TracedBranches> count_branches(const Job& job, Stage* beside = nullptr);

struct CountedBinaries {
  Ledger ledger;
  std::function<BranchCounts(ImageId)> counts_of;
  /// The linked files that ran, or the one of `--binary`; those with most instructions first. If there is
  /// none, the job has been refused.
  std::vector<Binary> binaries;
};

/// Decodes the trace, or reads the counts.
Result<CountedBinaries> count_binaries(const Job& job);

}  // namespace tracedec::analysis
