// The export of line coverage.

#include <algorithm>
#include <filesystem>
#include <set>
#include <span>
#include <unordered_map>

#include <fmt/core.h>

#include "formats/profiles/lcov.h"
#include "formats/text/text.h"
#include "pipeline/exports/binaries.h"
#include "pipeline/exports/exports.h"
#include "pipeline/exports/hand_over.h"
#include "stages/line_coverage.h"

namespace tracedec::analysis {
namespace {

namespace fs = std::filesystem;

/// One spelling for each file, and one without `..`: genhtml names its pages after these paths.
std::string plain_path(const fs::path& path, bool exists) {
  std::error_code ignored;
  const fs::path plain = path.lexically_normal();
  if (!exists && !plain.native().starts_with("..")) return plain;
  const fs::path absolute = fs::absolute(plain, ignored).lexically_normal();
  // `..` after a link does not lead back.
  return !exists || fs::equivalent(absolute, path, ignored) ? absolute : fs::canonical(path, ignored);
}

/// The coverage that goes into one output.
class Tracefile {
 public:
  Tracefile(const Job& job, Sources& sources) : job_(job), sources_(sources) {}

  void add(const Binary& binary, const CountedBinaries& counted) {
    Program& program = *state_of(job_.session).program;
    const Outline outline = program.outline(binary.id);
    if (outline.stretches.empty()) return;
    const BranchCounts counts = counted.counts_of(binary.id);
    add_coverage({binary.id, binary.image->bytes, elf::only_isa(binary.layout.machine), outline, counts},
                 program, program, [this](std::string_view path) -> FileCoverage& { return file(path); });
    // genhtml drops a file that has functions but no lines.
    for (auto& [path, file] : coverage_) {
      if (!file.lines.empty()) continue;
      for (const auto& [function, calls] : file.calls) file.lines[function.first] += calls;
    }
  }

  bool is_empty() const { return coverage_.empty(); }

  bool write(const std::string& name) const {
    const auto path = write_output(job_, name, [&](Output& output) { write_lcov(coverage_, output); });
    if (!path) return false;
    if (!unreadable_.empty()) {
      job_.tell(
          fmt::format("genhtml will not find {} of {}, {} first; say where they are with "
                      "--source-map, or narrow the export with --binary",
                      text::grouped(unreadable_.size()), text::counted(coverage_.size(), "source file"),
                      *unreadable_.begin()));
    }
    tell_command(job_, *path,
                 fmt::format("genhtml {0} -o {0}.html{1}", shell_word(*path),
                             unreadable_.empty() ? "" : " --ignore-errors source"));
    return true;
  }

 private:
  FileCoverage& file(std::string_view recorded_path) {
    FileCoverage*& known = by_recorded_path_[recorded_path];
    if (known != nullptr) return *known;
    const SourceFile& source = sources_.file(recorded_path);
    const bool stays = !is_unpacked(job_, source.path);
    const std::string path =
        plain_path(stays ? std::string_view(source.path) : recorded_path, stays && !source.lines.empty());
    // A line end in a path is written as an escape, which genhtml does not know.
    std::error_code ignored;
    if (!fs::is_regular_file(text::printable(path), ignored)) unreadable_.insert(path);
    known = &coverage_[path];
    return *known;
  }

  const Job& job_;
  Sources& sources_;
  LineCoverage coverage_;
  std::unordered_map<std::string_view, FileCoverage*> by_recorded_path_;
  std::set<std::string> unreadable_;
};

/// The system's libraries often have line tables but no sources here, and genhtml stops at a missing source.
void drop_foreign_libraries(const Job& job, Sources& sources, std::vector<Binary>& binaries) {
  const auto is_foreign = [&](const Binary& binary) {
    if (!binary.image->path.starts_with("/lib") && !binary.image->path.starts_with("/usr/lib")) return false;
    std::set<std::string_view> files;
    for (const Outline::Stretch& stretch : state_of(job.session).program->outline(binary.id).stretches)
      files.insert(stretch.location->file);
    const auto found = std::ranges::count_if(
        files, [&](std::string_view file) { return !sources.file(file).lines.empty(); });
    return 2 * static_cast<std::size_t>(found) < files.size();
  };
  const auto foreign = std::ranges::stable_partition(binaries, std::not_fn(is_foreign));
  if (foreign.empty() || foreign.size() == binaries.size()) return;
  job.tell(fmt::format("leaving out {}{}, whose sources are not here; --binary chooses one",
                       foreign.front().image->path,
                       foreign.size() > 1 ? " and " + text::counted(foreign.size() - 1, "other") : ""));
  binaries.erase(foreign.begin(), foreign.end());
}

}  // namespace

Result<Ledger> export_lcov(const Job& job) {
  auto counted = count_binaries(job);
  if (!counted) return counted.error();
  std::vector<Binary>& binaries = counted->binaries;
  if (binaries.empty()) return std::move(counted->ledger);
  SourceStore sources = sources_for(job);
  if (!job.write_in_folder) drop_foreign_libraries(job, sources, binaries);
  const std::string busiest = binaries.front().image->path;
  const std::size_t others = binaries.size() - 1;
  // Branches are numbered in this order, which must be the same in all runs if their files are to be merged.
  std::ranges::sort(binaries, {}, &Binary::name);

  bool has_lines = false;
  const std::size_t per_file = job.write_in_folder ? 1 : binaries.size();
  for (std::size_t first = 0; first < binaries.size(); first += per_file) {
    Tracefile tracefile(job, sources);
    for (const Binary& binary : std::span(binaries).subspan(first, per_file)) tracefile.add(binary, *counted);
    if (tracefile.is_empty()) continue;
    has_lines = true;
    if (!tracefile.write(job.write_in_folder ? binaries[first].name + ".info" : "coverage.info")) break;
  }
  add_symbol_warnings(state_of(job.session), counted->ledger);
  if (has_lines) return std::move(counted->ledger);
  return refuse_empty(job, std::move(counted->ledger),
                      fmt::format("there is no line table for {}{}; build with -g, or name the folder of the "
                                  "debug files with --debug-dir",
                                  busiest, others > 0 ? " or any other binary that ran" : ""));
}

}  // namespace tracedec::analysis
