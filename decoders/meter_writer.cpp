#include "decoders/meter_writer.h"

#include <algorithm>
#include <utility>

namespace tracedec {

void MeterWriter::pause() {
  paused_at_ = piece_.blocks.size();
  piece_.cycles.rest.broken = piece_.durations.rest.broken = true;
}

void MeterWriter::mark_time(std::uint64_t time_ns, double cycles_per_ns) {
  if (!takes_time()) return;
  if (!piece_.marked_time) piece_.marked_time = {time_ns, time_ns, cycles_per_ns};
  std::uint64_t& last_ns = piece_.marked_time->last_ns;
  const std::uint64_t duration_ns = std::max(time_ns, last_ns) - last_ns;
  last_ns += duration_ns;
  if (metering_.durations) mark(piece_.durations, duration_ns);
  if (metering_.cycles == CycleSource::estimated) mark(piece_.cycles, scaled(duration_ns, cycles_per_ns));
}

void MeterWriter::note_restart() {
  resume();
  restarted_at_ = piece_.blocks.size();
  piece_.durations.rest.broken = true;
  if (!counts_cycles()) piece_.cycles.rest.broken = true;
}

void MeterWriter::mark_cycles_over(std::uint64_t threshold, std::uint64_t cycles) {
  if (const auto restart = std::exchange(restarted_at_, std::nullopt)) {
    // A count that waited for a later branch shows that the break was shorter than the threshold. Its size
    // is a second witness, since a unit may commit several branches at once.
    const bool was_brief = piece_.blocks.size() > *restart + 1 && cycles < 2 * threshold;
    if (!was_brief) piece_.cycles.rest.broken = true;
  } else if (starts_run_ && piece_.cycles.marks.empty()) {
    piece_.cycles.rest.broken = true;  // The count began in trace that is lost.
  }
  mark_cycles(cycles);
}

}  // namespace tracedec
