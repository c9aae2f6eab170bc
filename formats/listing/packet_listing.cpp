#include "formats/listing/packet_listing.h"

#include <fmt/format.h>

#include "formats/text/text.h"

namespace tracedec::listing {

std::string run_heading(const TraceStream& stream, const TraceRun& run) {
  std::string line = fmt::format("# {}, {}", stream.protocol, text::counted(run.size(), "byte"));
  if (stream.trace_id) line += fmt::format(", ID {:#04x}", *stream.trace_id);
  if (stream.cpu != unknown_id) line += fmt::format(", cpu {}", stream.cpu);
  if (run.tid != unknown_id) line += fmt::format(", tid {}", run.tid);
  return line + '\n';
}

std::string packet_line(const PacketView& packet, bool color) {
  constexpr std::size_t bytes_shown = 9;
  const Bytes bytes = packet.bytes.first(std::min(packet.bytes.size(), bytes_shown));
  const std::string dump =
      fmt::format("{:02x}{}", fmt::join(bytes, " "), packet.size > bytes.size() ? " .." : "");
  std::string line = fmt::format("{:08x}  {} {}", packet.offset,
                                 text::styled(fmt::format("{:<29}", dump), text::Style::faint, color),
                                 text::styled(packet.kind, text::Style::branch, color));
  for (const PacketView::Field& field : packet.fields) line += fmt::format(" {}={}", field.name, field.text);
  if (packet.size > bytes.size()) line += fmt::format(" size={}", packet.size);
  return line + '\n';
}

std::string packet_json(const PacketView& packet, const TraceStream& stream, const TraceRun& run) {
  const auto id = [](std::int32_t value) { return value != unknown_id ? std::to_string(value) : "null"; };
  std::string line = fmt::format(R"({{"type":"packet","offset":{},"size":{},"cpu":{},"tid":{},"kind":"{}")",
                                 packet.offset, packet.size, id(stream.cpu), id(run.tid), packet.kind);
  if (stream.trace_id) line += fmt::format(R"(,"trace_id":{})", *stream.trace_id);
  for (const PacketView::Field& field : packet.fields) {
    const std::string_view quote = field.is_number ? "" : "\"";
    line += fmt::format(R"(,"{}":{}{}{})", field.name, quote, field.text, quote);
  }
  return line + "}\n";
}

}  // namespace tracedec::listing
