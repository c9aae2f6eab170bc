#pragma once

#include "core/recording.h"
#include "tracedec/options.h"

/// OProfile's session directories.
namespace tracedec::oprofile {

/// True for `oprofile_data`, the folder that it lies in, its `samples`, and a run in there.
bool holds_samples(const std::string& folder);

Result<Recording> read_folder(const std::string& folder, const Options& options);

}  // namespace tracedec::oprofile
