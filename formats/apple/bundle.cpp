#include "formats/apple/bundle.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <ranges>

#include <fmt/format.h>

#include "formats/apple/bundle_samples.h"
#include "formats/apple/xctrace.h"

namespace tracedec::apple {
namespace {

namespace fs = std::filesystem;

/// Those that have tables, in order.
std::vector<BundleRun> runs_of(BundleFiles& files) {
  constexpr std::string_view prefix = "run";
  std::vector<BundleRun> runs;
  for (const std::string& name : files.list("corespace")) {
    if (!name.starts_with(prefix)) continue;
    BundleRun run{.folder = "corespace/" + name};
    std::from_chars(name.data() + prefix.size(), name.data() + name.size(), run.number);
    run.stores = stores_of(files, run.folder);
    if (!run.stores.empty()) runs.push_back(std::move(run));
  }
  std::ranges::sort(runs, {}, &BundleRun::number);
  return runs;
}

std::vector<TableChoice> choices_in(const BundleRun& run) {
  std::set<std::string> schemas;
  for (const Store& store : run.stores) schemas.insert(store.schema);
  return choices_among(schemas);
}

std::string advice(const std::string& folder, const BundleRun& run, const TableChoice& choice) {
  return fmt::format("on a Mac, run this and open the XML that it writes: {}",
                     export_command(folder, run.number, choice));
}

/// A message for each instrument of the run whose tables only xctrace can read.
std::vector<std::string> unread_tables(const std::string& folder, const BundleRun& run) {
  std::vector<std::string> messages;
  for (const TableChoice& choice : choices_in(run)) {
    if (choice.schemas.front().starts_with("time-")) continue;
    messages.push_back(fmt::format("only xctrace can read the {} data of run {}; {}", choice.instrument,
                                   run.number, advice(folder, run, choice)));
  }
  return messages;
}

Result<Recording> read_directly(const std::string& folder) {
  const auto files = std::make_shared<BundleFiles>(folder);
  const std::vector<BundleRun> runs = runs_of(*files);
  std::vector<std::string> unread;
  for (const BundleRun& run : std::views::reverse(runs)) {
    std::ranges::copy(unread_tables(folder, run), std::back_inserter(unread));
    auto recording = read_time_profile(files, run);
    if (files->failure()) return *files->failure();
    if (!recording)
      return Error{
          fmt::format("{}; {}", recording.error().message, advice(folder, run, choices_in(run).back()))};
    if (recording->samples == 0 && recording->losses.empty()) continue;
    recording->format = ".trace bundle";
    recording->facts.emplace_back("run", std::to_string(run.number));
    recording->companions.assign(files->opened().begin(), files->opened().end());
    if (runs.size() > 1) recording->warnings.push_back(note_on_runs(runs.size(), run.number));
    std::ranges::copy(unread, std::back_inserter(recording->warnings));
    return recording;
  }
  if (!unread.empty()) return Error{unread.front()};
  if (!runs.empty() && !choices_in(runs.back()).empty()) {
    return Error{fmt::format("the Time Profiler's tables have no samples; if Instruments shows some, then {}",
                             advice(folder, runs.back(), choices_in(runs.back()).front()))};
  }
  return Error{
      fmt::format("the bundle has no table of the Time Profiler, CPU Profiler, CPU Counters or Processor "
                  "Trace that can be found without xctrace; on a Mac, this lists its tables: {}",
                  export_command(folder, 0, {}))};
}

std::vector<std::string> all_files_in(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error); entry != fs::recursive_directory_iterator();
       entry.increment(error)) {
    if (entry->is_regular_file(error)) names.push_back(entry->path().lexically_relative(folder));
  }
  return names;
}

}  // namespace

bool is_bundle(const std::string& folder) {
  std::error_code ignored;
  return fs::is_directory(fs::path(folder) / "corespace", ignored) ||
         fs::is_regular_file(fs::path(folder) / "form.template", ignored);
}

Result<Recording> read_bundle_by(BundleAccess access, const std::string& folder, const Options& options) {
  if (access == BundleAccess::direct) return read_directly(folder);
  auto exported = read_through_xctrace(folder, options);
  if (exported) {
    exported->companions = all_files_in(folder);
    return exported;
  }
  const std::string& cause = exported.error().message;
  auto recording = read_directly(folder);
  if (!recording) return Error{fmt::format("{}, and {}", cause, recording.error().message)};
  recording->warnings.push_back(cause + ", so the bundle is read without it");
  return recording;
}

Result<Recording> read_bundle(const std::string& folder, const Options& options) {
#ifdef __APPLE__
  return read_bundle_by(BundleAccess::xctrace, folder, options);
#else
  return read_bundle_by(BundleAccess::direct, folder, options);
#endif
}

}  // namespace tracedec::apple
