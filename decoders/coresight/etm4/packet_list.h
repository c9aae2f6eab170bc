#pragma once

#include "core/protocol.h"

namespace tracedec::etm4 {

/// Shows every byte of a run as part of a packet, or of a stretch that is none. False if the visitor stopped.
bool list_packets(const Recording& recording, const TraceStream& stream, const TraceRun& run,
                  const PacketVisitor& visit);

}  // namespace tracedec::etm4
