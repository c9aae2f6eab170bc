#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/protocol.h"
#include "decoders/coresight/etm4/packet.h"

namespace tracedec::etm4 {

/// Part of a run in memory, with the slack that a `PacketReader` needs.
class LoadedBytes {
 public:
  /// Short at the end of the run, or if the file has shrunk.
  Bytes load(const TraceRun& run, std::uint64_t position, std::uint64_t size);

 private:
  std::vector<std::uint8_t> bytes_;
};

/// Where one window's flow ends and the next one's begins.
///
/// After a sync point, atoms may come before the first address, and only the decoder that was already running
/// can follow them. So it goes on to that address, while the next one only listens.
struct Handover {
  std::uint64_t sync;  ///< The A-Sync.
  std::uint64_t flow;  ///< Where a Trace Info, a context and an address have all come.
};

/// The first A-Sync that starts in `[from, limit)`.
std::optional<std::uint64_t> next_sync(const TraceRun& run, std::uint64_t from, std::uint64_t limit,
                                       LoadedBytes& scratch);

/// The first whose A-Sync starts in `[from, limit)`. A sync point with no address before the next is none.
std::optional<Handover> find_handover(const TraceRun& run, std::uint64_t from, std::uint64_t limit,
                                      const Config& config, LoadedBytes& scratch);

}  // namespace tracedec::etm4
