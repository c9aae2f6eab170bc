#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "symbolize/dwarf/debug_info.h"

namespace tracedec::dwarf {

/// The copies of other functions that were inlined into one subprogram.
class InlineTree {
 public:
  struct Copy {
    Die die{};
    std::optional<std::uint32_t> parent{};  ///< None if the subprogram itself called it.
    std::optional<std::uint64_t> entry{};

    SourceLine call_site() const;
  };

  explicit InlineTree(Die subprogram);

  const std::vector<Copy>& copies() const { return copies_; }

  /// The index of the innermost copy.
  std::optional<std::uint32_t> copy_at(std::uint64_t address) const;

  /// Where the answer of `copy_at` may next change, if anywhere.
  std::optional<std::uint64_t> next_change(std::uint64_t address) const;

 private:
  std::vector<Copy> copies_;
  RangeMap<std::uint32_t> innermost_;
};

}  // namespace tracedec::dwarf
