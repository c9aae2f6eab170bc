#include "decoders/coresight/opencsd/itm.h"

#include <algorithm>
#include <array>

#include "decoders/coresight/opencsd/run_bytes.h"
#include "decoders/flow_builder.h"
#include "decoders/packet_fields.h"

namespace tracedec::itm {
namespace {

enum class Kind : std::uint8_t {
  sync,
  overflow,
  software,
  hardware,
  local_time,
  global_time_low,
  global_time_high,
  extension,
  unsynced,
  bad,
  incomplete,
};
constexpr auto kind_names =
    std::to_array<std::string_view>({"ASYNC", "OVERFLOW", "SWIT", "DWT", "LTS", "GTS1", "GTS2", "EXTENSION",
                                     "UNSYNCED", "BAD", "INCOMPLETE"});

struct Packet {
  Kind kind{};
  std::uint64_t size = 1;
  std::optional<std::uint64_t> value{};
  std::optional<std::uint64_t> source{};  ///< The stimulus port, or the DWT's discriminator.
  std::uint64_t position = 0;
};

class Parser {
 public:
  explicit Parser(const TraceRun& run) : bytes_(run) {}

  std::optional<Packet> next() {
    const auto header = bytes_.at(position_);
    if (!header) return std::nullopt;
    Packet packet = synced_ || starts_sync(position_) ? parse(*header) : up_to_sync(Kind::unsynced);
    synced_ = true;
    packet.position = std::exchange(position_, position_ + packet.size);
    return packet;
  }

 private:
  static constexpr std::uint64_t sync_zeros = 5;
  static constexpr std::uint64_t ports_in_page = 32;

  bool starts_sync(std::uint64_t position) {
    const std::uint64_t end = bytes_.after_zeros(position);
    return end - position >= sync_zeros && bytes_.at(end) == 0x80;
  }

  Packet up_to_sync(Kind kind) {
    std::uint64_t end = position_ + 1;
    while (bytes_.at(end) && !starts_sync(end)) end = std::max(end + 1, bytes_.after_zeros(end));
    return {kind, end - position_};
  }

  Packet parse(std::uint8_t header) {
    if ((header & 3) != 0) return parse_source(header);
    if (header == 0) return parse_zeros();
    if (header == 0x70) return {Kind::overflow};
    if ((header & 0x8f) == 0) return {Kind::local_time, 1, header >> 4};
    if ((header & 0xcf) == 0xc0) return continued(Kind::local_time, 4);
    if (header == 0x94) return continued(Kind::global_time_low, 4);
    if (header == 0xb4) return continued(Kind::global_time_high, 6);
    if ((header & 0x08) == 0) return up_to_sync(Kind::bad);
    if ((header & 0x80) != 0) return continued(Kind::extension, 4);
    if ((header & 0x04) == 0) page_ = header >> 4;
    return {Kind::extension, 1, header >> 4};
  }

  Packet parse_zeros() {
    const std::uint64_t end = bytes_.after_zeros(position_);
    if (!bytes_.at(end)) return {Kind::incomplete, end - position_};
    page_ = 0;
    return starts_sync(position_) ? Packet{Kind::sync, end + 1 - position_} : up_to_sync(Kind::bad);
  }

  Packet parse_source(std::uint8_t header) {
    const unsigned size = 1U << ((header & 3) - 1);
    const auto value = bytes_.number(position_ + 1, size);
    if (!value) return up_to_sync(Kind::incomplete);
    if ((header & 4) != 0) return {Kind::hardware, size + 1, value, header >> 3};
    return {Kind::software, size + 1, value, page_ * ports_in_page + (header >> 3)};
  }

  /// A payload with seven bits in each byte, and the eighth set if more follow.
  Packet continued(Kind kind, unsigned longest) {
    std::uint64_t value = 0;
    for (unsigned i = 0; i < longest; ++i) {
      const auto byte = bytes_.at(position_ + 1 + i);
      if (!byte) return up_to_sync(Kind::incomplete);
      value |= std::uint64_t{*byte & 0x7fU} << (7 * i);
      if (*byte < 0x80 || (kind == Kind::extension && i + 1 == longest)) return {kind, i + 2, value};
    }
    return up_to_sync(Kind::bad);
  }

  opencsd::RunBytes bytes_;
  std::uint64_t position_ = 0;
  std::uint64_t page_ = 0;
  bool synced_ = false;
};

class ItmDecoder final : public Decoder {
 public:
  explicit ItmDecoder(const DecodeSetup& setup) : setup_(setup) {}

  void decode(const Window& window, Piece& piece) override {
    const TraceRun& run = *window.run;
    if (window.begin != 0 || run.size() == 0) return;
    FlowBuilder flow(setup_, window, piece);
    flow.begin(0, std::nullopt);
    std::uint64_t decoded = 0;
    Parser parser(run);
    while (const auto packet = parser.next()) {
      flow.set_position(packet->position);
      if (packet->kind < Kind::unsynced) decoded += packet->size;
      if (packet->kind == Kind::software) {
        flow.event(EventKind::instrumentation, packet->source.value_or(0), packet->value.value_or(0));
      } else if (packet->kind == Kind::overflow) {
        flow.gap(GapCause::overflow, no_address, "the ITM dropped packets");
      } else if (packet->kind == Kind::bad) {
        flow.gap(GapCause::bad_packet, no_address, "no valid ITM packet starts here");
      } else if (packet->kind == Kind::unsynced && (!run.starts_anywhere || packet->size == run.size())) {
        flow.gap(GapCause::bad_packet, no_address, "trace with no sync packet before it");
      }
    }
    flow.end(no_address);
    piece.fast_bytes += decoded;
    piece.skipped_bytes += run.size() - decoded;
  }

 private:
  const DecodeSetup& setup_;
};

}  // namespace

std::unique_ptr<Decoder> make_decoder(const DecodeSetup& setup) {
  return std::make_unique<ItmDecoder>(setup);
}

bool list_packets(const Recording& /*recording*/, const TraceStream& /*stream*/, const TraceRun& run,
                  const PacketVisitor& visit) {
  std::array<std::uint8_t, 16> first{};
  Parser parser(run);
  while (const auto packet = parser.next()) {
    const auto shown = std::span(first).first(std::min<std::uint64_t>(packet->size, first.size()));
    PacketView view{.offset = run.input_offset(packet->position),
                    .size = packet->size,
                    .bytes = shown.first(run.read(packet->position, shown)),
                    .kind = kind_names[static_cast<std::size_t>(packet->kind)],
                    .synced = packet->kind != Kind::unsynced};
    if (const auto source = packet->source) view.fields.push_back(number_field("source", *source));
    if (const auto value = packet->value) view.fields.push_back(hex_field("value", *value));
    if (!visit(view)) return false;
  }
  return true;
}

}  // namespace tracedec::itm
