#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "core/recording.h"
#include "formats/coresight/frames.h"
#include "tracedec/result.h"

namespace tracedec::coresight {

/// The values of the setting "profile".
enum Profile : std::uint8_t { application, real_time, microcontroller };

/// The values of the setting "arch".
enum Architecture : std::uint8_t { armv7 = 7, armv8 = 8, recent_or_unknown = 9 };

/// The values of the setting "tid_in".
enum ThreadIdPlace : std::uint8_t { in_context_id = 1, in_vmid = 2 };

/// How a dump of a trace buffer is laid out.
enum class Layout : std::uint8_t { unframed, memory, port, dstream };

/// Gives the stream, as yet without runs, of the source with a trace ID; without one, of an unframed
/// buffer's only source, or of any source if the frames hold no trace.
using DescribeSource = std::function<TraceStream(std::optional<std::uint8_t> trace_id)>;

/// Adds a stream for each source that has bytes in the dump, and always at least one.
void add_dump(TraceRun dump, Layout layout, const DescribeSource& describe, Recording& recording);

/// For bytes that no described source wrote.
TraceStream unknown_source(std::optional<std::uint8_t> trace_id);

/// Makes padding of every other source's bytes. Losses that may have cost this source trace stay.
std::optional<Error> keep_only_source(std::uint8_t trace_id, Recording& recording);

}  // namespace tracedec::coresight
