#include "formats/documents/json.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "formats/text/letters.h"

namespace tracedec::json {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& value, int indent = -1) {
  std::string written = value.dump(indent, ' ', false, Json::error_handler_t::replace);
  if (text::is_plain_ascii(written)) return written;
  // JSON itself needs only C0 escaped, but it is often shown in a terminal.
  std::string escaped;
  for (std::string_view rest = written; !rest.empty();) {
    const text::Letter letter = text::first_letter(rest);
    if (letter.is_control() && letter.code != '\n') {
      escaped += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(letter.code));
    } else {
      escaped += rest.substr(0, letter.size);
    }
    rest.remove_prefix(letter.size);
  }
  return escaped;
}

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}
Json id_or_null(std::int32_t id) { return id != unknown_id ? Json(id) : Json(); }
Json text_or_null(std::string_view text) { return !text.empty() ? Json(text) : Json(); }
Json address(const std::optional<std::uint64_t>& value) {
  return value ? Json(fmt::format("{:#x}", *value)) : Json();
}

Json to_json(const Gap& gap) {
  return {{"cause", name(gap.cause)},
          {"offset", gap.offset},
          {"cpu", or_null(gap.cpu)},
          {"tid", or_null(gap.tid)},
          {"time_ns", or_null(gap.time_ns)},
          {"last_ip", address(gap.last_ip)},
          {"resume_ip", address(gap.resume_ip)},
          {"detail", gap.detail}};
}

Json to_json(const StreamCounts& stream) {
  return {{"protocol", stream.protocol},          {"name", text_or_null(stream.name)},
          {"cpu", or_null(stream.cpu)},           {"tid", or_null(stream.tid)},
          {"trace_id", or_null(stream.trace_id)}, {"bytes", stream.bytes},
          {"instructions", stream.instructions},  {"gaps", stream.gaps}};
}

Json to_json(const MissingImage& image) {
  return {{"path", image.path},
          {"build_id", text_or_null(image.build_id)},
          {"cause", name(image.cause)},
          {"searched", image.searched}};
}

Json to_json(const Image* image) {
  return {{"path", image->path},
          {"build_id", text_or_null(image->build_id)},
          {"status", image->bytes.empty() ? name(image->cause_if_absent) : "found"},
          {"found_at", text_or_null(image->found_at)},
          {"searched", image->searched}};
}

Json to_json(const TraceStream& stream) {
  return {
      {"protocol", stream.protocol},
      {"name", text_or_null(stream.name)},
      {"trace_id", or_null(stream.trace_id)},
      {"cpu", id_or_null(stream.cpu)},
      {"tid", id_or_null(thread_of(stream))},
      {"bytes", stream.size() + stream.padding},
      {"registers", std::map<std::string, std::uint64_t>(stream.registers.begin(), stream.registers.end())}};
}

Json to_json(const Description::Thread& thread) {
  return {
      {"pid", id_or_null(thread.pid)}, {"tid", id_or_null(thread.tid)}, {"comm", text_or_null(thread.comm)}};
}

Json to_json(const OutOfRange& stretch) {
  const auto of_nearest = [&](std::uint64_t value) {
    return stretch.nearest.empty() ? Json() : address(value);
  };
  return {{"address", address(stretch.address)},      {"image", stretch.image},
          {"nearest", text_or_null(stretch.nearest)}, {"start", of_nearest(stretch.start)},
          {"end", of_nearest(stretch.end)},           {"instructions", stretch.instructions}};
}

template <typename T>
Json list_of(const std::vector<T>& items) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(to_json(item));
  return list;
}

Json to_json(const CycleCounts& cycles) {
  return {{"total", cycles.total},
          {"attributed", cycles.attributed},
          {"unattributed", cycles.unattributed},
          {"estimated", cycles.estimated}};
}

Json to_json(const SymbolCounts& symbols) {
  return {{"named", symbols.named},
          {"unnamed", symbols.unnamed},
          {"out_of_range", symbols.out_of_range},
          {"cases", list_of(symbols.cases)}};
}

}  // namespace

std::string quoted(std::string_view text) { return dump(text); }

std::string valid_utf8(std::string_view text) { return Json::parse(dump(text)); }

std::string gap_line(const Gap& gap) {
  Json line = {{"type", "gap"}};
  line.update(to_json(gap));
  return dump(line) + '\n';
}

std::string summary(const Ledger& ledger) {
  Json gap_counts = Json::object();
  for (const auto& [cause, count] : ledger.gap_counts) gap_counts[std::string(name(cause))] = count;
  const ByteCounts& bytes = ledger.bytes;
  const Verification& verification = ledger.verification;
  const Json summary = {{"schema", 1},
                        {"complete", ledger.complete},
                        {"instructions", ledger.instructions},
                        {"samples", ledger.samples},
                        {"calls", ledger.calls},
                        {"bytes",
                         {{"total", bytes.total},
                          {"decoded", bytes.decoded},
                          {"padding", bytes.padding},
                          {"skipped", bytes.skipped},
                          {"unselected", bytes.unselected}}},
                        {"engines", {{"fast", ledger.fast_bytes}, {"reference", ledger.reference_bytes}}},
                        {"aux", {{"records", ledger.aux_records}, {"lost", ledger.aux_lost}}},
                        {"discarded_events", ledger.discarded_events},
                        {"cycles", ledger.cycles ? to_json(*ledger.cycles) : Json()},
                        {"symbols", ledger.symbols ? to_json(*ledger.symbols) : Json()},
                        {"gap_counts", gap_counts},
                        {"gaps", list_of(ledger.gaps)},
                        {"missing_images", list_of(ledger.missing_images)},
                        {"streams", list_of(ledger.streams)},
                        {"verify",
                         {{"verified", verification.verified},
                          {"unverified", verification.unverified},
                          {"difference_count", verification.difference_count},
                          {"differences", verification.differences}}},
                        {"warnings", ledger.warnings}};
  return dump(summary, 2) + '\n';
}

std::string info(const Description& description) {
  const Recording& recording = description.recording;
  Json facts = Json::object();
  for (const auto& [key, value] : recording.facts) facts[key] = value;
  std::uint64_t records = 0;
  for (const auto& [kind, count] : recording.records) records += count;
  std::uint64_t trace_bytes = 0;
  for (const TraceStream& stream : recording.streams) trace_bytes += stream.size() + stream.padding;

  const Json info = {{"schema", 1},
                     {"format", recording.format},
                     {"facts", facts},
                     {"events", recording.events},
                     {"records", records},
                     {"unknown_records", recording.unknown_records},
                     {"record_counts", recording.records},
                     {"samples", recording.samples},
                     {"calls", or_null(description.calls)},
                     {"discarded_events", description.discarded_events},
                     {"aux", {{"records", recording.aux_records}, {"lost", recording.aux_lost}}},
                     {"trace_bytes", trace_bytes},
                     {"streams", list_of(recording.streams)},
                     {"workarounds", description.workarounds},
                     {"threads", list_of(description.threads)},
                     {"images", list_of(description.images)},
                     {"warnings", description.warnings}};
  return dump(info, 2) + '\n';
}

}  // namespace tracedec::json
