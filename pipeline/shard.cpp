#include "pipeline/shard.h"

namespace tracedec {

Portion::Portion(const std::vector<Window>& windows, Shard shard, std::size_t stream)
    : bytes_{}, is_first_(shard.number == 1) {
  // Each stream rounds in another place, so that short ones do not all go to one shard.
  const std::uint64_t rounding = shard.count - 1 - stream % shard.count;
  const auto border = [&](std::uint64_t shards) {
    return (windows.size() * shards + rounding) / shard.count;
  };
  const std::size_t end = border(shard.number);
  if (border(shard.number - 1) == end) return;
  first_window_ = border(shard.number - 1);
  for (std::size_t i = 0; i < end; ++i) {
    if (i == first_window_) bytes_.begin = bytes_.end;
    bytes_.end += windows[i].end - windows[i].begin;
  }
}

Side Portion::side_of_window(std::uint64_t position) const {
  if (position < bytes_.begin) return Side::earlier;
  return position < bytes_.end ? Side::own : Side::later;
}

Side Portion::side_of_run_end(std::uint64_t position) const {
  if (position > 0) return side_of_window(position - 1);
  return is_first_ ? Side::own : Side::earlier;
}

std::uint64_t Portion::lead_in(const std::vector<Window>& windows, std::size_t pieces,
                               const Protocol& protocol, Workers& workers) const {
  std::uint64_t start = bytes_.begin;
  for (std::size_t i = first_window_; pieces > 0 && i-- > 0;) {
    start -= windows[i].end - windows[i].begin;
    if (!workers.wait_for(*workers.submit(protocol, windows[i]))->stretches.empty()) --pieces;
  }
  return start;
}

}  // namespace tracedec
