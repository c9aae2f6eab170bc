#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/trace.h"
#include "tracedec/options.h"

/// What passes a `Selection`.
namespace tracedec {

inline constexpr std::uint64_t end_of_time = ~std::uint64_t{0};

inline bool selects_by_thread(const Selection& selection) {
  return !selection.pids.empty() || !selection.tids.empty();
}

inline bool selects_by_time(const Selection& selection) { return selection.from_ns || selection.to_ns; }

/// Whether it may leave anything out.
inline bool is_partial(const Selection& selection) {
  return selects_by_thread(selection) || !selection.cpus.empty() || selects_by_time(selection) ||
         selection.shard.count > 1;
}

/// Whether an id passes one of its lists.
inline bool is_selected(const std::vector<std::int32_t>& wanted, std::int32_t id) {
  return wanted.empty() || std::ranges::find(wanted, id) != wanted.end();
}

inline bool is_selected_thread(const Selection& selection, std::int32_t pid, std::int32_t tid) {
  return is_selected(selection.pids, pid) && is_selected(selection.tids, tid);
}

/// What has no time passes no selection by time.
inline bool is_selected_time(const Selection& selection, std::optional<std::uint64_t> time_ns) {
  if (!time_ns) return !selects_by_time(selection);
  return *time_ns >= selection.from_ns.value_or(0) && *time_ns <= selection.to_ns.value_or(end_of_time);
}

/// Whether any of a run can pass.
inline bool is_selected(const Selection& selection, const TraceStream& stream, const TraceRun& run) {
  return is_selected(selection.cpus, stream.cpu) &&
         (run.tid == unknown_id || is_selected_thread(selection, run.pid, run.tid));
}

}  // namespace tracedec
