#pragma once

#include <memory>

#include "core/protocol.h"

namespace tracedec::opencsd {

/// Decodes "etm4", "ete", "etm3", "ptm" and "stm" streams with OpenCSD. The window at 0 gets its whole run,
/// and the other windows nothing.
std::unique_ptr<Decoder> make_decoder(const DecodeSetup& setup);

}  // namespace tracedec::opencsd
