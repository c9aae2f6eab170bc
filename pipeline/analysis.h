#pragma once

#include <string>
#include <vector>

#include "pipeline/query.h"
#include "pipeline/writers.h"

/// Runs a session through the built-in stages.
namespace tracedec::analysis {

struct Job {
  Session& session;
  const Query& query;
  writers::Style style;
  writers::Sink sink;
  /// For what was decided on the user's behalf, and what to do with the output.
  std::function<void(std::string_view)> tell;
  /// Discards the output, and makes the command fail once the ledger has been shown.
  std::function<void(Error)> refuse;
  std::string input_name;
};

std::vector<std::string> view_names();
std::vector<std::string> grouping_names();
std::vector<std::string> weight_names();
std::vector<std::string> export_names();
bool is_binary_export(std::string_view name);

/// An error does not name the input.
using Run = Result<Ledger> (*)(const Job&);

Result<Ledger> list_flow(const Job& job);
Result<Ledger> synthesize(const Job& job);
Result<Ledger> report(const Job& job);
Result<Ledger> export_profile(const Job& job);
Result<Ledger> pack(const Job& job);

}  // namespace tracedec::analysis
