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

/// Writes to the job's output or, if that is a folder, to a file of that name in it. Returns the path for a
/// command to use; none if it could not be written.
std::optional<std::string> write_output(const Job& job, const std::string& name,
                                        const std::function<void(Output&)>& write);

/// Tells the command that consumes an output.
void tell_command(const Job& job, const std::string& output_path, const std::string& command);

/// Whether a file was unpacked from an archive, and so is gone when the command ends.
bool is_unpacked(const Job& job, const std::string& path);

/// A path as one word for the shell, which no command takes for an option.
std::string shell_word(std::string_view path);

}  // namespace tracedec::analysis
