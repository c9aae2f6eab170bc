#pragma once

#include <memory>

#include "core/protocol.h"

namespace tracedec::etm4 {

std::unique_ptr<Decoder> make_decoder(const DecodeSetup& setup);

/// For `Protocol`.
CycleSource cycle_source(const TraceStream& stream);
bool splits_runs(const TraceStream& stream, Engine engine);

}  // namespace tracedec::etm4
