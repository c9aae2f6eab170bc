#pragma once

#include <cstdint>
#include <memory>

#include "core/timeline.h"
#include "stages/frame_filter.h"
#include "stages/inline_frames.h"

namespace tracedec {

/// The stage that tells when functions are entered and left. Inlined ones count if the filter counts them, or
/// names them. An event is held back until its frame has lasted `min_duration_ns`.
std::unique_ptr<CallStage> make_frame_events(const BlockTable& table, Symbols& symbols, FrameFilter& filter,
                                             std::uint64_t min_duration_ns, TimelineWriter& writer);

}  // namespace tracedec
