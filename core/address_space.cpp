#include "core/address_space.h"

#include <algorithm>

namespace tracedec {

void AddressSpace::map(Mapping mapping) {
  if (mapping.start >= mapping.end) return;
  const auto continues = [&](const Mapping& other) {
    return other.image == mapping.image && other.bias() == mapping.bias();
  };
  // Neighbours count too: parts of one image are joined, so that blocks can run across the seam.
  auto first = std::ranges::lower_bound(mappings_, mapping.start, {}, &Mapping::end);
  const auto last = std::ranges::upper_bound(mappings_, mapping.end, {}, &Mapping::start);

  std::vector<Mapping> replacement{mapping};
  if (first != last && std::prev(last)->end > mapping.end) {
    Mapping above = *std::prev(last);
    above.file_offset = above.offset_of(mapping.end);
    above.start = mapping.end;
    if (continues(above)) {
      replacement.front().end = above.end;
    } else {
      replacement.push_back(above);
    }
  }
  if (first != last && first->start < mapping.start) {
    Mapping below = *first;
    below.end = mapping.start;
    if (continues(below)) {
      below.end = replacement.front().end;
      replacement.front() = below;
    } else {
      replacement.insert(replacement.begin(), below);
    }
  }
  first = mappings_.erase(first, last);
  mappings_.insert(first, replacement.begin(), replacement.end());

  const auto known = std::ranges::lower_bound(biases_, std::pair{mapping.image, std::uint64_t{0}});
  if (known == biases_.end() || known->first != mapping.image) {
    biases_.emplace(known, mapping.image, mapping.bias());
  }
}

std::optional<Mapping> AddressSpace::find(std::uint64_t address) const {
  if (changes_ != nullptr) return changes_->find(address, moment_, shared_->find(address));
  const auto found = std::ranges::upper_bound(mappings_, address, {}, &Mapping::end);
  if (found != mappings_.end() && found->start <= address) return *found;
  auto below = shared_ != nullptr ? shared_->find(address) : std::nullopt;
  if (below && found != mappings_.end()) below->end = std::min(below->end, found->start);
  return below;
}

std::optional<std::uint64_t> AddressSpace::bias_of(ImageId image) const {
  const auto found = std::ranges::lower_bound(biases_, std::pair{image, std::uint64_t{0}});
  if (found != biases_.end() && found->first == image) return found->second;
  if (const auto bias = changes_ != nullptr ? changes_->bias_of(image) : std::nullopt) return bias;
  return shared_ != nullptr ? shared_->bias_of(image) : std::nullopt;
}

}  // namespace tracedec
