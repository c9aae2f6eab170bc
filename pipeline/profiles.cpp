// The analyses that count everything first.

#include <algorithm>

#include <fmt/core.h>

#include "formats/profiles/folded.h"
#include "formats/profiles/report_table.h"
#include "pipeline/runs.h"
#include "stages/profile/counter.h"
#include "stages/profile/report.h"

namespace tracedec::analysis {
namespace {

struct ExportFormat {
  std::string_view name;
  Detail detail;
  void (*write)(const Profile& profile, Weight weight, bool full_names, Output& output);
};

constexpr auto export_formats = std::to_array<ExportFormat>({{"folded", Detail::scope, write_folded}});

/// A name that is not listed gives the first value.
template <typename Enum, typename Names>
Enum by_name(const Names& names, std::string_view name) {
  return static_cast<Enum>((std::ranges::find(names, name) - names.begin()) % names.size());
}

struct Counted {
  Profile profile;
  Ledger ledger;
};

/// What the output has of each stack.
enum class Stacks : std::uint8_t { whole, members };

CallTree::Pruning pruning_for(const FrameFilter& filter, Stacks stacks) {
  if (filter.depth() == FrameFilter::any_depth) return {.repeats = stacks == Stacks::members};
  return filter.names_function() ? CallTree::Pruning{} : CallTree::Pruning{.longest = filter.depth()};
}

Result<Counted> count(const Job& job, Detail detail, Stacks stacks, ProfileCounter::Wanted wanted,
                      Weight weight) {
  constexpr auto advice = std::to_array<std::string_view>(
      {"", "record with perf record -e intel_pt/cyc/u or -e cs_etm/cycacc/u, or use --weight instructions",
       "a trace counts every instruction; use --weight instructions",
       "record with timestamps, or use --weight instructions"});
  Session::State& state = job.session.state();
  FrameFilter filter = filter_for(job.query, detail != Detail::function);
  ProfileCounter counter(*state.blocks, *state.program, std::max(detail, filter.detail()), wanted,
                         pruning_for(filter, stacks));
  Counted counted{.ledger = run(job.session, counter)};
  counted.profile = counter.profile();
  if (!counted.profile.has[weight] && counted.ledger.instructions > 0) {
    const auto index = static_cast<std::size_t>(weight);
    return Error{fmt::format("has no {} to weigh by; {}", tracedec::weight_names[index], advice[index])};
  }
  apply(filter, counted.profile);
  check_match(job.query, filter, counted.ledger);
  return counted;
}

}  // namespace

std::vector<std::string> grouping_names() {
  return {tracedec::grouping_names.begin(), tracedec::grouping_names.end()};
}
std::vector<std::string> weight_names() {
  return {tracedec::weight_names.begin(), tracedec::weight_names.end()};
}

std::vector<std::string> export_names() {
  std::vector<std::string> names;
  names.reserve(export_formats.size());
  for (const ExportFormat& format : export_formats) names.emplace_back(format.name);
  return names;
}

Result<Ledger> report(const Job& job) {
  constexpr std::size_t rows_for_people = 50;
  const auto by = by_name<Grouping>(tracedec::grouping_names, job.query.by);
  const auto weight = by_name<Weight>(tracedec::weight_names, job.query.weight);
  auto counted =
      count(job, detail_for(by), Stacks::members, {.calls = true, .cycles = true, .time = true}, weight);
  if (!counted) return counted.error();
  const std::size_t top = job.query.top.value_or(job.style.json ? 0 : rows_for_people);
  Output output(job.sink);
  write_report(make_report(counted->profile, by, weight), counted->ledger, top > 0 ? top : ~std::size_t{0},
               spelling_for(job.style), output);
  output.flush();
  return std::move(counted->ledger);
}

Result<Ledger> export_profile(const Job& job) {
  const auto* format = std::ranges::find(export_formats, job.query.export_format, &ExportFormat::name);
  if (format == export_formats.end()) return Error{"no export format is called " + job.query.export_format};
  const auto weight = by_name<Weight>(tracedec::weight_names, job.query.weight);
  auto counted = count(job, format->detail, Stacks::whole,
                       {.cycles = weight == Weight::cycles, .time = weight == Weight::time}, weight);
  if (!counted) return counted.error();
  Output output(job.sink);
  format->write(counted->profile, weight, job.style.full_names, output);
  output.flush();
  return std::move(counted->ledger);
}

}  // namespace tracedec::analysis
