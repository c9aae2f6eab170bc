#pragma once

#include "tracedec/flow.h"

namespace tracedec {

/// Where the block before an event led; `no_address` if the trace does not say.
std::uint64_t reached_before(const Batch& batch, std::size_t event);

}  // namespace tracedec
