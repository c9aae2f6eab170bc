#include "doctor/recording.h"

#include <algorithm>

#include <fmt/format.h>

#include "core/files.h"
#include "doctor/wording.h"

namespace tracedec::doctor {
namespace {

using Recorder = RecordingFacts::Recorder;

constexpr std::size_t most_examples = 4;

bool has_any(std::string_view text, const Texts& parts) {
  return std::ranges::any_of(parts,
                             [&](std::string_view part) { return text.find(part) != std::string::npos; });
}

std::optional<Sign> has_records(const RecordingFacts& facts, const std::string& kind) {
  const auto found = facts.records.find(kind);
  if (found == facts.records.end()) return std::nullopt;
  return Sign{{"it has " + counted(found->second, kind + " record")}};
}

std::uint64_t gap_count(const Ledger& ledger, GapCause cause) {
  const auto found = ledger.gap_counts.find(cause);
  return found != ledger.gap_counts.end() ? found->second : 0;
}

void add_gaps(const Ledger& ledger, GapCause cause, std::vector<std::string>& evidence) {
  const std::uint64_t count = gap_count(ledger, cause);
  if (count == 0) return;
  std::string& line = evidence.emplace_back(counted(count, fmt::format("{} gap", name(cause))));
  const auto first = std::ranges::find(ledger.gaps, cause, &Gap::cause);
  if (first == ledger.gaps.end()) return;
  if (first->offset != 0)
    line += fmt::format(", {}at offset {}", count > 1 ? "the first " : "", first->offset);
  if (!first->detail.empty()) line += ": " + first->detail;
}

std::optional<Sign> sign_in(const RecordingFacts& facts, const RecordingSigns& signs) {
  Sign sign = (signs.check != nullptr ? signs.check(facts) : std::nullopt).value_or(Sign{});
  if (signs.gaps) add_gaps(facts.ledger, *signs.gaps, sign.evidence);
  if (has_any(facts.refusal, signs.remarks)) sign.evidence.push_back(facts.refusal);
  for (const std::string& warning : facts.ledger.warnings) {
    if (has_any(warning, signs.remarks) && sign.evidence.size() <= most_examples)
      sign.evidence.push_back(warning);
  }
  return sign.evidence.empty() ? std::nullopt : std::optional(sign);
}

bool is_kernel(const MissingImage& image) {
  return image.path.starts_with("[kernel") || has_any(image.path, {"vmlinux", "/proc/kallsyms", ".ko."}) ||
         image.path.ends_with(".ko");
}

std::optional<Sign> absent_kernel(const Ledger& ledger) {
  std::vector<std::string> names;
  for (const MissingImage& image : ledger.missing_images) {
    if (is_kernel(image)) names.emplace_back(file_name(image.path));
  }
  return sign_if(!names.empty(), "the kernel ran, and nothing was found for " + listed(names));
}

Sign absent_images(const Ledger& ledger, GapCause cause) {
  Sign sign;
  std::size_t count = 0;
  for (const MissingImage& image : ledger.missing_images) {
    if (image.cause != cause || is_kernel(image) || ++count > most_examples) continue;
    sign.evidence.push_back(
        fmt::format("{} {}{}", cause == GapCause::wrong_image ? "only another build of" : "no file for",
                    image.path, image.build_id.empty() ? "" : ", build id " + image.build_id));
  }
  if (count > most_examples) sign.evidence.push_back("and " + counted(count - most_examples, "more image"));
  // Gaps in the kernel alone have a rule of their own.
  const auto is_kernels = [&](const MissingImage& image) { return image.cause == cause && is_kernel(image); };
  if (count > 0 || std::ranges::none_of(ledger.missing_images, is_kernels))
    add_gaps(ledger, cause, sign.evidence);
  return sign;
}

std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  while (!line.empty()) {
    words.push_back(line.substr(0, line.find(' ')));
    line.remove_prefix(std::min(line.size(), words.back().size() + 1));
  }
  return words;
}

/// The size of the trace buffer, if the recorded command gave one.
std::optional<std::uint64_t> recorded_buffer(std::string_view command_line) {
  const std::vector<std::string_view> words = words_of(command_line);
  for (std::size_t i = 0; i < words.size() && words[i] != "--"; ++i) {
    const std::string_view next = i + 1 < words.size() ? words[i + 1] : "";
    if (words[i] == "--aux-buffer-size") return parse_buffer_size(next);
    if (!words[i].starts_with("-m") && !words[i].starts_with("--mmap-pages")) continue;
    const std::string_view sizes = words[i] == "-m" || words[i] == "--mmap-pages" ? next : words[i];
    const std::size_t comma = sizes.find(',');
    if (comma != std::string_view::npos) return parse_buffer_size(sizes.substr(comma + 1));
  }
  return std::nullopt;
}

Values setting_of(const RecordingFacts& facts) {
  Values values = facts.is_arm ? arm_setting() : Values();
  values["input"] = facts.name == "standard input" ? "-" : facts.name;
  if (facts.recorder == Recorder::perf && facts.trace_event.find('/') != std::string::npos)
    values["event"] = facts.trace_event;
  if (facts.recorder == Recorder::simpleperf) values["simpleperf"];
  if (facts.recorder == Recorder::other && facts.has_trace) values["bare"];
  const std::vector<std::string_view> words = words_of(facts.command_line);
  if (words.size() > 1 && words[words.size() - 2] == "--") values["program"] = words.back();
  return values;
}

std::string contents_of(const Ledger& ledger) {
  std::vector<std::string> parts;
  if (ledger.instructions > 0) parts.push_back(counted(ledger.instructions, "instruction"));
  if (ledger.instructions == 0 && ledger.calls > 0) parts.push_back(counted(ledger.calls, "call"));
  if (parts.empty() && ledger.bytes.total > 0)
    parts.push_back(counted(ledger.bytes.total, "byte") + " of trace");
  if (ledger.samples > 0) parts.push_back(counted(ledger.samples, "sample"));
  return fmt::format("{}", fmt::join(parts, " and "));
}

}  // namespace

