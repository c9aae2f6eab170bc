#pragma once

#include <optional>
#include <string_view>

#include "core/recording.h"
#include "tracedec/options.h"
#include "tracedec/result.h"

namespace tracedec::raw {

bool is_arm_protocol(std::string_view protocol);

/// A dump of a CoreSight trace buffer. Adds its streams, and a warning that says what was assumed.
std::optional<Error> add_arm_dump(TraceRun dump, std::string_view protocol, const Options& options,
                                  Recording& recording);

}  // namespace tracedec::raw
