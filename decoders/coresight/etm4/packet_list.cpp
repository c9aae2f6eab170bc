#include "decoders/coresight/etm4/packet_list.h"

#include <algorithm>

#include "decoders/coresight/etm4/windows.h"
#include "decoders/packet_fields.h"

namespace tracedec::etm4 {
namespace {

constexpr auto kind_names = std::to_array<std::string_view>({"ATOM",
                                                             "ADDRESS",
                                                             "CONTEXT",
                                                             "SOURCE_ADDRESS",
                                                             "Q",
                                                             "EXCEPTION",
                                                             "EXCEPTION_RETURN",
                                                             "FUNCTION_RETURN",
                                                             "ASYNC",
                                                             "TRACE_INFO",
                                                             "TRACE_ON",
                                                             "OVERFLOW",
                                                             "DISCARD",
                                                             "COMMIT",
                                                             "CANCEL",
                                                             "MISPREDICT",
                                                             "TIMESTAMP",
                                                             "TIMESTAMP_MARKER",
                                                             "CYCLE_COUNT",
                                                             "EVENT",
                                                             "IGNORE",
                                                             "INSTRUMENTATION",
                                                             "TRANSACTION_START",
                                                             "TRANSACTION_COMMIT",
                                                             "TRANSACTION_FAIL",
                                                             "BAD",
                                                             "INCOMPLETE"});
static_assert(kind_names.size() == static_cast<std::size_t>(Kind::incomplete) + 1);

std::vector<PacketView::Field> own_fields(const Packet& packet) {
  switch (packet.kind) {
    case Kind::trace_info:
      return {number_field("uncommitted", packet.count), number_field("threshold", packet.value)};
    case Kind::timestamp: return {number_field("timestamp", packet.value)};
    case Kind::cycle_count:
      return {number_field("cycles", packet.value), number_field("commit", packet.count)};
    case Kind::exception: return {number_field("exception", packet.value)};
    case Kind::event: return {hex_field("events", packet.value)};
    case Kind::instrumentation: return {number_field("el", packet.count), hex_field("payload", packet.value)};
    case Kind::q:
    case Kind::commit: return {number_field("count", packet.count)};
    case Kind::cancel:
      return {number_field("count", packet.count), number_field("mispredict", packet.flag ? 1 : 0)};
    default: return {};
  }
}

std::vector<PacketView::Field> fields_of(const Packet& packet) {
  if (packet.kind == Kind::bad || packet.kind == Kind::incomplete) return {};
  std::vector<PacketView::Field> fields = own_fields(packet);
  std::string letters;
  for (unsigned i = 0; i < packet.atoms.count; ++i) letters += (packet.atoms.bits >> i & 1) != 0 ? 'E' : 'N';
  if (!letters.empty()) fields.push_back({"atoms", letters});
  if (packet.address.value != no_address) fields.push_back(hex_field("ip", packet.address.value));
  if (packet.address.thumb) fields.push_back(number_field("thumb", 1));
  if (!packet.has_context) return fields;
  fields.push_back(number_field("el", packet.context.exception_level));
  fields.push_back(number_field("bits", packet.context.is_64_bit ? 64 : 32));
  if (packet.context.vmid) fields.push_back(number_field("vmid", *packet.context.vmid));
  if (packet.context.context_id) fields.push_back(number_field("context_id", *packet.context.context_id));
  return fields;
}

}  // namespace

bool list_packets(const Recording& /*recording*/, const TraceStream& stream, const TraceRun& run,
                  const PacketVisitor& visit) {
  constexpr std::uint64_t portion = 64 * 1024;
  const Config config(stream);
  LoadedBytes loaded;
  PacketReader reader({}, config);
  std::uint64_t position = 0;
  const auto skip_to_sync = [&](std::string_view kind, std::uint64_t from) {
    const std::uint64_t start =
        std::exchange(position, next_sync(run, from, run.size(), loaded).value_or(run.size()));
    const Bytes first = loaded.load(run, start, std::min<std::uint64_t>(position - start, sync_size));
    return first.empty() || visit({run.input_offset(start), position - start, first, kind, {}, from != 0});
  };
  if (!skip_to_sync("UNSYNCED", 0)) return false;

  while (position < run.size()) {
    const Bytes bytes = loaded.load(run, position, portion);
    reader.at = bytes.data();
    reader.end = bytes.data() + bytes.size();
    // A packet that may be cut off waits for the next portion.
    const std::uint8_t* stop = bytes.size() == portion ? reader.end - read_slack : reader.end;
    if (bytes.empty()) break;
    while (reader.at < stop) {
      const std::uint8_t* start = reader.at;
      const Packet packet = reader.next();
      const std::string_view kind = kind_names[static_cast<std::size_t>(packet.kind)];
      if (reader.at == start) {
        if (!skip_to_sync(kind, position + 1)) return false;
        break;
      }
      const Bytes own(start, reader.at);
      if (!visit({run.input_offset(position), own.size(), own, kind, fields_of(packet)})) return false;
      position += own.size();
    }
  }
  return true;
}

}  // namespace tracedec::etm4
