#pragma once

#include <cstdint>
#include <memory>

#include "core/period.h"
#include "core/timeline.h"
#include "stages/frame_filter.h"
#include "stages/inline_frames.h"

namespace tracedec {

/// The stage that takes a sample of each thread once a period, and a last one for the remainder.
std::unique_ptr<CallStage> make_sampler(Period period, const BlockTable& table, Symbols& symbols,
                                        FrameFilter& filter, TimelineWriter& writer);

}  // namespace tracedec
