#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/files.h"
#include "core/trace.h"

namespace tracedec::perf {

/// An AUXTRACE record: bytes that perf copied out of a buffer. `begin` counts all that the buffer ever got.
struct AuxCopy {
  std::uint64_t begin = 0;
  std::uint64_t padded_size = 0;
  std::uint64_t present = 0;  ///< Less than `padded_size` where the file ends.
  std::uint64_t record_offset = 0;
  std::uint64_t payload_offset = 0;
  std::uint64_t reference_ticks = 0;
};

/// An AUX record: the kernel's word that the hardware filled [begin, end) of a buffer.
struct AuxFill {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t record_offset = 0;
  std::optional<std::uint64_t> time_ns{};
  std::uint64_t event_id = 0;
  std::int32_t pid = unknown_id;
  std::int32_t tid = unknown_id;
  std::int32_t cpu = unknown_id;
  bool truncated = false;
  bool partial = false;
  bool collision = false;
  bool unframed = false;              ///< For CoreSight: one source's bytes as they are, from a TRBE.
  const TraceLoss* damage = nullptr;  ///< Then this is no record, but stands for trace that damage has cost.

  /// The one loss that a flag stands for; without a flag, the loss of the record's bytes.
  TraceLoss loss(std::uint64_t input_offset) const;
  bool flagged() const { return truncated || partial || damage != nullptr; }
};

struct AuxBuffer {
  std::int32_t cpu = unknown_id;
  std::int32_t tid = unknown_id;  ///< Only for a buffer that follows one thread.
  std::vector<AuxCopy> copies{};  ///< In file order; never empty.
  std::vector<AuxFill> fills{};   ///< Ordered by `end`.
};

struct CutRules {
  const File* file = nullptr;
  /// Set if moments are times; otherwise they are file offsets.
  std::optional<TimeConversion> clock{};
  bool file_truncated = false;
  /// The buffers were overwritten on purpose, so most of what the kernel announced was never to be saved.
  bool ring = false;
  Bytes sync_marker{};
  bool has_every_buffer = true;  ///< No record tells of a buffer that has no copy.
  bool names_threads = false;    ///< The trace itself does, so it needs no context switches.
};

/// Joins the copies into runs without padding, and ends a run at each loss or where a ring wrapped.
std::vector<TraceRun> cut_runs(const AuxBuffer& buffer, const CutRules& rules);

}  // namespace tracedec::perf
