#pragma once

#include "decoders/intel_pt/clock.h"
#include "decoders/intel_pt/segment.h"
#include "decoders/meter_writer.h"

namespace tracedec::pt {

/// Whether the trace has CYC packets, TSC packets without them, or neither.
CycleSource cycle_source(const TraceStream& stream);

/// Turns a segment's timing packets into marks. With CYC, an interval ends at the instruction that the
/// packet after the CYC is about; without, wherever the flow is at an MTC or TSC.
class Stopwatch {
 public:
  /// `clock` has read the header.
  Stopwatch(const Config& config, const Header& header, Clock& clock, MeterWriter& meters);

  bool is_on() const { return meters_.is_on(); }
  bool follows_cyc() const { return follows_cyc_; }

  /// Call when the clock and the flow have taken a packet. `traced`: what runs next will be in the flow.
  void after(Kind packet, bool traced);

  /// For the inner loop, in place of `after`: whether an interval ends at the next branch, and its end.
  bool is_due() const { return clock_.has_new_cycles(); }
  void mark();

  void end() { meters_.carry_cycles(clock_.take_new_cycles()); }

 private:
  void mark_time();

  Clock& clock_;
  MeterWriter& meters_;
  bool follows_cyc_;
  bool has_threshold_;
  // From an overflow, in which timing packets are lost, to the next MTC or TSC.
  bool clock_is_behind_ = false;
  bool after_cyc_ = false;  // With no other timing packet since.
};

/// Runs a stopwatch beside libipt, which does not tell cycles, on packets that it is known to have used.
class TrailingStopwatch {
 public:
  TrailingStopwatch(const Segment& segment, const Config& config, MeterWriter& meters);

  /// libipt has read up to `limit`, and the flow has all branches that it used for that.
  void pass_branches(const std::uint8_t* limit);
  /// Up to and including the next packet of a kind, if that starts before `limit`.
  void pass_next(Kind kind, const std::uint8_t* limit);
  /// In a gap: up to `limit`, where the flow resumes.
  void pass_gap(const std::uint8_t* limit);
  void end();

 private:
  void pass_up_to(const std::uint8_t* limit, bool in_gap);

  PacketReader reader_;
  Clock clock_;
  Stopwatch stopwatch_;
};

}  // namespace tracedec::pt
