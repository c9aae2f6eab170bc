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
    case Kind::tsc:
      base_ = packet.payload;
      cycles_ = 0;
      crystal_bits_ = 0;
      return true;
    case Kind::tma:
      if (!base_ || config_->ctc_numerator == 0 || config_->ctc_denominator == 0) return true;
      crystal_origin_ = *base_ - packet.extra;
      crystal_ticks_ = 0;
      crystal_ = static_cast<std::uint32_t>(packet.payload);
      crystal_bits_ = std::min(tma_bits, config_->mtc_freq + mtc_bits);
      return true;
    case Kind::mtc: apply_mtc(packet.payload); return true;
    case Kind::cyc: count_cycles(packet.payload); return true;
    case Kind::cbr:
      base_ = ticks();
      cycles_ = 0;
      core_ratio_ = static_cast<std::uint8_t>(packet.payload);
      return true;
    default: return false;
  }
}

void Clock::apply_mtc(std::uint64_t payload) {
  if (crystal_bits_ == 0) return;
  const auto crystal = static_cast<std::uint32_t>(payload << config_->mtc_freq);
  crystal_ticks_ += (crystal - crystal_) & ((1U << crystal_bits_) - 1);
  crystal_ = crystal;
  crystal_bits_ = config_->mtc_freq + mtc_bits;
  base_ = crystal_time();
  cycles_ = 0;
}

std::uint64_t Clock::crystal_time() const {
  return crystal_origin_ + crystal_ticks_ * config_->ctc_numerator / config_->ctc_denominator;
}

std::optional<std::uint64_t> Clock::ticks() const {
  if (!base_ || cycles_ == 0 || core_ratio_ == 0) return base_;
  return *base_ + cycles_ * config_->nom_freq / core_ratio_;
}

std::optional<std::uint64_t> Clock::to_ns(std::uint64_t ticks) const {
  if (!config_->time_conversion) return std::nullopt;
  // Of all counter values with these low bits, the one nearest to the recording's.
  const std::uint64_t reference = config_->time_conversion->reference_ticks;
  const std::int64_t distance =
      static_cast<std::int64_t>((ticks - reference) << (64 - tsc_bits)) >> (64 - tsc_bits);
  return config_->time_conversion->to_ns(reference == 0 ? ticks : reference + distance);
}

std::optional<Clock::Anchor> Clock::anchor() const {
  if (!base_) return std::nullopt;
  if (crystal_bits_ == 0) return Anchor{*ticks(), std::nullopt, core_ratio_};
  return Anchor{crystal_time(), static_cast<std::uint16_t>(crystal_), core_ratio_};
}

}  // namespace tracedec::pt
