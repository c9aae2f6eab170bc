#pragma once

#include "formats/html/catalog.h"

namespace tracedec::html {

/// The stacks, merged by function, as far as there is room. A frame's total includes the callees that were
/// left out.
std::string flames_json(const Profile& profile, const Catalog& catalog, const Scales& scales);

}  // namespace tracedec::html
