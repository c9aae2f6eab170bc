#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/query.h"
#include "pipeline/writers.h"

/// Runs a session through the built-in stages.
namespace tracedec::analysis {

/// Writes a whole file. Returns false if the sink refused.
using Fill = std::function<bool(const Sink&)>;

struct Job {
  Session& session;
  const Query& query;
  writers::Style style;
  Sink sink;
  /// For what was decided on the user's behalf, and what to do with the output.
  std::function<void(std::string_view)> tell;
  /// Discards the output, and makes the command fail once the ledger has been shown.
  std::function<void(Error)> refuse;
  std::string input_name;
  std::string output_path{};  ///< Empty for standard output.
  /// Set, in place of `sink`, if the output is a folder. Makes a file of that name there and returns its
  /// path. If it returns none, the command will fail.
  std::function<std::optional<std::string>(const std::string& name, const Fill&)> write_in_folder{};
};

std::vector<std::string> view_names();
std::vector<std::string> grouping_names();
std::vector<std::string> weight_names();
std::vector<std::string> export_names();
bool is_binary_export(std::string_view name);
/// Whether the format can fill a folder with a file for each binary.
bool writes_by_binary(std::string_view name);

/// False if the job is about samples, recorded calls or counts.
bool decodes_trace(const Job& job);

/// An error does not name the input.
using Run = Result<Ledger> (*)(const Job&);

Result<Ledger> list_flow(const Job& job);
Result<Ledger> synthesize(const Job& job);
Result<Ledger> report(const Job& job);
Result<Ledger> export_profile(const Job& job);
Result<Ledger> pack(const Job& job);

}  // namespace tracedec::analysis
