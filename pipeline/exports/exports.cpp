#include "pipeline/exports/exports.h"

#include <algorithm>

#include <fmt/format.h>

#include "core/selection.h"

namespace tracedec::analysis {
namespace {

struct ExportFormat {
  std::string_view name;
  Run run;
  std::string_view options;  // Those of `optional_options` that it uses.
  bool takes_counts = false;
  bool is_binary = false;
};

constexpr auto export_formats = std::to_array<ExportFormat>({
    {"folded", export_folded, "--weight --depth"},
    {"pprof", export_pprof, "--weight --depth", true, true},
    {"callgrind", export_callgrind, "--weight --depth", true},

    {"perfetto", export_perfetto, "--depth --min-duration", false, true},
    {"speedscope", export_speedscope, "--weight --depth --min-duration"},
    {"perf-data", export_perf_data, "--depth --period", false, true},

    {"lcov", export_lcov, "--binary", true},
    {"llvm-profgen", export_llvm_profgen, "--binary", true},
    {"bolt", export_bolt, "--binary", true},
    {"autofdo", export_autofdo, "--binary", true},
    {"counts", export_counts, "", true, true},
});

/// Null if there is none.
const ExportFormat* format_called(std::string_view name) {
  const auto* format = std::ranges::find(export_formats, name, &ExportFormat::name);
  return format != export_formats.end() ? format : nullptr;
}

/// Each with whether it was given.
auto optional_options(const Query& query) {
  return std::to_array<std::pair<std::string_view, bool>>({{"--weight", !query.weight.empty()},
                                                           {"--depth", query.depth.has_value()},
                                                           {"--min-duration", query.min_duration_ns > 0},
                                                           {"--period", query.period.has_value()},
                                                           {"--binary", !query.binary.empty()}});
}

std::string why_nothing_ran(const Job& job, const Ledger& ledger) {
  if (!ledger.missing_images.empty() && ledger.bytes.total > 0) {
    return fmt::format("the code that ran is missing, {} first; name its folder with --symfs",
                       ledger.missing_images.front().path);
  }
  if (is_partial(state_of(job.session).options.selection))
    return "the selection leaves nothing; tracedec report --by thread shows what there is";
  if (ledger.bytes.total == 0) return "it has no call or sample; tracedec info shows what it has";
  return "no instruction could be decoded; tracedec decode lists the gaps";
}

Result<Ledger> export_custom(const Job& job, const CustomWriter& writer) {
  SessionState& state = state_of(job.session);
  if (has_counts(state)) return lacks_order(writer.name);
  if (has_recorded_calls(state)) return lacks_flow(writer.name, "callgrind and pprof take calls");
  const std::unique_ptr<Stage> stage = writer.make(job.sink);
  FrameFilter filter = filter_for(job.query, false);
  if (!filter.is_active()) return run(job.session, *stage, false);
  // On the session's thread, as any stage of a user's is promised.
  const unsigned threads = std::exchange(state.options.threads, 1);
  Ledger ledger = run_filtered(job, filter, *stage, false);
  state.options.threads = threads;
  return ledger;
}

}  // namespace

std::vector<std::string> export_names() {
  std::vector<std::string> names;
  names.reserve(export_formats.size());
  for (const ExportFormat& format : export_formats) names.emplace_back(format.name);
  return names;
}

bool is_binary_export(std::string_view name) {
  const auto* format = format_called(name);
  return format != nullptr && format->is_binary;
}

bool writes_by_binary(std::string_view name) {
  const auto* format = format_called(name);
  return format != nullptr && format->options == "--binary";
}

Result<Ledger> export_profile(const Job& job) {
  const SessionState& state = state_of(job.session);
  const std::string& name = job.query.export_format;
  std::vector<std::string> names = export_names();
  for (const CustomWriter& writer : state.options.extensions.writers) {
    if (names.emplace_back(writer.name) == name) return export_custom(job, writer);
  }
  const auto* format = format_called(name);
  if (format == nullptr)
    return Error{fmt::format("no export format is called {}; use one of: {}", name, fmt::join(names, ", "))};
  if (has_counts(state) && !format->takes_counts) return lacks_order(name);
  if (has_counts(state) && (!job.query.within.empty() || job.query.depth))
    return lacks_order(job.query.depth ? "--depth" : "--within");
  for (const auto& [option, is_given] : optional_options(job.query)) {
    if (is_given && format->options.find(option) == std::string_view::npos)
      job.tell(fmt::format("{} does not use {}", format->name, option));
  }
  return format->run(job);
}

Ledger refuse_empty(const Job& job, Ledger ledger, std::string_view cause) {
  std::string reason(cause);
  if (reason.empty() && !job.query.within.empty())
    reason =
        fmt::format("nothing ran within {}; tracedec report --by inline lists what did", job.query.within);
  if (reason.empty() || (ledger.instructions == 0 && ledger.samples == 0 && ledger.calls == 0))
    reason = why_nothing_ran(job, ledger);
  job.refuse({"nothing to export: " + reason});
  return ledger;
}

}  // namespace tracedec::analysis
