#pragma once

#include "core/profile.h"
#include "core/timeline.h"
#include "stages/frame_filter.h"
#include "stages/inline_frames.h"
#include "stages/sampled/locator.h"

namespace tracedec::sampled {

/// Each event is a counter.
Profile make_profile(Locator& locator, InlineFrames& frames, Detail detail);

/// In order of time.
void write_samples(Locator& locator, FrameFilter& filter, TimelineWriter& writer);

}  // namespace tracedec::sampled
