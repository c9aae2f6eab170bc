#pragma once

#include <cstdint>
#include <memory>

#include "core/timeline.h"
#include "formats/listing/spelling.h"
#include "formats/text/output.h"

namespace tracedec::listing {

/// What frame events are called. Calls are of real functions, and have no line at the end of the trace.
enum class FrameWords : std::uint8_t { call_and_return, enter_and_leave };

/// Writes samples and frame events as lines.
std::unique_ptr<TimelineWriter> make_timeline_listing(const Spelling& spelling, FrameWords words,
                                                      Output& output);

}  // namespace tracedec::listing
