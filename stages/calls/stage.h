#pragma once

#include <functional>
#include <memory>

#include "core/block_table.h"
#include "core/calls.h"
#include "core/symbols.h"
#include "stages/calls/blind_spots.h"
#include "tracedec/stage.h"

namespace tracedec::calls {

struct Setup {
  BlindSpots blind_spots{{}, {}};
  /// How long flow is held back, in blocks, so that a stack gets the callers that later returns reveal.
  std::size_t hindsight = 2 << 20;
  bool has_thread = false;              ///< For the next stage. The result is the same without.
  std::function<void()> on_too_deep{};  ///< Called at the end, if a stack reached the limit.
};

/// The stage that turns flow into calls for `next`.
std::unique_ptr<Stage> make_stage(const BlockTable& table, Symbols& symbols, CallStage& next, Setup setup);

}  // namespace tracedec::calls
