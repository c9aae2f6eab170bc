#pragma once

#include <optional>

#include "cli/request.h"

namespace tracedec::cli {

/// Adds what the request's plug-ins register to its options. They stay loaded for good.
std::optional<Error> load_plugins(Request& request);

}  // namespace tracedec::cli
