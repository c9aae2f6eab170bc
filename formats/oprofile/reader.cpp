#include "formats/oprofile/reader.h"

#include <algorithm>
#include <filesystem>
#include <sstream>

#include <fmt/core.h>

#include "core/files.h"
#include "formats/oprofile/histogram.h"
#include "formats/oprofile/log.h"
#include "formats/oprofile/number.h"
#include "formats/oprofile/sample_file.h"
#include "formats/oprofile/sample_path.h"
#include "formats/text/saved_text.h"
#include "formats/text/text.h"

namespace tracedec::oprofile {
namespace {

namespace fs = std::filesystem;
using Code = SamplePath::Code;
using Basis = RecordedPlace::Basis;

/// Of a longer one, the end is read, where the latest runs are.
constexpr std::uint64_t largest_log = 16 << 20;

/// The folder of one run, relative to the one that was named.
std::optional<fs::path> run_in(const fs::path& folder) {
  std::error_code ignored;
  for (const char* run : {".", "current", "samples/current", "oprofile_data/samples/current"}) {
    if (fs::is_directory(folder / run / "{root}", ignored) ||
        fs::is_directory(folder / run / "{kern}", ignored) ||
        fs::is_regular_file((folder / run).parent_path() / "operf.log", ignored))
      return fs::is_directory(folder / run, ignored) ? std::optional<fs::path>(run) : std::nullopt;
  }
  return std::nullopt;
}

class Reader {
 public:
  Reader(fs::path folder, fs::path run) : folder_(std::move(folder)), run_(std::move(run)) {}

  Recording read() && {
    read_abi();
    for (const std::string& name : file_names()) read_file(name);
    for (const auto& [path, file] : files_) note_lowest_keys(path, file);
    for (const auto& [path, file] : files_) add(path, file);
    std::move(histogram_).move_to(recording_);
    std::error_code ignored;
    const bool is_previous = fs::canonical(folder_ / run_, ignored).filename() == "previous";
    add_log(lines_of(run_ / "../operf.log"), is_previous ? 1 : 0, recording_);
    if (fs::is_directory(folder_ / run_ / "stats/throttled", ignored))
      recording_.warnings.emplace_back(
          "the kernel throttled the sampling, so there are too few samples; raise the event's count");
    return std::move(recording_);
  }

 private:
  /// None unless it is a regular file.
  std::shared_ptr<File> open(const fs::path& relative) {
    const auto file = open_regular_file(folder_ / relative);
    const std::string name = relative.lexically_normal();
    if (file && !name.starts_with("..")) recording_.companions.push_back(name);
    return file ? *file : nullptr;
  }

  std::vector<std::string> lines_of(const fs::path& relative) {
    const auto file = open(relative);
    std::vector<std::uint8_t> bytes(file ? std::min(file->size(), largest_log) : 0);
    if (file) bytes.resize(file->read(file->size() - bytes.size(), bytes));
    std::istringstream whole(text::saved_text(bytes));
    std::vector<std::string> lines;
    for (std::string line; std::getline(whole >> std::ws, line);)
      lines.push_back(line.erase(line.find_last_not_of(" \t") + 1));
    return lines;
  }

  void read_abi() {
    for (const std::string_view line : lines_of(run_ / "../../abi")) {
      const std::string_view name = line.substr(0, line.find(' '));
      if (const auto value = number_in(line.substr(name.size()))) abi_.emplace(name, *value);
    }
  }

  std::vector<std::string> file_names() const {
    std::vector<std::string> names;
    std::error_code error;
    const fs::path run = folder_ / run_;
    for (fs::recursive_directory_iterator entry(run, fs::directory_options::skip_permission_denied, error),
         end;
         entry != end; entry.increment(error)) {
      std::error_code ignored;
      if (entry->is_regular_file(ignored)) names.push_back(entry->path().lexically_relative(run));
    }
    std::ranges::sort(names);
    return names;
  }

