#pragma once

#include <vector>

#include "core/protocol.h"

namespace tracedec::opencsd {

/// "etm3", "ptm", "stm" and "itm": the CoreSight protocols that have one engine.
std::vector<Protocol> protocols();

}  // namespace tracedec::opencsd
