#pragma once

#include "formats/html/catalog.h"

namespace tracedec::html {

/// For each function of the catalog, as far as there is room, the lines that ran; and for each file, the text
/// around those.
std::string excerpts_json(const Contents& contents, const Catalog& catalog, const Scales& scales);

}  // namespace tracedec::html
