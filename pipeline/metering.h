#pragma once

#include "core/meter.h"
#include "pipeline/session_state.h"

namespace tracedec {

/// Where a stream's cycles would come from if a stage needed them. Reads a little of the trace.
CycleSource cycle_source_of(const SessionState& session, const TraceStream& stream);

/// What the stages need, as far as the stream has it.
Metering metering_for(const SessionState& session, const TraceStream& stream);

}  // namespace tracedec
