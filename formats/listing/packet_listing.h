#pragma once

#include <string>

#include "core/protocol.h"

namespace tracedec::listing {

/// Says whose packets follow. It starts with `#`.
std::string run_heading(const TraceStream& stream, const TraceRun& run);

std::string packet_line(const PacketView& packet, bool color);
std::string packet_json(const PacketView& packet, const TraceStream& stream, const TraceRun& run);

}  // namespace tracedec::listing
