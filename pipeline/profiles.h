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
enum class Stacks : std::uint8_t { whole, members };

/// Counts the trace or the recorded samples, and applies the filters.
Result<Counted> count(const Job& job, Detail detail, Stacks stacks, ProfileCounter::Wanted wanted);

Result<Ledger> report_rows(const Job& job);

}  // namespace tracedec::analysis
