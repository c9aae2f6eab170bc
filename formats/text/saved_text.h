#pragma once

#include <string>

#include "core/files.h"

namespace tracedec::text {

/// A text file, however an editor saved it, as UTF-8 with no byte order mark and a line feed for each line
/// end. UTF-16 is known by its mark.
std::string saved_text(Bytes bytes);

}  // namespace tracedec::text
