#pragma once

#include "core/recording.h"
#include "tracedec/options.h"

namespace tracedec::oprofile {

bool holds_samples(const std::string& folder);
Result<Recording> read_folder(const std::string& folder, const Options& options);

}  // namespace tracedec::oprofile
