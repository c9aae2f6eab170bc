#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/trace.h"

namespace tracedec::perf {

/// What a ring buffer held at one time.
struct RingCopy {
  TraceChunk chunk{};
  std::int32_t pid = unknown_id;  ///< These two only if all of it is one thread's.
  std::int32_t tid = unknown_id;
  std::optional<std::uint64_t> begin{};  ///< In the buffer, if that is known.
};

/// Joins the copies that overlap, so that each byte is in one run. A gap lies between the runs.
std::vector<TraceRun> join_ring_copies(std::vector<RingCopy> copies, Bytes sync_marker);

TraceLoss overwritten_at(std::uint64_t input_offset, std::int32_t tid);

}  // namespace tracedec::perf
