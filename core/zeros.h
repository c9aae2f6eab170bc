#pragma once

#include <algorithm>
#include <cstring>

#include "core/recording.h"

namespace tracedec {

/// So many zeros in a row are taken for a part of the file that was never written. Hardware pads with about
/// 20.
inline constexpr std::size_t fewest_zeroed = 128;

inline bool is_all_zeros(Bytes bytes) {
  return std::ranges::all_of(bytes, [](std::uint8_t byte) { return byte == 0; });
}

/// Where the first such row starts, or the size.
inline std::size_t find_zeroed(Bytes bytes, std::size_t fewest = fewest_zeroed) {
  for (std::size_t probe = 0; probe + sizeof(std::uint64_t) <= bytes.size(); probe += fewest_zeroed / 2) {
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes[probe], sizeof word);
    if (word != 0) continue;
    std::size_t start = probe;
    while (start > 0 && bytes[start - 1] == 0) --start;
    if (bytes.size() - start >= fewest && is_all_zeros(bytes.subspan(start, fewest))) return start;
  }
  return bytes.size();
}

/// A dump may hold a buffer that was never filled, and the kernel pads one that has run full.
inline bool may_end_in_zeros(const Recording& recording, const TraceRun& run) {
  return recording.aux_records == 0 || !run.losses_after.empty();
}

}  // namespace tracedec
