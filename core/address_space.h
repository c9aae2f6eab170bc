#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "core/code_changes.h"

namespace tracedec {

/// Where each image lies in a process, over a time in which no code there is replaced.
/// An image has one bias in it: a file that is mapped twice is two images.
class AddressSpace {
 public:
  /// `shared` is looked at where this space has nothing: it holds the kernel.
  explicit AddressSpace(const AddressSpace* shared = nullptr) : shared_(shared) {}

  /// Another space, as some changes had left it at a moment.
  AddressSpace(const AddressSpace& below, const CodeChanges& changes, Moment moment)
      : shared_(&below), changes_(&changes), moment_(moment) {}

  /// Replaces whatever it overlaps.
  void map(Mapping mapping);

  /// Ends where other code begins.
  std::optional<Mapping> find(std::uint64_t address) const;
  std::optional<std::uint64_t> bias_of(ImageId image) const;
  std::uint64_t address_of(const Block& block) const {
    return bias_of(block.image).value_or(0) + block.offset;
  }

  /// This space's own, by address.
  const std::vector<Mapping>& mappings() const { return mappings_; }
  const AddressSpace* shared() const { return shared_; }

 private:
  const AddressSpace* shared_;
  const CodeChanges* changes_ = nullptr;
  Moment moment_ = 0;
  std::vector<Mapping> mappings_;
  std::vector<std::pair<ImageId, std::uint64_t>> biases_;  // By image.
};

}  // namespace tracedec
