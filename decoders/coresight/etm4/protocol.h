#pragma once

#include "core/protocol.h"

namespace tracedec::etm4 {

/// ETMv4 and its successor ETE, which differ in a few packets. `name` is "etm4" or "ete".
Protocol protocol(std::string_view name);

}  // namespace tracedec::etm4
