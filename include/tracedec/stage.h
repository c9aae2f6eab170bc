#pragma once

#include "tracedec/flow.h"

namespace tracedec {

/// Receives the flow, in order, on the thread that runs the session.
class TRACEDEC_API Stage {
 public:
  virtual ~Stage() = default;

  /// Whether the stage uses `EventKind::time`. Without it, only the start of each batch is sure to be timed.
  virtual bool needs_time() const { return false; }

  /// Whether it uses `Batch::cycles`, and `Batch::durations`.
  virtual bool needs_cycles() const { return false; }
  virtual bool needs_durations() const { return false; }

  /// Returns false to end the run.
  virtual bool consume(const Batch& batch) = 0;

  /// Called once after the last batch.
  virtual void finish() {}
};

}  // namespace tracedec
