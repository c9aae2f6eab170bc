#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <queue>
#include <span>
#include <vector>

namespace tracedec {

/// Half-open, in link-time addresses.
struct AddressRange {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

/// Values by address.
template <typename Value>
class RangeMap {
 public:
  struct Entry {
    std::uint64_t start;
    std::uint64_t end;
    Value value;
  };

  RangeMap() = default;

  /// Where layers overlap, the later one hides the earlier.
  explicit RangeMap(const std::vector<Entry>& layers) {
    std::vector<std::size_t> by_start(layers.size());
    std::iota(by_start.begin(), by_start.end(), 0);
    std::ranges::stable_sort(by_start, {}, [&](std::size_t layer) { return layers[layer].start; });

    std::priority_queue<std::size_t> open;
    std::uint64_t at = 0;
    for (auto next = by_start.begin(); next != by_start.end() || !open.empty();) {
      if (open.empty()) at = layers[*next].start;
      for (; next != by_start.end() && layers[*next].start <= at; ++next) open.push(*next);
      while (!open.empty() && layers[open.top()].end <= at) open.pop();
      if (open.empty()) continue;
      const Entry& top = layers[open.top()];
      const std::uint64_t end = next != by_start.end() ? std::min(top.end, layers[*next].start) : top.end;
      entries_.push_back({at, end, top.value});
      at = end;
    }
  }

  /// The visible parts of the layers that start at or before an address, in order.
  std::span<const Entry> up_to(std::uint64_t address) const {
    return {entries_.begin(), std::ranges::upper_bound(entries_, address, {}, &Entry::start)};
  }

  /// The first of the others, or null.
  const Entry* after(std::uint64_t address) const {
    const std::size_t count = up_to(address).size();
    return count < entries_.size() ? &entries_[count] : nullptr;
  }

  const Entry* at(std::uint64_t address) const {
    const auto entries = up_to(address);
    return !entries.empty() && address < entries.back().end ? &entries.back() : nullptr;
  }

 private:
  std::vector<Entry> entries_;
};

}  // namespace tracedec
