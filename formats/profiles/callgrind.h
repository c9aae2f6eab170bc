#pragma once

#include <string>

#include "core/call_graph.h"
#include "core/sources.h"
#include "formats/text/output.h"

namespace tracedec {

/// Callgrind's format, with an event for each measure; viewers show `first` by default.
void write_callgrind(const CallGraph& graph, Weight first, const std::string& comment, Sources& sources,
                     Output& output);

}  // namespace tracedec
