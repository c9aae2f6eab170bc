#include "formats/perf/overlap.h"

#include <algorithm>

namespace tracedec::perf {

std::optional<Seam> find_seam(Bytes earlier, Bytes later, Bytes sync_marker) {
  constexpr std::ptrdiff_t most_padding = 7;
  const auto first_sync = std::ranges::search(later, sync_marker);
  if (first_sync.empty()) return std::nullopt;

  for (auto from = earlier.begin();; ++from) {
    from = std::search(from, earlier.end(), sync_marker.begin(), sync_marker.end());
    if (from == earlier.end()) return std::nullopt;
    const auto [old_byte, new_byte] = std::mismatch(from, earlier.end(), first_sync.begin(), later.end());
    const bool only_padding_left =
        earlier.end() - old_byte <= most_padding &&
        std::all_of(old_byte, earlier.end(), [](std::uint8_t byte) { return byte == 0; });
    if (only_padding_left && old_byte - from > std::ssize(sync_marker)) {
      return Seam{static_cast<std::size_t>(old_byte - earlier.begin()),
                  static_cast<std::size_t>(new_byte - later.begin())};
    }
  }
}

}  // namespace tracedec::perf
