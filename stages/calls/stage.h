#pragma once

#include <memory>

#include "core/block_table.h"
#include "core/calls.h"
#include "core/symbols.h"
#include "stages/calls/blind_spots.h"
#include "tracedec/stage.h"

namespace tracedec::calls {

/// How long flow is held back, in blocks, so that a stack gets the callers that later returns reveal.
inline constexpr std::size_t default_hindsight = 2 << 20;

/// The stage that turns flow into calls for `next`.
std::unique_ptr<Stage> make_stage(const BlockTable& table, Symbols& symbols, BlindSpots blind_spots,
                                  CallStage& next, std::size_t hindsight = default_hindsight);

}  // namespace tracedec::calls
