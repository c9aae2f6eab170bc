#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace tracedec {

/// A hash map from a pair of ids, for inner loops: one multiplication and, nearly always, one probe. Keys
/// whose second ids are neighbours, as those of one function's blocks are, share cache lines.
template <typename Value>
class FlatMap {
 public:
  /// Invalidates other references.
  [[gnu::always_inline]] Value& at(std::uint32_t first, std::uint32_t second) {
    const std::uint64_t key = std::uint64_t{first} << 32 | second;
    Slot& slot = slots_[home(key)];
    return slot.key == key ? slot.value : search(key);
  }

  /// In no particular order.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (const Slot& slot : slots_) {
      if (slot.key != vacant)
        visit(static_cast<std::uint32_t>(slot.key >> 32), static_cast<std::uint32_t>(slot.key), slot.value);
    }
  }

 private:
  static constexpr std::uint64_t vacant = ~std::uint64_t{0};
  struct Slot {
    std::uint64_t key = vacant;
    Value value{};
  };

  static constexpr std::uint64_t group = 8;

  std::size_t home(std::uint64_t key) const {
    return (key / group * 0x9e3779b97f4a7c15 >> shift_) ^ (key % group);
  }

  Slot& slot_for(std::uint64_t key) {
    std::size_t at = home(key);
    // An odd step reaches every slot, and this one leaves the crowded group at once.
    while (slots_[at].key != key && slots_[at].key != vacant) at = (at + group + 1) & (slots_.size() - 1);
    return slots_[at];
  }

  [[gnu::noinline]] Value& search(std::uint64_t key) {
    Slot& slot = slot_for(key);
    if (slot.key == key) return slot.value;
    slot.key = key;
    if (++size_ * 3 <= slots_.size()) return slot.value;
    --shift_;
    for (const Slot& old : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (old.key != vacant) slot_for(old.key) = old;
    }
    return slot_for(key).value;
  }

  std::vector<Slot> slots_ = std::vector<Slot>(group);
  unsigned shift_ = 61;
  std::size_t size_ = 0;
};

}  // namespace tracedec
