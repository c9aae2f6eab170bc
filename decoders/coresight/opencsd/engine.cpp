#include "decoders/coresight/opencsd/engine.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoders/coresight/opencsd/elements.h"
#include "decoders/coresight/opencsd/etm4_guard.h"
#include "decoders/coresight/opencsd/run_bytes.h"

namespace tracedec::opencsd {
namespace {

/// The longest sync packet of any protocol.
constexpr std::uint64_t sync_size = 12;

/// Feeds OpenCSD a byte at a time, which costs little beside its decoding. So it can be stopped after any
/// packet, and kept from those that it would take wrongly.
class RunDecoder final : PacketClient {
 public:
  RunDecoder(const DecodeSetup& setup, const Window& window, GraphCache& graphs, Piece& piece)
      : run_(*window.run),
        piece_(piece),
        bytes_(run_),
        flow_(setup, window, piece),
        elements_(*window.stream, setup.blocks, graphs, flow_),
        library_(*window.stream, *this, &elements_),
        guard_(*window.stream),
        is_ete_(window.stream->protocol == "ete"),
        is_etm3_(window.stream->protocol == "etm3"),
        is_cycle_accurate_(opencsd::is_cycle_accurate(*window.stream)),
        loss_is_explained_(run_.starts_anywhere) {}

  void run() {
    flow_.begin(0, std::nullopt);
    if (library_.refusal().empty()) {
      decode();
    } else {
      elements_.gap(0, GapCause::unsupported, library_.refusal());
    }
    if (lost_at_) skipped_ += run_.size() - *lost_at_;
    elements_.end();
    piece_.skipped_bytes += skipped_;
    piece_.reference_bytes += run_.size() - skipped_;
  }

 private:
  void decode() {
    while (const auto byte = bytes_.at(position_)) {
      if (between_packets_ && !lost_at_ && withhold(*byte)) continue;
      feed(position_++, *byte);
      insert(position_ - 1, guard_.take_commit());
    }
    library_.finish();
    elements_.settle();
    if (lost_at_ == 0) loss_is_explained_ = false;
    if (lost_at_) report_skipped_data(position_);
    if (position_ < run_.size()) {
      elements_.gap(position_, GapCause::file_truncated, "the file shrank while it was read");
      lost_at_ = lost_at_.value_or(position_);
    }
  }

  void on_packet(const Packet& packet) override {
    if (packet.kind == Packet::Kind::sync) {
      synced_at_ = packet.position;
      if (lost_at_) resume(std::max(*lost_at_, packet.position));
    }
    if (lost_at_) return;
    between_packets_ = true;
    packet_at_ = packet.position;
    elements_.on_packet(packet);
    if (library_.is_etm4()) guard_.see(packet);
    if (is_etm3_) etm3_isa_ = static_cast<const ocsd_etmv3_pkt*>(packet.parsed)->curr_isa;
    if (packet.kind != Packet::Kind::other && packet.kind != Packet::Kind::sync && !trouble_) {
      trouble_ = {.kind = packet.kind, .position = packet.position};
    }
  }

  void feed(std::uint64_t position, std::uint8_t byte) {
    if (&flow_.space() != cached_space_) {
      if (cached_space_ != nullptr) library_.forget_code();
      cached_space_ = &flow_.space();
    }
    between_packets_ = false;
    const bool decoded = library_.feed(position, byte);
    if (!elements_.settle()) {
      lose_sync(position_, true);
    } else if (trouble_) {
      report(*trouble_);
    } else if (!decoded && lost_at_) {
      library_.reset();
    } else if (!decoded) {
      fail(packet_at_, GapCause::bad_packet, "OpenCSD cannot decode the packet in this state");
    } else if (guard_.starts_in_speculation()) {
      fail(packet_at_, GapCause::unsupported,
           fmt::format("OpenCSD {} cannot start within speculative execution", ocsd_get_version_str()));
    }
  }

  void insert(std::uint64_t position, Bytes packets) {
    for (const std::uint8_t byte : packets) {
      if (!lost_at_) feed(position, byte);
    }
  }

  /// Deals with a packet that OpenCSD must not see, if this is the header of one.
  bool withhold(std::uint8_t header) {
    return is_etm3_ ? withhold_etm3(header) : library_.is_etm4() && withhold_etm4(header);
  }

  /// For a P-header that leads to no instruction, OpenCSD gives a range from whatever was in its memory.
  bool withhold_etm3(std::uint8_t header) {
    if ((header & 0x81) != 0x80) return false;
    if (etm3_isa_ == ocsd_isa_jazelle || etm3_isa_ == ocsd_isa_tee) {
      fail(position_++, GapCause::unsupported, "Jazelle or ThumbEE code");
      return true;
    }
    if (header != 0x80 || is_cycle_accurate_) return false;
    ++position_;
    return true;
  }

