#pragma once

#include <string>
#include <string_view>

#include "core/scope.h"

/// What viewers show. All of it is valid UTF-8 with no control characters.
namespace tracedec::labels {

std::string clean(std::string_view text);

std::string function(const Scope& scope, bool full_name);

/// For where nothing else tells an inlined function from a real one.
std::string frame(const Scope& scope, bool full_name);

/// As much as is known of which thread a batch is of.
std::string thread(const Batch& batch);

}  // namespace tracedec::labels
