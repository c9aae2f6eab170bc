#include "core/piece.h"

#include <algorithm>

namespace tracedec {

void BlockBuffer::grow(std::size_t count) {
  capacity_ = std::max({2 * capacity_, size_ + count, std::size_t{1024}});
  auto larger = std::make_unique_for_overwrite<BlockId[]>(capacity_);  // NOLINT(modernize-avoid-c-arrays)
  std::ranges::copy(ids(), larger.get());
  ids_ = std::move(larger);
}

void Piece::clear() {
  blocks.clear();
  events.clear();
  cycles.clear();
  durations.clear();
  Piece emptied{.blocks = std::move(blocks),
                .events = std::move(events),
                .cycles = std::move(cycles),
                .durations = std::move(durations)};
  *this = std::move(emptied);
}

void add(Verification& whole, const Verification& part) {
  whole.verified += part.verified;
  whole.unverified += part.unverified;
  whole.difference_count += part.difference_count;
  for (const std::string& difference : part.differences) {
    if (whole.differences.size() < Ledger::list_limit) whole.differences.push_back(difference);
  }
}

}  // namespace tracedec
