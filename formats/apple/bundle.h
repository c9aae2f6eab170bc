#pragma once

#include "core/recording.h"
#include "tracedec/options.h"

namespace tracedec::apple {

bool is_bundle(const std::string& folder);
Result<Recording> read_bundle(const std::string& folder, const Options& options);

}  // namespace tracedec::apple
