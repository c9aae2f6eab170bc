#pragma once

#include <memory>

#include "stages/frame_filter.h"
#include "stages/recorded/call_walker.h"
#include "stages/samples.h"

namespace tracedec::recorded {

/// As `tracedec::make_frame_events`. What is inlined shows only around the calls that it makes.
std::unique_ptr<Listener> make_frame_events(const Measures& measures, FrameFilter& filter,
                                            std::uint64_t min_duration_ns, TimelineWriter& writer);

/// As `tracedec::make_sampler`. A call's own instructions and cycles fall in its last stretch.
std::unique_ptr<Listener> make_sampler(Period period, const Measures& measures, FrameFilter& filter,
                                       TimelineWriter& writer);

}  // namespace tracedec::recorded
