#pragma once

#include <cstdint>
#include <optional>

#include "core/protocol.h"

namespace tracedec {

/// Writes the marks of a piece's meters. Each is put after the blocks that the piece has at that moment.
class MeterWriter {
 public:
  MeterWriter(const Window& window, Piece& piece)
      : metering_(window.metering), piece_(piece), starts_run_(window.begin == 0) {}

  bool is_on() const { return metering_.any(); }
  bool has_counts() const { return metering_.has_counts; }
  bool has_time() const { return piece_.marked_time.has_value(); }
  bool counts_cycles() const { return metering_.cycles == CycleSource::counted; }
  bool takes_time() const { return metering_.durations || metering_.cycles == CycleSource::estimated; }

  /// From now on, whatever runs is not in the flow. That lasts until `resume`, or the next block.
  void pause();
  void resume() { paused_at_.reset(); }

  /// Cycles that end with the last block.
  void mark_cycles(std::uint64_t cycles) {
    if (counts_cycles()) mark(piece_.cycles, cycles);
  }
  /// Cycles that end at no known instruction, and so join the next interval.
  void carry_cycles(std::uint64_t cycles) { piece_.cycles.rest.amount += counts_cycles() ? cycles : 0; }
  /// Cycles in which tracing was off.
  void pass_over_cycles(std::uint64_t cycles) { piece_.cycles.unattributed += counts_cycles() ? cycles : 0; }

  /// `cycles_per_ns` is for the estimate.
  void mark_time(std::uint64_t time_ns, double cycles_per_ns);
  /// The next interval of time holds some that passed in an earlier gap.
  void note_late_time() { piece_.durations.rest.broken = true; }

  /// Tracing was off for a while that the trace does not measure apart, as before Arm's Trace On.
  void note_restart();
  /// As `mark_cycles`, for a counter that runs on while tracing is off, and is reported with the first
  /// branch after it has reached a threshold.
  void mark_cycles_over(std::uint64_t threshold, std::uint64_t cycles);

 private:
  void mark(Meter& meter, std::uint64_t amount) {
    const std::size_t position = piece_.blocks.size();
    meter.marks.push_back(
        {meter.rest.amount + amount, static_cast<std::uint32_t>(position), meter.rest.broken});
    meter.rest = {.broken = paused_at_ == position};
  }

  Metering metering_;
  Piece& piece_;
  bool starts_run_;
  std::optional<std::size_t> paused_at_;
  std::optional<std::size_t> restarted_at_;  // Since the last count.
};

}  // namespace tracedec
