#include "pipeline/diagnosis.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include <fmt/core.h>

#include "core/by_id.h"
#include "core/files.h"
#include "doctor/log.h"
#include "doctor/machine.h"
#include "doctor/recording.h"
#include "doctor/writers.h"
#include "formats/text/text.h"
#include "pipeline/metering.h"
#include "pipeline/runs.h"

namespace tracedec {
namespace {

using doctor::RecordingFacts;
using Recorder = RecordingFacts::Recorder;

/// Notes which images ran and, if asked, for how long trace was being kept.
class Probe final : public Stage {
 public:
  explicit Probe(bool is_timing) : is_timing_(is_timing) {}

  bool needs_time() const override { return is_timing_; }

  bool consume(const Batch& batch) override {
    for (const BlockId id : batch.blocks) {
      if (std::exchange(seen_[id], 1) == 0) images.insert(batch.block(id).image);
    }
    if (is_timing_) add_time(batch);
    return true;
  }

  std::set<ImageId> images;
  std::uint64_t traced_ns = 0;

 private:
  void add_time(const Batch& batch) {
    // Trace has a timestamp far more often than this, unless nothing runs.
    constexpr std::uint64_t longest_step_ns = 10'000'000;
    std::optional<std::uint64_t>& last =
        last_ns_[batch.cpu.value_or(-1 - static_cast<std::int64_t>(batch.thread))];
    for (const Event& event : batch.events) {
      if (event.kind == EventKind::gap && batch.gaps[event.value].cause == GapCause::aux_lost) last.reset();
      if (event.kind != EventKind::time) continue;
      if (last && event.value - *last <= longest_step_ns) traced_ns += event.value - *last;
      last = event.value;
    }
  }

