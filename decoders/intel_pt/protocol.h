#pragma once

#include "core/protocol.h"

namespace tracedec::pt {

/// Intel Processor Trace.
Protocol protocol();

}  // namespace tracedec::pt
