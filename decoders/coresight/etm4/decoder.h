#pragma once

#include <memory>

#include "core/protocol.h"

namespace tracedec::etm4 {

std::unique_ptr<Decoder> make_decoder(const DecodeSetup& setup);

}  // namespace tracedec::etm4
