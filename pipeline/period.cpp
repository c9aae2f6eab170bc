// Chooses the distance between synthesized samples.

#include <fmt/core.h>

#include "pipeline/runs.h"

namespace tracedec::analysis {
namespace {

/// The nearest below of 1, 2, 5, 10, 20 and so on.
std::uint64_t rounded(double amount) {
  std::uint64_t power = 1;
  while (10 * static_cast<double>(power) <= amount) power *= 10;
  const double digit = amount / static_cast<double>(power);
  return power * (digit >= 5 ? 5 : (digit >= 2 ? 2 : 1));
}

std::string as_option(const Period& period) {
  if (period.unit != Weight::time)
    return fmt::format("--period {}{}", period.length, period.unit == Weight::cycles ? 'c' : 'i');
  if (period.length % 1'000'000 == 0) return fmt::format("--period {}ms", period.length / 1'000'000);
  if (period.length % 1000 == 0) return fmt::format("--period {}us", period.length / 1000);
  return fmt::format("--period {}ns", period.length);
}

constexpr double wanted_samples = 2000;

Period period_for_calls(const Job& job, const CallSource& source) {
  const std::optional<Period>& asked = job.query.period;
  const bool counts_cycles = asked && asked->unit == Weight::cycles;
  if (asked && (asked->unit == Weight::time ||
                source.measures.has(counts_cycles ? Weight::cycles : Weight::instructions)))
    return *asked;
  const Period chosen{
      Weight::time,
      asked ? asked->length : rounded(static_cast<double>(take_census(source).traced_ns) / wanted_samples)};
  job.tell(asked
               ? fmt::format("the recording has no {}, so sampling by time, with {}",
                             counts_cycles ? "cycles" : "instructions", as_option(chosen))
               : fmt::format("sampling with {}, which suits the length of the recording", as_option(chosen)));
  return chosen;
}

}  // namespace

Period choose_period(const Job& job) {
  const SessionState& state = state_of(job.session);
  if (has_recorded_calls(state)) return period_for_calls(job, state.recording.call_source);
  const std::optional<Period>& asked = job.query.period;
  if (asked && asked->unit == Weight::instructions) return *asked;
  const Outlook outlook = look_ahead(job.session);
  const bool counts_cycles = asked && asked->unit == Weight::cycles;
  const bool can_count = counts_cycles ? outlook.has_cycles : outlook.has_time;
  if (asked && can_count) return *asked;

  if (can_count) {
    const Period chosen{Weight::time, rounded(outlook.time_ns / wanted_samples)};
    job.tell(fmt::format("sampling with {}, which suits the length of the recording", as_option(chosen)));
    return chosen;
  }
  // One instruction stands in for a cycle or a nanosecond.
  const Period chosen{Weight::instructions,
                      asked ? asked->length : rounded(outlook.instructions / wanted_samples)};
  job.tell(fmt::format("the trace has no {}, so sampling by instructions, with {}",
                       counts_cycles ? "cycles" : "time", as_option(chosen)));
  return chosen;
}

}  // namespace tracedec::analysis
