#include "formats/documents/readable.h"

#include <algorithm>

#include <fmt/format.h>

#include "core/names.h"
#include "formats/text/text.h"

namespace tracedec::readable {
namespace {

using text::counted;
using text::grouped;
using text::printable;

/// Longer lists are for the JSON forms.
constexpr std::size_t list_limit = 20;

std::string totals(const Ledger& ledger) {
  const ByteCounts& bytes = ledger.bytes;
  if (bytes.total == 0 && ledger.calls > 0) {
    return counted(ledger.calls, "call") +
           (ledger.instructions > 0 ? ", " + counted(ledger.instructions, "instruction") : "") +
           (ledger.gap_counts.empty() ? "; no gaps" : "");
  }
  if (bytes.total == 0) return fmt::format("no trace; {}", counted(ledger.samples, "sample"));
  std::string line = fmt::format("{} from {} of trace", counted(ledger.instructions, "instruction"),
                                 text::byte_size(bytes.total));
  if (bytes.skipped > 0) line += fmt::format(", {} skipped", text::byte_size(bytes.skipped));
  if (bytes.unselected > 0)
    line +=
        fmt::format(", {} not {}", text::byte_size(bytes.unselected), ledger.complete ? "selected" : "read");
  return line + (ledger.gap_counts.empty() ? "; no gaps" : "");
}

std::string missing(const MissingImage& image) {
  const std::string name =
      image.build_id.empty() ? image.path : fmt::format("{} (build id {})", image.path, image.build_id);
  const std::string_view problem = image.cause == GapCause::wrong_image ? "wrong" : "missing";
  if (image.searched.empty()) return fmt::format("{} image {}: no file holds this code", problem, name);
  return fmt::format("{} image {}; searched {}", problem, name, fmt::join(image.searched, ", "));
}

void add_gaps(const Ledger& ledger, std::vector<std::string>& lines) {
  std::uint64_t total = 0;
  std::vector<std::string> causes;
  for (const auto& [cause, count] : ledger.gap_counts) {
    total += count;
    causes.push_back(fmt::format("{} {}", grouped(count), name(cause)));
  }
  if (total > 0) lines.push_back(fmt::format("{}: {}", counted(total, "gap"), fmt::join(causes, ", ")));
  if (ledger.discarded_events > 0)
    lines.push_back(counted(ledger.discarded_events, "event") + " discarded; record with a larger buffer");
  if (ledger.aux_lost > 0) {
    lines.push_back(fmt::format(
        "{} of {} AUX chunks lost trace; record with a larger buffer, such as perf record -m,256M",
        grouped(ledger.aux_lost), grouped(ledger.aux_records)));
  }
  for (const MissingImage& image : ledger.missing_images) lines.push_back(missing(image));
  const auto is_kernel = [](const MissingImage& image) { return image.path == kernel_image; };
  if (std::ranges::any_of(ledger.missing_images, is_kernel))
    lines.emplace_back("for the kernel's code, record with perf record --kcore");
  if (ledger.gap_counts.contains(GapCause::missing_image) ||
      ledger.gap_counts.contains(GapCause::wrong_image)) {
    lines.emplace_back(
        "give the code with --symfs, --debug-dir or --image; --show branches lists the addresses "
        "that the trace has without it");
  } else if (!ledger.missing_images.empty() && ledger.bytes.total == 0) {
    lines.emplace_back("for their names, give the images with --symfs or --debug-dir");
  }
}

/// Where sources have trace IDs, and more than one has trace.
void add_streams(const Ledger& ledger, std::vector<std::string>& lines) {
  std::vector<StreamCounts> shown;
  std::ranges::copy_if(ledger.streams, std::back_inserter(shown), [](const StreamCounts& stream) {
    return stream.trace_id && stream.bytes > 0 && stream.protocol != "unknown";
  });
  if (shown.size() < 2) return;
  for (const StreamCounts& stream : std::span(shown).first(std::min(shown.size(), list_limit))) {
    lines.push_back(fmt::format("  ID {:#04x} {}: {} from {}, {}", *stream.trace_id,
                                stream.name.empty() ? stream.protocol : stream.name,
                                counted(stream.instructions, "instruction"), text::byte_size(stream.bytes),
                                counted(stream.gaps, "gap")));
  }
}

std::string cycles_line(const CycleCounts& cycles) {
  return fmt::format("{}{}: {} attributed, {} while tracing was off or in gaps",
                     counted(cycles.total, "cycle"),
                     cycles.estimated ? ", estimated from time and frequency" : "",
                     grouped(cycles.attributed), grouped(cycles.unattributed));
}

void add_out_of_range(const SymbolCounts& symbols, std::vector<std::string>& lines) {
  if (symbols.out_of_range == 0) return;
  lines.push_back(
      fmt::format("{} out of range of every symbol, shown as [unknown]; --debug-dir gives more names",
                  counted(symbols.out_of_range, "instruction")));
  for (const OutOfRange& stretch :
       std::span(symbols.cases).first(std::min<std::size_t>(symbols.cases.size(), 3))) {
    std::string& line = lines.emplace_back(
        fmt::format("  {} from {:x} in {}", grouped(stretch.instructions), stretch.address, stretch.image));
    if (!stretch.nearest.empty())
      line += fmt::format(", after {} [{:x}, {:x})", shortened(stretch.nearest), stretch.start, stretch.end);
  }
}

void add_verification(const Verification& verification, std::vector<std::string>& lines) {
  if (verification.verified + verification.unverified + verification.difference_count == 0) return;
  lines.push_back(fmt::format("verify: {} agree, {} unverified, {}",
                              counted(verification.verified, "instruction"), grouped(verification.unverified),
                              counted(verification.difference_count, "difference")));
  const std::size_t shown = std::min<std::size_t>(verification.differences.size(), 5);
  for (std::size_t i = 0; i < shown; ++i) lines.push_back("verify: " + verification.differences[i]);
}

/// Labelled rows; a label is shown once for all the rows under it.
class Sheet {
 public:
  explicit Sheet(bool color) : color_(color) {}

