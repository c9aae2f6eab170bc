#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "core/block_table.h"
#include "core/by_id.h"
#include "core/profile.h"
#include "core/symbols.h"

namespace tracedec {

/// Instructions `[first, end)` of a block, which lie in one scope or on one line.
struct BlockPart {
  const Location* location = nullptr;
  std::uint32_t first = 0;
  std::uint32_t end = 0;
  std::uint32_t offset = 0;       ///< Of the first instruction, in bytes from the block's start,
  std::uint32_t last_offset = 0;  ///< and of the last.
};

/// Divides blocks by the inlined functions or the lines that their instructions belong to.
class InlineFrames {
 public:
  InlineFrames(const BlockTable& table, Symbols& symbols, Detail detail)
      : table_(table), symbols_(symbols), detail_(detail) {}

  /// Stays valid.
  std::span<const BlockPart> parts(BlockId id) {
    const std::vector<BlockPart>& known = parts_[id];
    return !known.empty() ? known : divide(id);
  }

  /// One location for all that the detail does not tell apart. Below `Detail::line`, it has no line and the
  /// id of its scope.
  const Location& coarse(const Location& location);

 private:
  const std::vector<BlockPart>& divide(BlockId id);

  const BlockTable& table_;
  Symbols& symbols_;
  Detail detail_;
  ById<std::vector<BlockPart>> parts_;
  ById<const Location*> by_scope_;
  std::deque<Location> coarse_;
};

}  // namespace tracedec
