#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "decoders/intel_pt/config.h"
#include "decoders/intel_pt/packet.h"

namespace tracedec::pt {

/// Works out the time stamp counter from the timing packets. TSC sets it, TMA ties it to the crystal clock,
/// each MTC moves it to that clock's next tick, and CYC fills in between.
class Clock {
 public:
  explicit Clock(const Config& config) : config_(&config) {}

  /// Returns whether it was a timing packet.
  bool apply(const Packet& packet);
  void apply_mtc(std::uint64_t payload);

  void count_cycles(std::uint64_t cycles) {
    cycles_ += cycles;
    new_cycles_ += cycles;
  }
  /// What CYC packets have counted since it was last taken.
  bool has_new_cycles() const { return new_cycles_ != 0; }
  std::uint64_t take_new_cycles() { return std::exchange(new_cycles_, 0); }

  /// 0 before the first CBR.
  std::uint8_t core_ratio() const { return core_ratio_; }

  /// The core's frequency. Only for a recording that relates the counter to its clock.
  double cycles_per_ns() const;

  /// The 56 bits that the trace has. None before the first TSC.
  std::optional<std::uint64_t> ticks() const;
  std::optional<std::uint64_t> time_ns() const { return ticks() ? to_ns(*ticks()) : std::nullopt; }

  /// None if the recording does not relate the counter to its clock.
  std::optional<std::uint64_t> to_ns(std::uint64_t ticks) const;

  /// What TSC, TMA and CBR packets would say at the last tick of the crystal clock.
  struct Anchor {
    std::uint64_t tsc;
    std::optional<std::uint16_t> ctc;
    std::uint8_t core_ratio;
  };
  std::optional<Anchor> anchor() const;

 private:
  /// So many ticks of the counter in so many core cycles.
  struct Pace {
    std::uint64_t ticks = 0;
    std::uint64_t cycles = 1;
  };

  void apply_tsc(std::uint64_t ticks);
  void apply_cbr(std::uint8_t ratio);
  void measure_pace(std::uint64_t now);
  std::uint64_t crystal_time() const;
  std::uint64_t counted_ticks() const;

  const Config* config_;
  std::optional<std::uint64_t> known_;  // The counter at the last TSC or MTC.
  std::uint64_t cycles_from_ = 0;       // The counter when `cycles_` was 0.
  std::uint64_t cycles_ = 0;
  std::uint64_t new_cycles_ = 0;
  Pace pace_;
  std::uint8_t core_ratio_ = 0;
  bool after_psb_ = false;

  std::uint64_t crystal_origin_ = 0;  // The counter at the crystal tick that TMA gave.
  std::uint64_t crystal_ticks_ = 0;   // Since then.
  std::uint32_t crystal_ = 0;         // The crystal clock's low bits now,
  unsigned crystal_bits_ = 0;         // of which so many are known; 0 until TMA.
};

}  // namespace tracedec::pt
