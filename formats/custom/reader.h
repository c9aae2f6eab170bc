#pragma once

#include <memory>

#include "core/recording.h"
#include "tracedec/extensions.h"

namespace tracedec::custom {

/// Reads a file of a format that a user of the library has added.
Result<Recording> read(const CustomFormat& format, const std::shared_ptr<File>& file);

}  // namespace tracedec::custom
