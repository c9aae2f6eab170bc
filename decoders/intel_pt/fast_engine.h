#pragma once

#include <cstdint>

#include "decoders/block_graph.h"
#include "decoders/flow_builder.h"
#include "decoders/intel_pt/segment.h"

namespace tracedec::pt {

/// Decodes a segment on the block graph. Returns how many of its bytes lay in gaps.
/// `isa` is the mode before and after it, for a header that does not give one.
std::uint64_t decode_fast(const Segment& segment, const Config& config, GraphCache& graphs, BlockTable& table,
                          FlowBuilder& flow, Isa& isa);

}  // namespace tracedec::pt