  void lose(GapCause cause, std::uint64_t offset, const std::string& name, const std::string& why) {
    const std::string detail = fmt::format("{}: {}", (run_ / name).lexically_normal().native(), why);
    recording_.losses.push_back({.cause = cause, .input_offset = offset, .detail = detail});
    recording_.warnings.push_back(detail);
  }

  void read_file(const std::string& name) {
    auto path = parse_sample_path(name);
    if (!path) return;
    const auto file = open(run_ / name);
    auto samples = file ? read_sample_file(*file, abi_) : Error{"it cannot be opened; check its permissions"};
    if (!samples) return lose(GapCause::file_damaged, 0, name, "left out, as " + samples.error().message);
    if (samples->cut_at)
      lose(GapCause::file_truncated, *samples->cut_at, name, "it ends early; copy it again");
    files_.emplace_back(std::move(*path), std::move(*samples));
  }

  void note_lowest_keys(const SamplePath& path, const SampleFile& file) {
    if (path.callee || file.counts.empty()) return;
    RecordedImage& image = images_.try_emplace(path.image.name, RecordedImage{path.image.name}).first->second;
    image.lowest_offset = std::min(image.lowest_offset, file.counts.begin()->first);
    if (file.image_modified != 0) image.modified = file.image_modified;
  }

  const RecordedPlace& place_at(const Code& code, bool is_kernel, std::uint64_t key) {
    RecordedPlace place{.position = key, .ip = key};
    if (code.kind == Code::Kind::kernel || code.kind == Code::Kind::unplaced_kernel) {
      add_kernel(recording_.sideband);
      place.basis = code.kind == Code::Kind::kernel ? Basis::text : Basis::link;
      return recording_.places->add(place);
    }
    place.image =
        &recording_.places->add(images_.try_emplace(code.name, RecordedImage{code.name}).first->second);
    place.basis = is_kernel || code.kind == Code::Kind::module ? Basis::text : Basis::file;
    place.ip += code.start;
    return recording_.places->add(place);
  }

  /// An arc has 32 bits for each end, and a 64-bit kernel lies at the top.
  std::uint64_t widened(const Code& code, std::uint64_t half) const {
    const auto header = abi_.find("offsetof_header_cpu_speed");
    const bool is_wide = header == abi_.end() || header->second % 8 == 0;
    return code.kind == Code::Kind::unplaced_kernel && is_wide ? half | ~std::uint64_t{0} << 32 : half;
  }

  void add(const SamplePath& path, const SampleFile& file) {
    const Histogram::Key key{histogram_.event(path.event, path.unit_mask, path.period), path.pid, path.tid,
                             path.cpu, recording_.places->keep(file_name(path.program.name))};
    for (const auto& [offset, count] : file.counts) {
      if (!path.callee) {
        histogram_.add(key, place_at(path.image, file.is_kernel, offset), count);
        continue;
      }
      const std::uint64_t after_call = widened(path.image, offset >> 32);
      histogram_.add_arc(
          key, place_at(path.image, file.is_kernel, after_call - (after_call > 0 ? 1 : 0)),
          place_at(*path.callee, file.callee_is_kernel, widened(*path.callee, offset & UINT32_MAX)), count);
    }
  }

  fs::path folder_;
  fs::path run_;
  Recording recording_{.format = "OProfile session"};
  Abi abi_;
  std::vector<std::pair<SamplePath, SampleFile>> files_;
  std::map<std::string, RecordedImage> images_;
  Histogram histogram_;
};

}  // namespace

bool holds_samples(const std::string& folder) { return run_in(folder).has_value(); }

Result<Recording> read_folder(const std::string& folder, const Options& /*options*/) {
  Recording recording = Reader(folder, run_in(folder).value_or(".")).read();
  if (recording.samples > 0) return recording;
  if (!recording.warnings.empty())
    return Error{"holds no samples that can be read: " + recording.warnings.front()};
  return Error{
      "holds no samples; run the program for longer, or lower the event's count: operf -e EVENT:COUNT"};
}

}  // namespace tracedec::oprofile
