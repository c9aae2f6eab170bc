#pragma once

#include <cstdint>

#include "decoders/flow_builder.h"
#include "decoders/intel_pt/reference_images.h"
#include "decoders/intel_pt/segment.h"

namespace tracedec::pt {

/// Decodes a segment with libipt's block decoder. Returns how many of its bytes lay in gaps.
/// `isa` is the mode before and after it, for a header that does not give one.
std::uint64_t decode_with_libipt(const Segment& segment, const Config& config, ReferenceImages& images,
                                 BlockTable& table, FlowBuilder& flow, Isa& isa);

}  // namespace tracedec::pt
