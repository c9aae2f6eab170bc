#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/trace.h"

namespace tracedec::perf {

/// Where two copies of one ring buffer meet: `earlier` up to `earlier_end`, and `later` from `later_begin`,
/// hold each byte once.
struct Seam {
  std::size_t earlier_end;
  std::size_t later_begin;
};

/// None unless they share a sync point and all that follows it in `earlier`. Less would prove nothing, as a
/// loop gives the same bytes again and again; and without a shared sync point nothing is decoded twice.
std::optional<Seam> find_seam(Bytes earlier, Bytes later, Bytes sync_marker);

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
