#include "decoders/intel_pt/clock.h"

#include <algorithm>

namespace tracedec::pt {
namespace {

constexpr unsigned tsc_bits = 56;
constexpr unsigned tma_bits = 16;
constexpr unsigned mtc_bits = 8;

}  // namespace

bool Clock::apply(const Packet& packet) {
  switch (packet.kind) {
    case Kind::tsc: apply_tsc(packet.payload); return true;
    case Kind::tma:
      if (!known_ || config_->ctc_numerator == 0 || config_->ctc_denominator == 0) return true;
      crystal_origin_ = *known_ - packet.extra;
      crystal_ticks_ = 0;
      crystal_ = static_cast<std::uint32_t>(packet.payload);
      crystal_bits_ = std::min(tma_bits, config_->mtc_freq + mtc_bits);
      return true;
    case Kind::mtc: apply_mtc(packet.payload); return true;
    case Kind::cyc: count_cycles(packet.payload); return true;
    case Kind::cbr: apply_cbr(static_cast<std::uint8_t>(packet.payload)); return true;
    case Kind::psb: after_psb_ = true; return false;
    default: return false;
  }
}

// CBR gives the pace exactly, but only with the nominal frequency. Measuring is the second best.
void Clock::measure_pace(std::uint64_t now) {
  const bool is_given = config_->nom_freq != 0 && core_ratio_ != 0;
  if (!is_given && cycles_ != 0 && now > cycles_from_) pace_ = {now - cycles_from_, cycles_};
}

void Clock::apply_tsc(std::uint64_t ticks) {
  // Outside a header, a TSC follows a time in which the core's clock may have stood still.
  if (known_ && after_psb_ && crystal_bits_ == 0) measure_pace(ticks);
  after_psb_ = false;
  known_ = cycles_from_ = ticks;
  cycles_ = 0;
  crystal_bits_ = 0;
}

void Clock::apply_mtc(std::uint64_t payload) {
  if (crystal_bits_ == 0) return;
  const bool is_first = crystal_ticks_ == 0;
  const auto crystal = static_cast<std::uint32_t>(payload << config_->mtc_freq);
  crystal_ticks_ += (crystal - crystal_) & ((1U << crystal_bits_) - 1);
  crystal_ = crystal;
  crystal_bits_ = config_->mtc_freq + mtc_bits;
  known_ = crystal_time();
  // With a cycle threshold there may have been no CYC since the last MTC, and the next one covers both
  // periods.
  if (cycles_ == 0 && !is_first) return;
  // Likewise if the last CYC is less than the threshold ago: the next one counts from there.
  const std::uint64_t since_cyc = *known_ - counted_ticks();
  if (config_->nom_freq != 0 && since_cyc < config_->cyc_threshold * pace_.ticks / pace_.cycles) return;
  // The first period after a PSB is not whole, and may lack a CYC (SKL168).
  if (!is_first) measure_pace(*known_);
  cycles_from_ = *known_;
  cycles_ = 0;
}

void Clock::apply_cbr(std::uint8_t ratio) {
  if (ratio == core_ratio_) return;
  cycles_from_ = ticks().value_or(0);
  cycles_ = 0;
  core_ratio_ = ratio;
  pace_ = ratio != 0 ? Pace{config_->nom_freq, ratio} : Pace{};
}

std::uint64_t Clock::crystal_time() const {
  return crystal_origin_ + crystal_ticks_ * config_->ctc_numerator / config_->ctc_denominator;
}

std::uint64_t Clock::counted_ticks() const {
  return cycles_from_ + (cycles_ == 0 ? 0 : cycles_ * pace_.ticks / pace_.cycles);
}

std::optional<std::uint64_t> Clock::ticks() const {
  if (!known_) return std::nullopt;
  return std::max(*known_, counted_ticks());
}

std::optional<std::uint64_t> Clock::to_ns(std::uint64_t ticks) const {
  if (!config_->time_conversion) return std::nullopt;
  // Of all counter values with these low bits, the one nearest to the recording's.
  const std::uint64_t reference = config_->time_conversion->reference_ticks;
  const std::int64_t distance =
      static_cast<std::int64_t>((ticks - reference) << (64 - tsc_bits)) >> (64 - tsc_bits);
  return config_->time_conversion->to_ns(reference == 0 ? ticks : reference + distance);
}

double Clock::cycles_per_ns() const {
  constexpr double usual_bus_ghz = 0.1;
  const TimeConversion& conversion = *config_->time_conversion;
  const double tsc_ghz = static_cast<double>(std::uint64_t{1} << conversion.shift) / conversion.multiplier;
  if (core_ratio_ == 0) return tsc_ghz;
  return core_ratio_ * (config_->nom_freq != 0 ? tsc_ghz / config_->nom_freq : usual_bus_ghz);
}

std::optional<Clock::Anchor> Clock::anchor() const {
  if (!known_) return std::nullopt;
  if (crystal_bits_ == 0) return Anchor{*ticks(), std::nullopt, core_ratio_};
  return Anchor{crystal_time(), static_cast<std::uint16_t>(crystal_), core_ratio_};
}

}  // namespace tracedec::pt
