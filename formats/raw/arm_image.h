#pragma once

#include "core/trace.h"
#include "tracedec/options.h"

namespace tracedec::raw {

/// "profile" and "arch" of the core that an image was built for, as far as it is an ELF file that says so.
Registers core_settings_of(const ImageOption& image);

}  // namespace tracedec::raw
