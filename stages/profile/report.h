#pragma once

#include "core/report.h"
#include "stages/frame_filter.h"

namespace tracedec {

/// Drops what ran outside the filter's function, and charges what is too deep to its deepest admitted caller.
void apply(FrameFilter& filter, Profile& profile);

/// How much a profile must tell apart for a grouping.
Detail detail_for(Grouping by);

Report make_report(const Profile& profile, Grouping by, Weight weight);

}  // namespace tracedec
