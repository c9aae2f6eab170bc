#pragma once

#include <intel-pt.h>

#include "core/code.h"
#include "decoders/intel_pt/config.h"

namespace tracedec::pt {

/// A stream's settings in libipt's terms. `space` gives addresses to the filters that name a file.
pt_config libipt_config(const Config& config, std::span<std::uint8_t> trace, const Code& code,
                        const AddressSpace& space);

}  // namespace tracedec::pt
