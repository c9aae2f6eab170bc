#pragma once

#include "core/profile.h"
#include "formats/text/output.h"

namespace tracedec {

/// A line for each distinct stack, as flame graph tools read it. Frames merge by the names shown.
void write_folded(const Profile& profile, Weight weight, bool full_names, Output& output);

}  // namespace tracedec
