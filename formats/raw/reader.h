#pragma once

#include <memory>
#include <string_view>

#include "core/recording.h"

namespace tracedec::raw {

/// A file that is nothing but one stream of trace, such as a dump of a trace buffer.
Recording read(const std::shared_ptr<File>& file, std::string_view protocol);

}  // namespace tracedec::raw
