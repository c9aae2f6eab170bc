#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "formats/perf/aux_buffer.h"
#include "formats/perf/record_scanner.h"

/// Makes the buffers of a cut or damaged file tell what is sure, and no more. Their fills are in file order.
namespace tracedec::perf {

using AuxBuffers = std::map<std::uint32_t, AuxBuffer>;

struct Salvage {
  std::uint64_t withheld_bytes = 0;
  std::vector<TraceLoss> unplaced{};  ///< Damage that breaks no buffer's trace.
};

/// Takes back payloads whose AUXTRACE record is destroyed, withholds trace whose side-band may be lost, and
/// adds a fill for each break. The damage must outlive the buffers.
Salvage salvage(AuxBuffers& buffers, std::span<const Damage> damage, const CutRules& rules);

}  // namespace tracedec::perf
