#pragma once

#include <memory>

#include "core/protocol.h"

namespace tracedec::pt {

std::unique_ptr<Decoder> make_decoder(const DecodeSetup& setup);

}  // namespace tracedec::pt
