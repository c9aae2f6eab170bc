#pragma once

#include <optional>

#include "core/code.h"
#include "core/counts.h"

namespace tracedec {

/// What counts know a file by: its build id, or else a checksum. None for code that no file describes.
std::optional<Counts::CodeKey> key_of_file(const Image& image);

}  // namespace tracedec
