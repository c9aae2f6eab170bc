#include "decoders/coresight/opencsd/protocols.h"

#include <algorithm>
#include <array>

#include "decoders/coresight/opencsd/engine.h"
#include "decoders/coresight/opencsd/itm.h"
#include "decoders/coresight/opencsd/library.h"
#include "decoders/coresight/opencsd/run_bytes.h"

namespace tracedec::opencsd {
namespace {

constexpr auto etm3_registers = std::to_array<std::string_view>(
    {"ETMCR", "ETMCCER", "ETMIDR", "ETMTRACEIDR", "profile", "arch", "tid_in", "cpu_mhz"});
constexpr auto stm_registers = std::to_array<std::string_view>({"STMTCSR"});

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view filler = " ;:.";
  text.remove_prefix(std::min(text.find_first_not_of(filler), text.size()));
  return text.substr(0, text.find_last_not_of(filler) + 1);
}

class Lister final : PacketClient {
 public:
  Lister(const TraceStream& stream, const TraceRun& run, const PacketVisitor& visit)
      : run_(run), visit_(visit), bytes_(run), library_(stream, *this, nullptr) {}

  bool list() {
    if (library_.refusal().empty()) {
      std::uint64_t position = 0;
      for (auto byte = bytes_.at(0); byte && wanted_; byte = bytes_.at(++position)) {
        if (!library_.feed(position, *byte)) library_.reset();
      }
      library_.finish();
    }
    show_unsynced(run_.size());
    return wanted_;
  }

 private:
  void on_packet(const Packet& packet) override {
    if (packet.kind == Packet::Kind::unsynced) {
      unsynced_at_ = unsynced_at_.value_or(packet.position);
      return;
    }
    show_unsynced(packet.position);
    const std::string text = library_.text_of(packet);
    const std::string_view whole = text;
    PacketView view{.offset = run_.input_offset(packet.position),
                    .size = packet.bytes.size(),
                    .bytes = packet.bytes,
                    .kind = trimmed(whole.substr(0, whole.find_first_of(":[")))};
    // What lies between only spells out the kind.
    const std::string_view details = trimmed(whole.substr(std::min(whole.find(';'), whole.size())));
    if (!details.empty()) view.fields.push_back({"detail", std::string(details)});
    wanted_ = wanted_ && visit_(view);
  }

  void show_unsynced(std::uint64_t end) {
    constexpr std::uint64_t most_shown = 16;
    const std::uint64_t start = std::exchange(unsynced_at_, std::nullopt).value_or(end);
    if (start >= end) return;
    std::vector<std::uint8_t> first(std::min(end - start, most_shown));
    first.resize(run_.read(start, first));
    wanted_ = wanted_ && visit_({run_.input_offset(start), end - start, first, "UNSYNCED", {}, false});
  }

  const TraceRun& run_;
  const PacketVisitor& visit_;
  RunBytes bytes_;
  Library library_;
  std::optional<std::uint64_t> unsynced_at_ = 0;
  bool wanted_ = true;
};

bool list_packets(const Recording& /*recording*/, const TraceStream& stream, const TraceRun& run,
                  const PacketVisitor& visit) {
  return Lister(stream, run, visit).list();
}

CycleSource etm3_cycle_source(const TraceStream& stream) {
  if (is_cycle_accurate(stream)) return CycleSource::counted;
  return register_value(stream, "cpu_mhz") != 0 ? CycleSource::estimated : CycleSource::none;
}

}  // namespace

std::vector<Protocol> protocols() {
  // Their sync packets are alike, so only a recording or the user can say which a stream is.
  const auto never = [](Bytes) { return false; };
  const auto none = [](const TraceStream&) { return std::vector<std::string_view>{}; };
  return {{"etm3", etm3_registers, never, make_decoder, list_packets, none, etm3_cycle_source},
          {"ptm", etm3_registers, never, make_decoder, list_packets, none, etm3_cycle_source},
          {"stm", stm_registers, never, make_decoder, list_packets, none},
          {"itm", {}, never, itm::make_decoder, itm::list_packets, none}};
}

}  // namespace tracedec::opencsd
