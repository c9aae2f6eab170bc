#pragma once

#include <memory>

#include "core/protocol.h"

/// The Instrumentation Trace Macrocell of M-profile cores, for which OpenCSD 1.3 has no decoder.
namespace tracedec::itm {

/// Gives what software wrote to the stimulus ports. The window at 0 gets its whole run.
std::unique_ptr<Decoder> make_decoder(const DecodeSetup& setup);

bool list_packets(const Recording& recording, const TraceStream& stream, const TraceRun& run,
                  const PacketVisitor& visit);

}  // namespace tracedec::itm
