#pragma once

#include <cstdint>
#include <memory>

#include "core/timeline.h"
#include "stages/frame_filter.h"
#include "stages/inline_frames.h"

namespace tracedec {

struct Period {
  Weight unit{};  ///< Instructions, cycles or time.
  std::uint64_t length = 1;
};

/// The stage that takes a sample of each thread once a period, and a last one for the remainder.
std::unique_ptr<CallStage> make_sampler(Period period, const BlockTable& table, Symbols& symbols,
                                        FrameFilter& filter, TimelineWriter& writer);

}  // namespace tracedec