  void add(std::string_view label, const std::vector<std::string>& rows, std::size_t limit = list_limit) {
    for (std::size_t i = 0; i < rows.size() && i <= limit; ++i) {
      const std::string row =
          i < limit ? rows[i] : fmt::format("and {} more; --format json has all", rows.size() - i);
      text_ += text::styled(fmt::format("{:<16} ", i == 0 ? label : ""), text::Style::name, color_);
      text_ += printable(row) + '\n';
    }
  }
  void add_line(std::string_view label, const std::string& row) { add(label, {row}); }

  const std::string& text() const { return text_; }

 private:
  bool color_;
  std::string text_;
};

template <typename Items, typename Describe>
std::vector<std::string> rows_of(const Items& items, const Describe& describe) {
  std::vector<std::string> rows;
  rows.reserve(items.size());
  for (const auto& item : items) rows.push_back(describe(item));
  return rows;
}

std::string describe_stream(const TraceStream& stream) {
  std::string row = fmt::format("{}, {}", stream.protocol, text::byte_size(stream.size() + stream.padding));
  if (!stream.name.empty()) row += ", " + stream.name;
  if (stream.trace_id) row += fmt::format(", ID {:#04x}", *stream.trace_id);
  if (stream.cpu != unknown_id) row += fmt::format(", cpu {}", stream.cpu);
  if (thread_of(stream) != unknown_id) row += fmt::format(", tid {}", thread_of(stream));
  return row;
}

std::string describe_image(const Image* image) {
  const std::string_view absent = image->cause_if_absent == GapCause::wrong_image ? "wrong" : "missing";
  std::string row = fmt::format("{:<8}{}", image->bytes.empty() ? absent : "found", image->path);
  if (!image->build_id.empty()) row += "  " + image->build_id;
  if (!image->found_at.empty() && image->found_at != image->path) row += "  at " + image->found_at;
  return row;
}

}  // namespace

std::string gap_line(const Gap& gap, bool color) {
  std::string line = fmt::format("# gap {}: offset {:#x}", name(gap.cause), gap.offset);
  if (gap.cpu) line += fmt::format(", cpu {}", *gap.cpu);
  if (gap.tid) line += fmt::format(", tid {}", *gap.tid);
  if (gap.time_ns) line += ", time " + text::seconds(*gap.time_ns);
  if (gap.last_ip) line += fmt::format(", after {:x}", *gap.last_ip);
  if (gap.resume_ip) line += fmt::format(", resumes at {:x}", *gap.resume_ip);
  if (!gap.detail.empty()) line += fmt::format(" ({})", printable(gap.detail));
  // The colour starts after the mark, so that a gap's line starts with it even then.
  return '#' + text::styled(line.substr(1), text::Style::alarm, color) + '\n';
}

std::vector<std::string> summary(const Ledger& ledger) {
  std::vector<std::string> lines =
      rows_of(ledger.warnings, [](const std::string& text) { return "warning: " + text; });
  lines.push_back(totals(ledger));
  add_streams(ledger, lines);
  add_gaps(ledger, lines);
  if (ledger.cycles) lines.push_back(cycles_line(*ledger.cycles));
  if (ledger.symbols) add_out_of_range(*ledger.symbols, lines);
  add_verification(ledger.verification, lines);
  return rows_of(lines, printable);
}

std::string info(const Description& description, bool color) {
  const Recording& recording = description.recording;
  Sheet sheet(color);
  sheet.add_line("format", recording.format);
  for (auto [label, value] : recording.facts) {
    std::ranges::replace(label, '_', ' ');
    sheet.add_line(label, value);
  }
  sheet.add("events", recording.events);

  std::uint64_t records = 0;
  const auto kinds = rows_of(recording.records, [&](const auto& kind) {
    records += kind.second;
    return fmt::format("{} {}", kind.first, kind.second);
  });
  if (records > 0) sheet.add_line("records", fmt::format("{}: {}", grouped(records), fmt::join(kinds, ", ")));
  if (recording.unknown_records > 0)
    sheet.add_line("skipped", counted(recording.unknown_records, "unknown record"));
  sheet.add_line("samples", grouped(recording.samples));
  if (description.calls) sheet.add_line("calls", grouped(*description.calls));
  if (description.discarded_events > 0)
    sheet.add_line("discarded", counted(description.discarded_events, "event"));
  if (recording.aux_records > 0) {
    sheet.add_line("AUX chunks", fmt::format("{}, {} with lost trace", grouped(recording.aux_records),
                                             grouped(recording.aux_lost)));
  }
  sheet.add("trace", recording.streams.empty() ? std::vector<std::string>{"none"}
                                               : rows_of(recording.streams, describe_stream));
  if (!description.workarounds.empty())
    sheet.add_line("errata", fmt::to_string(fmt::join(description.workarounds, ", ")));
  sheet.add("threads", rows_of(description.threads, [](const Description::Thread& thread) {
              return fmt::format("{}/{} {}", thread.pid, thread.tid, thread.comm);
            }));
  sheet.add("images", rows_of(description.images, describe_image), description.images.size());
  sheet.add("warnings", description.warnings);
  return sheet.text();
}

}  // namespace tracedec::readable
