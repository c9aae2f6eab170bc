#pragma once

#include "pipeline/runs.h"
#include "stages/profile/counter.h"

/// The analyses that count everything first.
namespace tracedec::analysis {

struct Counted {
  Profile profile;
  Ledger ledger;
  Weight weight{};  ///< The one that was asked for, or the input's first.
};

/// What the output has of each stack.
enum class Stacks : std::uint8_t {
  whole,
  members,
  callers,  ///< The members, and the true caller of the top and of each function's outermost frame.
};

/// Counts the trace or the recorded samples, and applies the filters.
Result<Counted> count(const Job& job, Detail detail, Stacks stacks, ProfileCounter::Wanted wanted);

/// Whether the job is about the recorded samples, and not the trace.
bool wants_samples(const Job& job);

/// The one that was asked for, or the first. An empty profile does not show what its input lacks.
Result<Weight> choose_weight(const Job& job, const Measures& measures, bool is_empty);
Error lacks_weight(const Measures& measures, const std::string& name);

/// By `--top`, or its default.
std::size_t rows_to_show(const Job& job);

Result<Ledger> report_rows(const Job& job);

}  // namespace tracedec::analysis
