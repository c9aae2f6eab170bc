#pragma once

#include "core/call_graph.h"

namespace tracedec {

/// The profile must have lines, and the true callers of its calls.
CallGraph make_call_graph(const Profile& profile);

}  // namespace tracedec