  bool is_timing_;
  ById<std::uint8_t> seen_;
  std::map<std::int64_t, std::optional<std::uint64_t>> last_ns_;  // For each buffer.
};

/// True for a folder too, if all its files are empty.
bool has_no_bytes(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (!fs::is_directory(path, error)) return fs::file_size(path, error) == 0;
  fs::recursive_directory_iterator entry(path, error);
  for (; !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    if (!entry->is_directory(error) && entry->file_size(error) != 0) return false;
  }
  return !error;
}

std::string fact(const Recording& recording, std::string_view key) {
  for (const auto& [name, value] : recording.facts) {
    if (name == key) return text::printable(value);
  }
  return {};
}

Recorder recorder_of(const Recording& recording) {
  const std::string& format = recording.format;
  if (format == "perf.data")
    return fact(recording, "simpleperf_version").empty() ? Recorder::perf : Recorder::simpleperf;
  if (format == "LTTng") return Recorder::lttng;
  if (format.starts_with("OProfile") || format.starts_with("opreport")) return Recorder::oprofile;
  return fact(recording, "schema").empty() ? Recorder::other : Recorder::instruments;
}

void add_setup(const SessionState& state, RecordingFacts& facts) {
  const Recording& recording = state.recording;
  facts.recorder = recorder_of(recording);
  facts.records = recording.records;
  facts.command_line = fact(recording, "command_line");
  for (const std::string& event : recording.events) {
    const bool is_etm = event.starts_with("cs_etm") || event.starts_with("cs-etm");
    if (is_etm || event.starts_with("intel_pt")) facts.trace_event = text::printable(event);
    facts.is_arm = facts.is_arm || is_etm;
  }
  facts.is_snapshot =
      fact(recording, "trace_mode") == "snapshot" || facts.command_line.find(" -S") != std::string::npos;
  facts.has_address_filter = facts.command_line.find(" --filter") != std::string::npos;
  bool counts_cycles = false;
  for (const TraceStream& stream : recording.streams) {
    if (stream.size() == 0) continue;
    facts.has_trace = true;
    facts.is_arm = facts.is_arm || stream.protocol != "pt";
    facts.has_address_filter = facts.has_address_filter || !stream.filters.empty();
    counts_cycles = counts_cycles || cycle_source_of(state, stream) == CycleSource::counted;
    for (const TraceRun& run : stream.runs) {
      if (!run.losses_after.empty()) facts.longest_lossy_run = std::max(facts.longest_lossy_run, run.size());
    }
  }
  facts.lacks_cycles = facts.has_trace && !counts_cycles;
}

/// Samples and calls show what they lack only when they are named, as for a report.
Ledger ledger_of_report(Session& session, const std::string& name) {
  const analysis::Query query;
  const analysis::Job job{
      session, query, {}, [](std::string_view) { return true; }, [](std::string_view) {}, [](const Error&) {},
      name};
  auto ledger = analysis::report(job);
  return ledger ? std::move(*ledger) : session.run();
}

/// The images that perf's samples fell in. A report goes on without those that are absent, and its ledger
/// does not list them, so they are added here.
std::set<ImageId> sampled_images(const SessionState& state, Ledger& ledger) {
  Program& program = *state.program;
  std::set<ImageId> images;
  std::set<ImageId> named;
  state.recording.sample_source.for_each([&](const RecordedSample& sample) {
    if (sample.stack.empty()) return;
    const auto mapping = program.space(sample.pid, sample.moment).find(sample.ip());
    if (!mapping || named.contains(mapping->image)) return;
    const ImageId id = mapping->image;
    images.insert(id);
    if (!program.whole_image(id).bytes.empty() ||
        program.function_at(id, mapping->offset_of(sample.ip())).coverage == Coverage::named)
      named.insert(id);
  });

  std::map<std::string_view, const Image*> missing;
  for (const ImageId id : images) {
    const Image& image = program.whole_image(id);
    const bool is_file = image.path.starts_with('/') && !image.path.starts_with("//");
    if (!named.contains(id) && (is_file || image.path.starts_with(kernel_image)))
      missing.emplace(image.path, &image);
  }
  for (const MissingImage& listed : ledger.missing_images) missing.erase(listed.path);
  for (const auto& [path, image] : missing)
    ledger.missing_images.push_back({image->path, image->build_id, image->cause_if_absent});
  return images;
}

std::vector<std::string> without_lines(Program& program, const std::set<ImageId>& images) {
  std::set<std::string> names;
  for (const ImageId id : images) {
    const Image& image = program.whole_image(id);
    // Nobody has debug information for memory dumps, generated code or the vDSO.
    const bool is_elf =
        image.bytes.size() > 4 && std::ranges::equal(image.bytes.first(4), std::string_view("\177ELF"));
    if (is_elf && !image.path.starts_with('[') && program.build_traits(id).dwarf_version == 0)
      names.insert(text::printable(file_name(image.path)));
  }
  return {names.begin(), names.end()};
}

void make_printable(Ledger& ledger) {
  for (std::string& warning : ledger.warnings) warning = text::printable(warning);
  for (Gap& gap : ledger.gaps) gap.detail = text::printable(gap.detail);
  for (MissingImage& image : ledger.missing_images) {
    image.path = text::printable(image.path);
    image.build_id = text::printable(image.build_id);
  }
}

void examine(Session& session, RecordingFacts& facts) {
  SessionState& state = state_of(session);
  add_setup(state, facts);
  facts.has_events = writers::has_events(session);
  if (facts.has_trace) {
    Probe probe(state.recording.aux_lost > 0);
    facts.ledger = analysis::run(session, probe, false);
    facts.traced_ns = probe.traced_ns;
    facts.images_without_lines = without_lines(*state.program, probe.images);
  } else {
    facts.ledger = ledger_of_report(session, facts.name);
    const std::vector<ImageId> all = state.program->images();
    const bool has_addresses =
        !state.recording.sideband.mappings.empty() && state.recording.sample_source.for_each;
    const auto images =
        has_addresses ? sampled_images(state, facts.ledger) : std::set(all.begin(), all.end());
    facts.images_without_lines = without_lines(*state.program, images);
  }
  analysis::add_symbol_warnings(state, facts.ledger);
  make_printable(facts.ledger);
}

}  // namespace

Result<doctor::Diagnosis> diagnose_recording(const std::string& path, Options options) {
  RecordingFacts facts{.name = path == "-" ? "standard input" : text::printable(path)};
  auto session = Session::open(path, std::move(options));
  if (session && has_counts(state_of(*session)))
    return Error{facts.name +
                 ": holds counts; name the recording, or see what was lost with tracedec report"};
  if (session) {
    examine(*session, facts);
  } else {
    facts.has_no_bytes = path != "-" && has_no_bytes(path);
    facts.refusal = text::printable(session.error().message);
  }
  auto diagnosis = doctor::diagnose_recording(facts);
  if (!diagnosis) return session.error();
  return std::move(*diagnosis);
}

Result<doctor::Diagnosis> diagnose_log(const std::string& path) {
  const std::string name = path == "-" ? "standard input" : path;
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored))
    return Error{fmt::format("{}: is a folder; --log takes a file with what a tool printed", name)};
  const auto file = open_file(path);
  if (!file) return file.error();
  if ((*file)->size() > doctor::largest_log) {
    return Error{
        fmt::format("{}: a log may have {} MiB at most; pipe in the part with the errors, as with tail", name,
                    doctor::largest_log >> 20)};
  }
  std::vector<std::uint8_t> bytes((*file)->size());
  bytes.resize((*file)->read(0, bytes));
  return doctor::diagnose_log(bytes, text::printable(name));
}

Result<doctor::Diagnosis> diagnose_machine(const std::string& root) {
  const doctor::MachineFacts facts = doctor::read_machine(root);
  if (!facts.has_proc) {
    return Error{
        fmt::format("{}: has no proc/sys/kernel; mount procfs, or give --root a copy of a Linux "
                    "machine's /proc and /sys",
                    root)};
  }
  return doctor::diagnose_machine(facts,
                                  root == "/" ? "This machine" : "The machine in " + text::printable(root));
}

std::string written(std::span<const doctor::Diagnosis> diagnoses, const writers::Style& style) {
  return style.json ? doctor::as_json(diagnoses) : doctor::as_text(diagnoses, style.color);
}

}  // namespace tracedec
