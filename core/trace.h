#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/files.h"
#include "core/sideband.h"
#include "tracedec/gap.h"

namespace tracedec {

/// Trace bytes that lie side by side in a file.
struct TraceChunk {
  const File* file = nullptr;  ///< The input, or a spool; owned by the recording.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint64_t input_offset = 0;  ///< What users are told: for a spool, where the packed bytes lie.
  /// Not before the last of these bytes was written. Orders them against side-band that has no time.
  Moment moment = 0;
};

/// Trace that the recording itself says is missing.
struct TraceLoss {
  GapCause cause{};
  std::uint64_t input_offset = 0;
  std::optional<std::uint64_t> time_ns{};
  std::int32_t tid = unknown_id;
  std::string detail{};
  std::uint64_t discarded_events = 0;
};

/// Trace bytes that the hardware wrote without a break. Packets may span chunks. May be empty.
class TraceRun {
 public:
  void append(const TraceChunk& chunk);

  std::uint64_t size() const { return ends_.empty() ? 0 : ends_.back(); }

  /// Copies from `position` within the run; short at its end, or if the file has shrunk.
  std::size_t read(std::uint64_t position, std::span<std::uint8_t> into) const;

  std::uint64_t input_offset(std::uint64_t position) const;
  Moment moment(std::uint64_t position) const;

  /// The thread that all of the run belongs to, where the recording says so.
  std::int32_t pid = unknown_id;
  std::int32_t tid = unknown_id;
  /// Cut out of a ring buffer or following a loss, so bytes before the first sync point are no surprise.
  bool starts_anywhere = false;
  std::vector<TraceLoss> losses_after{};

 private:
  std::size_t chunk_at(std::uint64_t position) const;

  std::vector<TraceChunk> chunks_;
  std::vector<std::uint64_t> ends_;
};

/// A range that the hardware was told to trace: offsets in the file `path`, or addresses without one.
struct AddressFilter {
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  std::string path{};
};

/// How the trace unit was set up. Each protocol documents its names in docs/.
using Registers = std::map<std::string, std::uint64_t, std::less<>>;

/// All that one trace buffer received, in order: one CPU's trace, or one thread's.
struct TraceStream {
  std::string protocol{};  ///< A name for `--raw`.
  std::int32_t cpu = unknown_id;
  std::string name{};  ///< Of the source and its buffer, where the recording has names.
  std::optional<std::uint8_t> trace_id{};
  /// For a core with memory of its own and no processes: the made-up `pid`, below -1, of its mappings.
  std::optional<std::int32_t> memory{};
  Registers registers{};
  std::vector<AddressFilter> filters{};
  std::vector<TraceRun> runs{};
  std::uint64_t padding = 0;  ///< Payload that is in no run: alignment, and bytes stored twice.

  std::uint64_t size() const;
};

/// The one thread that a stream's trace belongs to, or `unknown_id`.
inline std::int32_t thread_of(const TraceStream& stream) {
  return stream.cpu == unknown_id && !stream.runs.empty() ? stream.runs.front().tid : unknown_id;
}

/// Turns the trace's time stamp counter into the side-band's nanoseconds, as perf_event_open(2) lays down.
struct TimeConversion {
  std::uint16_t shift = 0;
  std::uint32_t multiplier = 1;
  std::uint64_t zero = 0;
  /// Some full counter value from the recording, for the high bits that the trace leaves out.
  std::uint64_t reference_ticks = 0;
  /// A counter of fewer than 64 bits, which `mask` covers, is extended from the full value `cycles`.
  std::uint64_t cycles = 0;
  std::uint64_t mask = ~std::uint64_t{0};

  std::uint64_t to_ns(std::uint64_t ticks) const {
    ticks = cycles + ((ticks - cycles) & mask);
    const std::uint64_t low = ticks & ((std::uint64_t{1} << shift) - 1);
    return zero + (ticks >> shift) * multiplier + ((low * multiplier) >> shift);
  }
};

}  // namespace tracedec
