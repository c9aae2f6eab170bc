#include "decoders/intel_pt/decoder.h"

#include <algorithm>

#include "core/zeros.h"
#include "decoders/intel_pt/fast_engine.h"
#include "decoders/intel_pt/reference_engine.h"
#include "decoders/intel_pt/stops.h"
#include "decoders/verify.h"

namespace tracedec::pt {
namespace {

/// Whether a segment has packets that libipt 2.0 does not know, or takes wrongly.
bool misleads_reference(const Segment& segment, const Config& config) {
  constexpr std::array recent{Kind::bbp, Kind::cfe, Kind::evd, Kind::trig};
  constexpr std::array neutral{Kind::pad, Kind::cyc, Kind::mtc};
  constexpr std::uint64_t interrupt_flag = 4;
  if (segment.after_overflow) return true;
  PacketReader reader(segment.bytes, config.errata);
  Kind previous = Kind::pad;
  for (;;) {
    const Packet packet = reader.next();
    if (!is_packet(packet.kind)) return false;
    if (std::ranges::count(recent, packet.kind) != 0) return true;
    if (packet.kind == Kind::mode_exec && (packet.payload & interrupt_flag) != 0) return true;
    // It ends tracing at the write to CR3 that the PIP reports, not at the kernel's return after it.
    if (packet.kind == Kind::tip_pgd && previous == Kind::pip) return true;
    if (std::ranges::count(neutral, packet.kind) == 0) previous = packet.kind;
  }
}

bool has_recent_instructions(const Piece& piece, const BlockTable& table) {
  const std::set<BlockId> distinct(piece.blocks.ids().begin(), piece.blocks.ids().end());
  return std::ranges::any_of(
      distinct, [&](BlockId id) { return at_effect(table, table[id], Effect::recent).has_value(); });
}

class PtDecoder final : public Decoder {
 public:
  explicit PtDecoder(const DecodeSetup& setup)
      : setup_(setup), graphs_(setup.blocks), images_(setup.blocks.code()) {}

  void decode(const Window& window, Piece& piece) override {
    graphs_.trim();
    const Config config(*window.stream, setup_.recording.time_conversion);
    Isa isa = Isa::x86_64;
    FlowBuilder flow(setup_, window, piece);

    const Bytes unsynced = segments_.open(window, config);
    if (window.begin == 0) flow.pass_over_unsynced(unsynced, "PSB");
    while (const auto segment = segments_.next()) {
      if (setup_.engine == Engine::verify) add(piece.verification, verify(*segment, config, window, isa));
      const bool fast = setup_.engine != Engine::reference;
      const std::uint64_t skipped =
          fast ? decode_fast(*segment, config, graphs_, setup_.blocks, flow, isa)
               : decode_with_libipt(*segment, config, images_, setup_.blocks, flow, isa);
      piece.skipped_bytes += skipped;
      (fast ? piece.fast_bytes : piece.reference_bytes) += segment->bytes.size() - skipped;
      piece.skipped_bytes += segment->left_out;
      report_rest(*segment, *window.run, flow);
    }
    piece.skipped_bytes += segments_.passed_over();
    if (const auto cut = segments_.cut_at(); cut && *cut < window.end) {
      piece.skipped_bytes += window.end - *cut;
      flow.lone_gap(*cut, GapCause::file_truncated, "the file shrank while it was read");
    }
  }

 private:
  void report_rest(const Segment& segment, const TraceRun& run, FlowBuilder& flow) const {
    using enum Segment::Rest;
    const std::uint64_t position = segment.position + segment.bytes.size();
    if (segment.rest == too_long) {
      flow.lone_gap(position, GapCause::over_limit, "more than 80 MiB of trace have no PSB");
    } else if (segment.rest == zeroed ||
               (segment.rest == zeroed_to_end && !may_end_in_zeros(setup_.recording, run))) {
      flow.lone_gap(position, GapCause::file_damaged, "the trace is zeroed here");
    }
  }

  Verification verify(const Segment& segment, const Config& config, const Window& window, const Isa isa) {
    fast_.clear();
    reference_.clear();
    FlowBuilder fast_flow(setup_, window, fast_);
    FlowBuilder reference_flow(setup_, window, reference_);
    Isa fast_isa = isa;
    Isa reference_isa = isa;
    decode_fast(segment, config, graphs_, setup_.blocks, fast_flow, fast_isa);
    decode_with_libipt(segment, config, images_, setup_.blocks, reference_flow, reference_isa);
    Verification outcome =
        compare_engines(setup_.blocks, fast_, reference_, window.run->input_offset(segment.position));
    if (outcome.difference_count == 0) return outcome;
    if (!misleads_reference(segment, config) && !has_recent_instructions(fast_, setup_.blocks))
      return outcome;
    return {.unverified = outcome.verified + outcome.unverified};
  }

  const DecodeSetup& setup_;
  SegmentReader segments_;
  GraphCache graphs_;
  ReferenceImages images_;
  Piece fast_;
  Piece reference_;
};

}  // namespace

std::unique_ptr<Decoder> make_decoder(const DecodeSetup& setup) { return std::make_unique<PtDecoder>(setup); }

}  // namespace tracedec::pt
