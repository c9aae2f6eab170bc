#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tracedec/gap.h"

namespace tracedec {

/// What became of the trace payload: decoded + padding + skipped + unselected = total.
struct ByteCounts {
  std::uint64_t total = 0;
  std::uint64_t decoded = 0;
  std::uint64_t padding = 0;
  std::uint64_t skipped = 0;     ///< In a gap, or before the first sync point.
  std::uint64_t unselected = 0;  ///< Passed over by a selection or a shard, or because a stage ended the run.
};

/// Code that ran and could not be read.
struct MissingImage {
  std::string path{};
  std::string build_id{};
  GapCause cause{};
  std::vector<std::string> searched{};  ///< Each place, with the reason if a file there was refused.
};

/// One trace source's share of the totals.
struct StreamCounts {
  std::string protocol{};
  std::string name{};  ///< Of the source and its buffer, where the recording has names.
  std::optional<std::int32_t> cpu{};
  std::optional<std::int32_t> tid{};
  std::optional<std::uint8_t> trace_id{};
  std::uint64_t bytes = 0;
  std::uint64_t instructions = 0;
  std::uint64_t gaps = 0;
};

/// The core's cycles: attributed + unattributed = total.
struct CycleCounts {
  std::uint64_t total = 0;
  std::uint64_t attributed = 0;    ///< Shared among instructions.
  std::uint64_t unattributed = 0;  ///< Passed while tracing was off, or in a gap.
  bool estimated = false;          ///< Not counted by the trace unit, but worked out from time and frequency.
};

/// A stretch of an image that ran and that no symbol or unwind entry covers. Addresses are as linked.
struct OutOfRange {
  std::string image{};
  std::uint64_t address = 0;  ///< The lowest that ran.
  std::uint64_t instructions = 0;
  std::string nearest{};  ///< The symbol before it, if any, which covers `[start, end)`.
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

/// What covers the instructions that ran: named + unnamed + out of range = instructions.
struct SymbolCounts {
  std::uint64_t named = 0;
  std::uint64_t unnamed = 0;  ///< Only an unwind entry.
  std::uint64_t out_of_range = 0;
  std::vector<OutOfRange> cases{};  ///< Those with the most instructions first.
};

/// The outcome of `Engine::verify`, in instructions of the fast engine.
struct Verification {
  std::uint64_t verified = 0;
  std::uint64_t unverified = 0;
  std::uint64_t difference_count = 0;
  std::vector<std::string> differences{};
};

/// The account of one run. Lists are capped at `list_limit`; counts never are.
struct Ledger {
  static constexpr std::size_t list_limit = 1000;

  bool complete = true;  ///< False if a stage ended the run.
  std::uint64_t instructions = 0;
  std::uint64_t calls = 0;    ///< Of the instructions, the near calls; or those recorded as such.
  std::uint64_t samples = 0;  ///< Recorded beside the trace.
  ByteCounts bytes{};
  std::uint64_t fast_bytes = 0;  ///< With `reference_bytes`, adds up to `bytes.decoded`.
  std::uint64_t reference_bytes = 0;
  std::uint64_t aux_records = 0;
  std::uint64_t aux_lost = 0;
  std::uint64_t discarded_events = 0;     ///< In the gaps of that cause, as far as the recording tells.
  std::optional<CycleCounts> cycles{};    ///< If a stage needed them and the trace has them.
  std::optional<SymbolCounts> symbols{};  ///< If `Session::write` named code.
  std::map<GapCause, std::uint64_t> gap_counts{};
  std::vector<Gap> gaps{};
  std::vector<MissingImage> missing_images{};
  std::vector<StreamCounts> streams{};
  Verification verification{};
  std::vector<std::string> warnings{};
};

}  // namespace tracedec
