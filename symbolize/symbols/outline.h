#pragma once

#include "core/outline.h"
#include "symbolize/symbols/locations.h"

namespace tracedec {

/// Parses all of an image's debug information.
Outline read_outline(ImageTables& tables, Locations& locations);

}  // namespace tracedec
