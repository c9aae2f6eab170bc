#include "decoders/intel_pt/stopwatch.h"

#include <algorithm>
#include <vector>

namespace tracedec::pt {
namespace {

bool is_about_an_instruction(Kind kind) {
  return kind == Kind::tnt || kind == Kind::tip || kind == Kind::tip_pge || kind == Kind::tip_pgd ||
         kind == Kind::fup || kind == Kind::ptw;
}

}  // namespace

CycleSource cycle_source(const TraceStream& stream) {
  const Config config(stream);
  if (config.sends_cyc) return CycleSource::counted;
  // A bare stream does not say. But even at the highest threshold, a CYC comes within so many bytes.
  constexpr std::size_t enough = 16 * 1024;
  constexpr std::size_t step = 64 * 1024;
  std::vector<std::uint8_t> buffer(step + enough + read_slack);
  for (const TraceRun& run : stream.runs) {
    for (std::uint64_t position = 0; position < run.size(); position += step) {
      const Bytes bytes = Bytes(buffer).first(run.read(position, std::span(buffer).first(step + enough)));
      const std::size_t psb = find_psb(bytes);
      if (psb >= std::min(bytes.size(), step)) continue;
      PacketReader reader(bytes.subspan(psb, std::min(enough, bytes.size() - psb)), config.errata);
      bool has_tsc = false;
      for (Kind kind = Kind::pad; is_packet(kind); kind = reader.next().kind) {
        if (kind == Kind::cyc) return CycleSource::counted;
        has_tsc = has_tsc || kind == Kind::tsc;
      }
      return has_tsc ? CycleSource::estimated : CycleSource::none;
    }
  }
  return CycleSource::none;
}

Stopwatch::Stopwatch(const Config& config, const Header& header, Clock& clock, MeterWriter& meters)
    : clock_(clock),
      meters_(meters),
      follows_cyc_(meters.is_on() && meters.has_counts()),
      has_threshold_(config.cyc_threshold > 1) {
  if (header.ip != no_address) {
    meters_.resume();
  } else {
    meters_.pause();
  }
  // With CYC too, a run's first interval needs a time to start at.
  if (!follows_cyc_ || !meters_.has_time()) mark_time();
}

void Stopwatch::mark_time() {
  if (!meters_.takes_time()) return;
  if (const auto time_ns = clock_.time_ns()) meters_.mark_time(*time_ns, clock_.cycles_per_ns());
}

void Stopwatch::mark() {
  after_cyc_ = false;
  meters_.mark_cycles(clock_.take_new_cycles());
  mark_time();
}

void Stopwatch::after(Kind packet, bool traced) {
  if (packet == Kind::cyc) after_cyc_ = true;
  if (packet == Kind::ovf) clock_is_behind_ = true;
  if (packet == Kind::mtc || packet == Kind::tsc) {
    after_cyc_ = false;
    if (std::exchange(clock_is_behind_, false)) meters_.note_late_time();
    if (!follows_cyc_) mark_time();
  }
  if (!is_about_an_instruction(packet)) return;

  // With no threshold, a packet without a CYC is from the same cycle as the one before it.
  const bool is_exact = std::exchange(after_cyc_, false) || !has_threshold_;
  const bool switches = packet == Kind::tip_pge || packet == Kind::tip_pgd;
  if (traced && is_exact) meters_.resume();
  if (follows_cyc_ && (is_due() || (switches && is_exact))) mark();
  if (traced) {
    meters_.resume();
  } else {
    meters_.pause();
  }
}

TrailingStopwatch::TrailingStopwatch(const Segment& segment, const Config& config, MeterWriter& meters)
    : reader_(segment.bytes, config.errata),
      clock_(config),
      stopwatch_(config, read_header(reader_, clock_), clock_, meters) {}

void TrailingStopwatch::pass_branches(const std::uint8_t* limit) {
  if (!stopwatch_.is_on()) return;
  const std::uint8_t* used = reader_.at;
  bool after_fup = false;  // libipt reads an interrupt's packets before it walks up to them.
  for (PacketReader ahead = reader_; ahead.at < limit;) {
    const Kind kind = ahead.next().kind;
    if (!is_packet(kind)) break;
    if (kind == Kind::tnt || (kind == Kind::tip && !after_fup)) used = ahead.at;
    if (is_about_an_instruction(kind)) after_fup = kind == Kind::fup;
  }
  pass_up_to(used, false);
}

void TrailingStopwatch::pass_next(Kind kind, const std::uint8_t* limit) {
  if (!stopwatch_.is_on()) return;
  for (PacketReader ahead = reader_; ahead.at < limit;) {
    const Kind found = ahead.next().kind;
    if (found == kind) return pass_up_to(ahead.at, false);
    if (!is_packet(found)) return;
  }
}

void TrailingStopwatch::pass_gap(const std::uint8_t* limit) { pass_up_to(limit, true); }

void TrailingStopwatch::pass_up_to(const std::uint8_t* limit, bool in_gap) {
  while (stopwatch_.is_on() && reader_.at < limit) {
    const Packet packet = reader_.next();
    if (!is_packet(packet.kind)) return;
    clock_.apply(packet);
    stopwatch_.after(packet.kind, packet.kind != Kind::tip_pgd && (!in_gap || reader_.at == limit));
  }
}

void TrailingStopwatch::end() {
  pass_up_to(reader_.end, false);
  stopwatch_.end();
}

}  // namespace tracedec::pt
