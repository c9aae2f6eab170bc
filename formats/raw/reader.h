#pragma once

#include <memory>
#include <string_view>

#include "core/recording.h"
#include "tracedec/options.h"
#include "tracedec/result.h"

namespace tracedec::raw {

/// A file that is nothing but trace, such as a dump of a trace buffer.
Result<Recording> read(const std::shared_ptr<File>& file, std::string_view protocol, const Options& options);

}  // namespace tracedec::raw
