#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "core/mapping.h"
#include "core/sideband.h"

namespace tracedec {

/// Small pieces of code that come and go in great numbers: patches, and what a JIT generates. Each state of
/// the memory is this one table and a moment, where a copy of an address space would grow with the changes.
class CodeChanges {
 public:
  struct Change {
    Moment from = 0;
    Mapping mapping{};
  };

  CodeChanges() = default;
  /// Of changes at one moment, the later hides the earlier. One that hides none counts from the start, since
  /// nothing could run there before.
  explicit CodeChanges(std::vector<Change> changes);

  bool empty() const { return changes_.empty(); }

  /// The change that holds the address, or else `below`; cut off where another begins. A plain file that is
  /// mapped there came before or after the changes, and hides them.
  std::optional<Mapping> find(std::uint64_t address, Moment moment, std::optional<Mapping> below) const;
  std::optional<std::uint64_t> bias_of(ImageId image) const;

  /// When the memory came to be as it is at a moment, and when it next changes.
  Moment last_change(Moment moment) const;
  std::optional<Moment> next_change(Moment moment) const;

 private:
  /// Memory from `start` to the next cell, in which no change begins or ends.
  struct Cell {
    std::uint64_t start = 0;
    std::vector<std::uint32_t> changes{};  // Oldest first.
  };

  const Change* visible(const Cell& cell, Moment moment) const;

  std::vector<Change> changes_;
  std::vector<Cell> cells_;
  std::vector<Moment> moments_;
  std::vector<std::pair<ImageId, std::uint64_t>> biases_;  // By image.
};

}  // namespace tracedec
