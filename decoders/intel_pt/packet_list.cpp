#include "decoders/intel_pt/packet_list.h"

#include <algorithm>
#include <bit>

#include "decoders/intel_pt/segment.h"
#include "decoders/packet_fields.h"

namespace tracedec::pt {
namespace {

using Field = PacketView::Field;

constexpr auto kind_names = std::to_array<std::string_view>(
    {"PAD",      "PSB", "PSBEND", "TNT",    "TIP",       "TIP.PGE", "TIP.PGD",   "FUP", "MODE.Exec",
     "MODE.TSX", "PIP", "VMCS",   "OVF",    "TraceStop", "TSC",     "TMA",       "MTC", "CYC",
     "CBR",      "MNT", "PTW",    "EXSTOP", "MWAIT",     "PWRE",    "PWRX",      "BBP", "BIP",
     "BEP",      "CFE", "EVD",    "TRIG",   "DAMAGED",   "BAD",     "INCOMPLETE"});
static_assert(kind_names.size() == static_cast<std::size_t>(Kind::incomplete) + 1);
constexpr std::string_view unsynced_name = "UNSYNCED";

std::string tnt_letters(std::uint64_t payload) {
  std::string letters;
  for (std::uint64_t bit = std::bit_floor(payload) >> 1; bit != 0; bit >>= 1)
    letters += (payload & bit) != 0 ? 'T' : 'N';
  return letters;
}

std::vector<Field> fields_of(const Packet& packet) {
  const std::uint64_t value = packet.payload;
  const Field fup = number_field("fup", packet.announces_fup ? 1 : 0);
  switch (packet.kind) {
    case Kind::tnt: return {{"bits", tnt_letters(value)}};
    case Kind::tip:
    case Kind::tip_pge:
    case Kind::tip_pgd:
    case Kind::fup: return packet.size > 1 ? std::vector{hex_field("ip", value)} : std::vector<Field>{};
    case Kind::mode_exec:
      return {number_field("bits", std::array{16, 64, 32, 0}[value & 3]), number_field("if", value >> 2 & 1)};
    case Kind::mode_tsx: return {number_field("in_tx", value & 1), number_field("abort", value >> 1 & 1)};
    case Kind::pip: return {hex_field("cr3", value >> 1 << 5), number_field("guest", value & 1)};
    case Kind::vmcs: return {hex_field("base", value << 12)};
    case Kind::tma: return {hex_field("ctc", value), hex_field("fc", packet.extra)};
    case Kind::mtc: return {hex_field("ctc", value)};
    case Kind::cyc: return {number_field("cycles", value)};
    case Kind::cbr: return {number_field("ratio", value & 0xff)};
    case Kind::mnt: return {hex_field("payload", value)};
    case Kind::ptw: return {hex_field("payload", value), number_field("width", packet.extra), fup};
    case Kind::exstop:
    case Kind::bep: return {fup};
    case Kind::mwait: return {hex_field("hints", value & 0xffffffff), hex_field("extensions", value >> 32)};
    case Kind::pwre:
      return {number_field("state", value >> 12), number_field("sub_state", value >> 8 & 0xf),
              number_field("hardware", (value & 0x88) != 0 ? 1 : 0)};
    case Kind::pwrx:
      return {number_field("last", value >> 4 & 0xf), number_field("deepest", value & 0xf),
              hex_field("reason", value >> 8 & 0xf)};
    case Kind::bbp:
      return {number_field("block", value & 0x1f), number_field("width", (value & 0x80) != 0 ? 4 : 8)};
    case Kind::bip: return {number_field("id", packet.extra), hex_field("payload", value)};
    case Kind::cfe: return {number_field("event", value & 0x1f), number_field("vector", value >> 8), fup};
    case Kind::evd: return {number_field("data", packet.extra), hex_field("payload", value)};
    case Kind::trig:
      return {hex_field("triggers", value >> 8 & 0xff), number_field("count", value >> 16), fup};
    default: return {};
  }
}

class Lister {
 public:
  Lister(const Config& config, const TraceRun& run, const PacketVisitor& visit)
      : config_(config), run_(run), visit_(visit), clock_(config) {}

  bool show(std::string_view kind, Bytes bytes, std::uint64_t position,
            std::vector<Field> fields = {}) const {
    const Bytes first = bytes.first(std::min(bytes.size(), psb_size));
    return bytes.empty() || visit_({run_.input_offset(position), bytes.size(), first, kind, std::move(fields),
                                    kind != unsynced_name});
  }

  bool list(const Segment& segment) {
    PacketReader reader(segment.bytes, config_.errata);
    while (reader.at != reader.end) {
      const std::uint8_t* start = reader.at;
      const Packet packet = reader.next();
      if (reader.at == start) reader.at = reader.end;
      if (packet.kind == Kind::pad)
        reader.at = std::find_if(start, reader.end, [](std::uint8_t byte) { return byte != 0; });

      std::vector<Field> fields = fields_of(packet);
      if (clock_.apply(packet) && clock_.ticks()) {
        fields.push_back(hex_field("tsc", *clock_.ticks()));
        if (const auto time = clock_.time_ns()) fields.push_back(number_field("time", *time));
      }
      const std::string_view kind = kind_names[static_cast<std::size_t>(packet.kind)];
      if (!show(kind, {start, reader.at}, segment.position_of(start), std::move(fields))) return false;
    }
    static constexpr std::array<std::uint8_t, psb_size> zeros{};
    return segment.left_out == 0 ||
           visit_({run_.input_offset(segment.position + segment.bytes.size()), segment.left_out, zeros,
                   segment.rest == Segment::Rest::zeroed ? "ZEROED" : "PAD"});
  }

  /// For bytes that are too far from a sync point to be loaded.
  bool show_passed_over(std::uint64_t position, std::uint64_t size) const {
    std::array<std::uint8_t, psb_size> first{};
    return size == 0 || visit_({run_.input_offset(position),
                                size,
                                Bytes(first).first(std::min(size, run_.read(position, first))),
                                unsynced_name,
                                {},
                                false});
  }

 private:
  const Config& config_;
  const TraceRun& run_;
  const PacketVisitor& visit_;
  Clock clock_;
};

}  // namespace

bool list_packets(const Recording& recording, const TraceStream& stream, const TraceRun& run,
                  const PacketVisitor& visit) {
  constexpr std::uint64_t window_size = 64 * 1024;
  const Config config(stream, recording.time_conversion);
  Lister lister(config, run, visit);
  SegmentReader segments;
  for (std::uint64_t begin = 0; begin < run.size(); begin += window_size) {
    const Bytes unsynced =
        segments.open({&stream, &run, begin, std::min(begin + window_size, run.size())}, config);
    if (begin == 0 && !lister.show(unsynced_name, unsynced, 0)) return false;
    while (const auto segment = segments.next()) {
      if (!lister.list(*segment)) return false;
    }
    if (!lister.show_passed_over(segments.loaded_end(), segments.passed_over())) return false;
  }
  return true;
}

}  // namespace tracedec::pt
