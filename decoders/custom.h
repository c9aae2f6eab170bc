#pragma once

#include "core/protocol.h"
#include "tracedec/extensions.h"

namespace tracedec::custom {

/// For a decoder that a user of the library has added, which must outlive it.
Protocol protocol(const CustomDecoder& decoder);

}  // namespace tracedec::custom