  bool withhold_etm4(std::uint8_t header) {
    constexpr std::uint8_t instrumentation = 0x09;  // Then the exception level, and the value.
    constexpr std::uint64_t instrumentation_size = 10;
    if (is_ete_ && header == instrumentation) {
      if (const auto value = bytes_.number(position_ + 2, 8)) elements_.instrumentation(0, *value);
      position_ = std::min(position_ + instrumentation_size, run_.size());
      return true;
    }
    if (guard_.would_crash_on(header)) {
      fail(position_++, GapCause::bad_packet, "an exception or Q packet has no address after it");
      return true;
    }
    if (guard_.may_mispredict_past_address(header, bytes_.at(position_ + 1).value_or(0))) {
      fail(position_++, GapCause::unsupported,
           "OpenCSD cannot take back a branch that has an address after it");
      return true;
    }
    if (header == ETM4_PKT_I_EXCEPT && guard_.would_pop_wrongly(bytes_.at(position_ + 1).value_or(0))) {
      insert(position_, Etm4Guard::idle_addresses);
    }
    return header == 0 && skip_padding();
  }

  /// OpenCSD takes zeros at the end or before a sync packet for damage.
  bool skip_padding() {
    const std::uint64_t end = bytes_.after_zeros(position_);
    if (end - position_ < sync_size || bytes_.at(end).value_or(0x80) != 0x80) return false;
    position_ = end - (sync_size - 1);
    return true;
  }

  // Losing and finding sync

  void report(Packet packet) {
    if (packet.kind == Packet::Kind::discard) {
      lose_sync(position_, false);
    } else if (packet.kind == Packet::Kind::overflow) {
      elements_.gap(packet.position, GapCause::overflow, "the trace unit dropped packets");
      lose_sync(position_, true);
    } else {
      fail(packet.position, GapCause::bad_packet,
           fmt::format("no valid packet starts with {:#04x} here", bytes_.at(packet.position).value_or(0)));
    }
  }

  void fail(std::uint64_t position, GapCause cause, std::string detail) {
    elements_.gap(position, cause, std::move(detail));
    lose_sync(position, true);
    // A packet that was cut short may have taken the first bytes of a sync packet for its own.
    position_ = std::min(position_, std::max(position_, synced_at_ + 2 * sync_size) - sync_size);
  }

  void lose_sync(std::uint64_t position, bool explained) {
    library_.reset();
    guard_.reset();
    trouble_.reset();
    lost_at_ = std::max(position, resumed_at_);
    loss_is_explained_ = explained;
  }

  void resume(std::uint64_t position) {
    report_skipped_data(position);
    skipped_ += position - lost_at_.value_or(position);
    resumed_at_ = position;
    lost_at_.reset();
  }

  void report_skipped_data(std::uint64_t end) {
    const std::uint64_t start = lost_at_.value_or(end);
    if (loss_is_explained_ || bytes_.after_zeros(start) >= end) return;
    elements_.gap(start, GapCause::bad_packet, "trace with no sync packet before it");
  }

  const TraceRun& run_;
  Piece& piece_;
  RunBytes bytes_;
  FlowBuilder flow_;
  Elements elements_;
  Library library_;
  Etm4Guard guard_;
  bool is_ete_;
  bool is_etm3_;
  bool is_cycle_accurate_;
  ocsd_isa etm3_isa_ = ocsd_isa_unknown;
  const AddressSpace* cached_space_ = nullptr;

  std::uint64_t position_ = 0;  // Of the next byte to feed.
  std::uint64_t packet_at_ = 0;
  bool between_packets_ = false;
  std::optional<Packet> trouble_;

  std::optional<std::uint64_t> lost_at_ = 0;  // While there is no sync.
  bool loss_is_explained_;
  std::uint64_t synced_at_ = 0;
  std::uint64_t resumed_at_ = 0;
  std::uint64_t skipped_ = 0;
};

class ReferenceDecoder final : public Decoder {
 public:
  explicit ReferenceDecoder(const DecodeSetup& setup) : setup_(setup), graphs_(setup.blocks) {}

  void decode(const Window& window, Piece& piece) override {
    if (window.begin != 0 || window.run->size() == 0) return;
    graphs_.trim();
    RunDecoder(setup_, window, graphs_, piece).run();
  }

 private:
  const DecodeSetup& setup_;
  GraphCache graphs_;
};

}  // namespace

std::unique_ptr<Decoder> make_decoder(const DecodeSetup& setup) {
  return std::make_unique<ReferenceDecoder>(setup);
}

}  // namespace tracedec::opencsd
