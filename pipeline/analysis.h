#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/writers.h"

/// Runs a session through the built-in stages.
namespace tracedec::analysis {

struct Period {
  enum class Unit : std::uint8_t { instructions, cycles, nanoseconds };
  Unit unit{};
  std::uint64_t length = 1;
};

/// What to show of the flow, and how.
struct Query {
  std::string view = "ranges";  ///< From `view_names`.
  std::optional<Period> period{};
  bool frames = false;
  std::string by = "function";  ///< From `grouping_names`.
  std::string weight{};  ///< From `weight_names`, or an event's name. Default: the first that the input has.
  std::optional<std::size_t> top{};
  std::string export_format{};  ///< From `export_names`.

  std::string within{};
  std::optional<std::uint32_t> depth{};
  std::uint64_t min_duration_ns = 0;
  std::optional<std::uint64_t> last{};
};

struct Job {
  Session& session;
  const Query& query;
  writers::Style style;
  writers::Sink sink;
  /// For what was decided on the user's behalf, before the run.
  std::function<void(std::string_view)> tell;
};

std::vector<std::string> view_names();
std::vector<std::string> grouping_names();
std::vector<std::string> weight_names();
std::vector<std::string> export_names();

/// An error does not name the input.
using Run = Result<Ledger> (*)(const Job&);

Result<Ledger> list_flow(const Job& job);
Result<Ledger> synthesize(const Job& job);
Result<Ledger> report(const Job& job);
Result<Ledger> export_profile(const Job& job);
Result<Ledger> pack(const Job& job);

}  // namespace tracedec::analysis
