#include "formats/perf/overlap.h"

#include <algorithm>

#include "core/zeros.h"
#include "formats/perf/record.h"

namespace tracedec::perf {
namespace {

constexpr std::size_t most_padding = aux_alignment - 1;

/// Where two copies of one ring buffer meet: `earlier` up to `earlier_end`, and `later` from `later_begin`,
/// hold each byte once.
struct Seam {
  std::size_t earlier_end;
  std::size_t later_begin;
};

/// None unless they share a sync point and all that follows it in `earlier`. Less would prove nothing, as a
/// loop gives the same bytes again and again; and without a shared sync point nothing is decoded twice.
std::optional<Seam> find_seam(Bytes earlier, Bytes later, Bytes sync_marker) {
  const auto first_sync = std::ranges::search(later, sync_marker);
  if (first_sync.empty()) return std::nullopt;

  for (auto from = earlier.begin();; ++from) {
    from = std::search(from, earlier.end(), sync_marker.begin(), sync_marker.end());
    if (from == earlier.end()) return std::nullopt;
    const auto [old_byte, new_byte] = std::mismatch(from, earlier.end(), first_sync.begin(), later.end());
    const Bytes left(old_byte, earlier.end());
    const bool only_padding_left = left.size() <= most_padding && is_all_zeros(left);
    if (only_padding_left && old_byte - from > std::ssize(sync_marker)) {
      return Seam{static_cast<std::size_t>(old_byte - earlier.begin()),
                  static_cast<std::size_t>(new_byte - later.begin())};
    }
  }
}

}  // namespace

std::vector<TraceRun> join_ring_copies(std::vector<RingCopy> copies, Bytes sync_marker) {
  std::vector<bool> continues(copies.size());
  std::vector<std::uint8_t> earlier;
  std::vector<std::uint8_t> later;
  for (std::size_t index = 0; index < copies.size(); ++index) {
    TraceChunk& chunk = copies[index].chunk;
    std::swap(earlier, later);
    later.resize(chunk.size);
    later.resize(chunk.file->read(chunk.offset, later));
    auto seam = find_seam(earlier, later, sync_marker);
    // Until the buffer has wrapped, perf copies only what is new.
    if (!seam && index > 0 && copies[index].begin) {
      const std::uint64_t distance = *copies[index].begin - *copies[index - 1].begin;
      if (distance <= earlier.size() && earlier.size() - distance <= most_padding && distance > 0)
        seam = {distance, 0};
    }
    if (!seam) continue;
    TraceChunk& previous = copies[index - 1].chunk;
    previous.size -= std::min(earlier.size() - seam->earlier_end, previous.size);
    if (chunk.offset == chunk.input_offset) chunk.input_offset += seam->later_begin;
    chunk.offset += seam->later_begin;
    chunk.size -= seam->later_begin;
    continues[index] = true;
  }

  std::vector<TraceRun> runs;
  for (std::size_t index = 0; index < copies.size(); ++index) {
    const auto& [chunk, pid, tid, begin] = copies[index];
    if (!continues[index]) {
      if (!runs.empty())
        runs.back().losses_after.push_back(overwritten_at(chunk.input_offset, runs.back().tid));
      TraceRun& run = runs.emplace_back();
      run.pid = pid;
      run.tid = tid;
      run.starts_anywhere = true;
    }
    TraceRun& run = runs.back();
    // Several threads share this run, so the context switches must tell them apart.
    if (run.tid != tid) run.pid = run.tid = unknown_id;
    run.append(chunk);
  }
  return runs;
}

TraceLoss overwritten_at(std::uint64_t input_offset, std::int32_t tid) {
  return {.cause = GapCause::overwritten,
          .input_offset = input_offset,
          .tid = tid,
          .detail = "the trace buffer wrapped before it was copied again"};
}

}  // namespace tracedec::perf