namespace checks {

std::optional<Sign> no_bytes(const RecordingFacts& facts) {
  return sign_if(facts.has_no_bytes, facts.name + " holds 0 bytes");
}

std::optional<Sign> no_trace(const RecordingFacts& facts) {
  const Ledger& ledger = facts.ledger;
  const bool was_asked_for = !facts.trace_event.empty() || ledger.aux_records > 0 || facts.has_trace;
  if (!was_asked_for || (facts.has_trace && facts.has_events)) return std::nullopt;
  Sign sign{{facts.has_trace
                 ? counted(ledger.bytes.total, "byte") + " of trace, with no sync point to start from"
                 : "trace was asked for, and the recording has none"}};
  if (!facts.has_trace && ledger.aux_records > 0)
    sign.evidence.push_back(
        fmt::format("the kernel announced some, in {}", counted(ledger.aux_records, "AUX record")));
  if (facts.is_snapshot) sign.evidence.emplace_back("it was recorded in snapshot mode");
  if (facts.has_address_filter) sign.evidence.emplace_back("it was recorded with an address filter");
  if (facts.is_snapshot) sign.values["snapshot"];
  return sign;
}

std::optional<Sign> no_samples(const RecordingFacts& facts) {
  if (facts.has_events || !facts.refusal.empty()) return std::nullopt;
  Sign sign{{"it holds no samples, calls or trace"}};
  if (!facts.command_line.empty()) sign.evidence.push_back("it was recorded by: " + facts.command_line);
  if (facts.recorder == Recorder::oprofile) sign.values["oprofile"];
  if (facts.recorder == Recorder::instruments) sign.values["instruments"];
  return sign;
}

std::optional<Sign> lost_trace(const RecordingFacts& facts) {
  // How long perf may be kept from draining a buffer, as by a busy disk.
  constexpr double stall_seconds = 0.25;
  constexpr std::uint64_t least_buffer = 4 << 20;
  const Ledger& ledger = facts.ledger;
  if (ledger.aux_lost == 0) return std::nullopt;
  Sign sign{{fmt::format("{} of {} ended in a loss", fmt::group_digits(ledger.aux_lost),
                         counted(ledger.aux_records, "AUX record"))}};
  std::uint64_t wanted = least_buffer;
  if (facts.traced_ns > 0) {
    const double rate = static_cast<double>(ledger.bytes.total) * 1e9 / static_cast<double>(facts.traced_ns);
    wanted =
        std::max(wanted, static_cast<std::uint64_t>(std::min<double>(rate * stall_seconds, largest_buffer)));
    sign.evidence.push_back(
        fmt::format("trace came at {:.1f} MiB/s for each buffer; a quarter second of it fits in {}",
                    rate / (1 << 20), size_argument(buffer_to_hold(wanted))));
  } else {
    wanted = std::max(usual_buffer, facts.longest_lossy_run * 4);
    sign.evidence.push_back(
        fmt::format("the trace has no time to give a data rate; at most {} came before a loss",
                    counted(facts.longest_lossy_run, "byte")));
  }
  if (const auto size = recorded_buffer(facts.command_line)) {
    wanted = std::max(wanted, std::min(*size, largest_buffer) * 4);
    sign.evidence.push_back(
        fmt::format("the recorded command asked for a buffer of {}", size_argument(*size)));
    if (*size >= largest_buffer) sign.values["no_larger"];
  } else if (facts.recorder == Recorder::perf && !facts.command_line.empty()) {
    sign.evidence.emplace_back(
        "the recorded command left the buffer at perf's default: 128K, or 4M with privileges");
  }
  sign.values["buffer"] = size_argument(buffer_to_hold(wanted));
  return sign;
}

std::optional<Sign> lost_samples(const RecordingFacts& facts) { return has_records(facts, "LOST_SAMPLES"); }

std::optional<Sign> throttled(const RecordingFacts& facts) { return has_records(facts, "THROTTLE"); }

std::optional<Sign> no_mac_images(const RecordingFacts& facts) {
  return facts.recorder == Recorder::instruments ? missing_images(facts) : std::nullopt;
}

std::optional<Sign> no_cycles(const RecordingFacts& facts) {
  return sign_if(facts.lacks_cycles && facts.ledger.instructions > 0, "the trace has no cycle packets");
}

std::optional<Sign> no_kernel_code(const RecordingFacts& facts) {
  return facts.has_trace ? absent_kernel(facts.ledger) : std::nullopt;
}

std::optional<Sign> no_kernel_names(const RecordingFacts& facts) {
  return facts.has_trace ? std::nullopt : absent_kernel(facts.ledger);
}

std::optional<Sign> missing_images(const RecordingFacts& facts) {
  return absent_images(facts.ledger, GapCause::missing_image);
}

std::optional<Sign> wrong_images(const RecordingFacts& facts) {
  return absent_images(facts.ledger, GapCause::wrong_image);
}

std::optional<Sign> no_lines(const RecordingFacts& facts) {
  return sign_if(!facts.images_without_lines.empty(),
                 "none was found for " + listed(facts.images_without_lines));
}

std::optional<Sign> discarded_events(const RecordingFacts& facts) {
  return sign_if(facts.ledger.discarded_events > 0,
                 counted(facts.ledger.discarded_events, "event") + " discarded");
}

std::optional<Sign> lost_oprofile_samples(const RecordingFacts& facts) {
  const Ledger& ledger = facts.ledger;
  if (facts.recorder != Recorder::oprofile || ledger.discarded_events == 0) return std::nullopt;
  const auto lost = static_cast<double>(ledger.discarded_events);
  Sign sign{{fmt::format("{} lost, {:.2g}% of all", counted(ledger.discarded_events, "sample"),
                         100 * lost / (lost + static_cast<double>(ledger.samples)))}};
  for (const Gap& gap : ledger.gaps) {
    if (gap.cause == GapCause::events_discarded && sign.evidence.size() <= most_examples)
      sign.evidence.push_back(gap.detail);
  }
  return sign;
}

std::optional<Sign> other_warnings(const RecordingFacts& facts) {
  Sign sign;
  std::size_t count = 0;
  for (const std::string& warning : facts.ledger.warnings) {
    const auto explains = [&](const Rule& rule) { return has_any(warning, rule.recording.remarks); };
    if (std::ranges::none_of(rules(), explains) && ++count <= 2 * most_examples)
      sign.evidence.push_back(warning);
  }
  if (count > 2 * most_examples)
    sign.evidence.push_back("and " + counted(count - 2 * most_examples, "more warning"));
  return sign;
}

}  // namespace checks

std::optional<Diagnosis> diagnose_recording(const RecordingFacts& facts) {
  Diagnosis diagnosis{.source = "recording"};
  diagnosis.findings =
      apply_rules([&](const Rule& rule) { return sign_in(facts, rule.recording); }, setting_of(facts));
  if (!facts.refusal.empty() && diagnosis.findings.empty()) return std::nullopt;
  const std::string contents = contents_of(facts.ledger);
  const bool is_healthy = std::ranges::count(diagnosis.findings, Severity::problem, &Finding::severity) == 0;
  diagnosis.summary = facts.name + (is_healthy ? " is healthy." : ": " + tally(diagnosis.findings) + '.');
  if (!contents.empty()) diagnosis.summary += fmt::format(" It gives {}.", contents);
  return diagnosis;
}

}  // namespace tracedec::doctor
