#pragma once

#include <memory>

#include "stages/frame_filter.h"
#include "stages/inline_frames.h"
#include "tracedec/stage.h"

namespace tracedec {

/// The stage that passes on only the instructions that a filter admits, and all gaps. Where an inlined
/// function begins or ends within a block, that makes new blocks.
std::unique_ptr<CallStage> make_flow_filter(BlockTable& table, Symbols& symbols, FrameFilter& filter,
                                            Stage& next);

}  // namespace tracedec
