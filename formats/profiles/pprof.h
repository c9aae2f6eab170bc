#pragma once

#include <string>

#include "core/profile.h"
#include "formats/text/output.h"

namespace tracedec {

/// pprof's gzipped profile.proto, with a sample type for each measure and a location for each real frame.
void write_pprof(const Profile& profile, Weight default_weight, const std::string& comment, Sink sink);

}  // namespace tracedec
