#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tracedec/export.h"

namespace tracedec {

/// Later releases may add causes.
enum class GapCause : std::uint8_t {
  aux_lost,          ///< The kernel or perf dropped trace because the buffer was full.
  overflow,          ///< The trace unit dropped packets.
  bad_packet,        ///< Bytes that are no packet, or a packet that cannot be where it is.
  missing_image,     ///< The code that ran is not available.
  wrong_image,       ///< The only file found for the code has another build id.
  code_mismatch,     ///< The code does not fit the trace.
  file_truncated,    ///< The recording ends early.
  unsupported,       ///< The trace uses a feature that the engine cannot follow.
  guest,             ///< A virtual machine ran, and its code was not given.
  overwritten,       ///< Between two snapshots or AUX samples, where trace is dropped on purpose.
  events_discarded,  ///< Another profiler dropped events or samples, as its buffer was full.
  not_recorded,      ///< Another profiler reports a gap, and no cause.
  file_damaged,      ///< A part of the recording cannot be read; what follows it can.
  over_limit,        ///< The recording has more of something than tracedec takes.
};

/// The name used in all output, such as "aux-lost".
TRACEDEC_API std::string_view name(GapCause cause);

/// A stretch of execution that the flow does not show.
struct Gap {
  GapCause cause{};
  std::uint64_t offset = 0;  ///< Where in the input file.
  std::optional<std::int32_t> cpu{};
  std::optional<std::int32_t> tid{};
  std::optional<std::uint64_t> time_ns{};
  std::optional<std::uint64_t> last_ip{};    ///< The thread's last instruction before the gap.
  std::optional<std::uint64_t> resume_ip{};  ///< The thread's first instruction after it.
  std::string detail{};                      ///< For people to read.
};

}  // namespace tracedec
