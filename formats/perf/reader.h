#pragma once

#include <memory>

#include "core/files.h"
#include "core/recording.h"
#include "tracedec/result.h"

namespace tracedec::perf {

/// Whether a file that begins with these bytes is a perf.data, of either byte order.
bool recognises(Bytes head);

/// Indexes a perf.data in file or pipe mode, and what belongs to it in its folder. The caller puts the file's
/// name before any error.
Result<Recording> read(const std::shared_ptr<File>& file, const std::string& folder = {});

}  // namespace tracedec::perf
