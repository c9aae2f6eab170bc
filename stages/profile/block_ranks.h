#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/by_id.h"
#include "core/scope.h"

namespace tracedec {

/// Numbers each function's blocks from 0, so that its counts under one call stack are a short array and need
/// no hashing.
class BlockRanks {
 public:
  /// A function's later blocks get none: every call stack of the function may have an array this long.
  static constexpr std::uint32_t limit = 512;

  /// Numbers a function, for the others.
  std::uint32_t key_of(const Scope& function) {
    std::uint32_t& key = keys_[function.id];
    if (key == 0) {
      key = static_cast<std::uint32_t>(blocks_.size()) * limit;
      blocks_.emplace_back();
    }
    return key;
  }

  /// At least `limit` unless the block has a rank in that function.
  std::uint32_t find(std::uint32_t function, BlockId id) { return ranks_[id] - function; }

  /// Likewise, but gives it one if it can.
  std::uint32_t assign(std::uint32_t function, BlockId id) {
    std::vector<BlockId>& blocks = blocks_[function / limit];
    if (ranks_[id] == 0 && blocks.size() < limit) {
      ranks_[id] = function + static_cast<std::uint32_t>(blocks.size());
      blocks.push_back(id);
    }
    return find(function, id);
  }

  /// Adds 1 at the rank of each of `blocks[first, end)`. Stops at one that has no place there, and returns
  /// how far it got.
  std::size_t count(std::uint32_t function, const BlockId* blocks, std::size_t first, std::size_t end,
                    std::span<std::uint64_t> sums) {
    const std::span<const std::uint32_t> ranks(ranks_.begin(), ranks_.end());
    for (; first < end && blocks[first] < ranks.size() && ranks[blocks[first]] - function < sums.size();
         ++first)
      ++sums[ranks[blocks[first]] - function];
    return first;
  }

  std::span<const BlockId> blocks_of(std::uint32_t function) const { return blocks_[function / limit]; }

 private:
  ById<std::uint32_t> keys_;   // By scope.
  ById<std::uint32_t> ranks_;  // By block: its function's key plus its rank.
  std::vector<std::vector<BlockId>> blocks_{1};
};

}  // namespace tracedec
