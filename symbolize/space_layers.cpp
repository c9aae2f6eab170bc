#include "symbolize/space_layers.h"

#include <algorithm>
#include <ranges>
#include <vector>

namespace tracedec {

SpaceLayers::Layer& SpaceLayers::add_over(const Layer* below, std::int32_t pid) {
  if (below == nullptr) return layers_.emplace_back(Layer{AddressSpace(&shared_), nullptr, pid});
  return layers_.emplace_back(Layer{AddressSpace(&below->space), below, pid, below->depth + 1});
}

SpaceLayers::Layer& SpaceLayers::add_successor(Layer& layer, std::int32_t pid) {
  constexpr std::size_t cheap_to_copy = 16;
  if (layer.writes >= cheap_to_copy) return add_over(&settle(layer), pid);
  return layers_.emplace_back(Layer{layer.space, layer.below, pid, layer.depth, layer.writes});
}

const SpaceLayers::Layer& SpaceLayers::settle(Layer& top) {
  constexpr std::size_t growth = 4;
  if (top.settled != nullptr) return *top.settled;
  std::vector<const Layer*> merged{&top};
  std::size_t size = top.space.mappings().size();
  for (const Layer* next = top.below; next != nullptr; next = next->below) {
    const std::size_t more = next->space.mappings().size();
    // Each of many children would copy its parent's layers again.
    const bool is_inherited = next->pid != top.pid && next->depth < most_layers / 4;
    if (is_inherited || more > growth * size || size + more > largest_layer) break;
    merged.push_back(next);
    size += more;
  }
  if (merged.size() == 1) return *(top.settled = &top);
  Layer& whole = add_over(merged.back()->below, top.pid);
  for (const Layer* layer : std::views::reverse(merged)) {
    for (const Mapping& mapping : layer->space.mappings()) whole.space.map(mapping);
  }
  return *(top.settled = &whole);
}

SpaceLayers::Stretch SpaceLayers::stretch_at(const Layer& top, std::uint64_t address) {
  Stretch stretch;
  for (const Layer* layer = &top; layer != nullptr; layer = layer->below) {
    const std::vector<Mapping>& mappings = layer->space.mappings();
    const auto next = std::ranges::upper_bound(mappings, address, {}, &Mapping::end);
    if (next != mappings.end() && next->start <= address)
      return {std::max(stretch.start, next->start), std::min(stretch.end, next->end), &*next};
    if (next != mappings.end()) stretch.end = std::min(stretch.end, next->start);
    if (next != mappings.begin()) stretch.start = std::max(stretch.start, std::prev(next)->end);
  }
  return stretch;
}

void SpaceLayers::map(Layer& layer, Mapping mapping) {
  if (mapping.start >= mapping.end) return;
  // Parts of one image are joined across layers too, so that an instruction can lie across the seam.
  const auto continues = [&](const Stretch& other) {
    return other.mapping != nullptr && other.mapping->image == mapping.image &&
           other.mapping->bias() == mapping.bias();
  };
  if (const Stretch after = stretch_at(layer, mapping.end); continues(after)) mapping.end = after.end;
  if (const Stretch before = stretch_at(layer, mapping.start - 1); continues(before)) {
    mapping.file_offset = mapping.offset_of(before.start);
    mapping.start = before.start;
  }
  layer.space.map(mapping);
  ++layer.writes;
}

}  // namespace tracedec
