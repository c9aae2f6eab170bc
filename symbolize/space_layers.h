#pragma once

#include <cstdint>
#include <deque>

#include "core/address_space.h"

namespace tracedec {

/// Address spaces that each differ a little from another, as layers of mappings over those that they share.
/// Small layers are merged into larger ones, so time and memory grow about as the number of mappings does.
class SpaceLayers {
 public:
  static constexpr std::size_t largest_layer = 4096;
  static constexpr std::size_t most_layers = 64;

  struct Layer {
    AddressSpace space;
    const Layer* below = nullptr;
    std::int32_t pid = 0;
    std::size_t depth = 1;
    std::size_t writes = 0;
    /// What stands for it below others. From then on it does not change.
    const Layer* settled = nullptr;

    bool takes_more() const { return settled == nullptr && writes < largest_layer; }
  };

  /// What can be seen around an address: a mapping or a hole, and how far it reaches.
  struct Stretch {
    std::uint64_t start = 0;
    std::uint64_t end = no_address;
    const Mapping* mapping = nullptr;
  };

  /// `shared` lies below all.
  explicit SpaceLayers(const AddressSpace& shared) : shared_(shared) {}

  Layer& add_empty(std::int32_t pid) { return add_over(nullptr, pid); }

  /// One with the same mappings, which takes more.
  Layer& add_successor(Layer& layer, std::int32_t pid);

  static void map(Layer& layer, Mapping mapping);
  static Stretch stretch_at(const Layer& top, std::uint64_t address);

  /// Each after those below it.
  std::deque<Layer>& all() { return layers_; }

 private:
  Layer& add_over(const Layer* below, std::int32_t pid);
  const Layer& settle(Layer& top);

  const AddressSpace& shared_;
  std::deque<Layer> layers_;
};

}  // namespace tracedec
