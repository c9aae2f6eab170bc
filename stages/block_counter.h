#pragma once

#include <utility>
#include <vector>

#include "core/block_table.h"
#include "core/by_id.h"
#include "core/counts.h"
#include "core/profile.h"
#include "tracedec/stage.h"

namespace tracedec {

/// The blocks that ran.
struct BlockCounts {
  std::vector<std::pair<BlockId, BlockSums>> blocks{};
  Metered metered{};

  Measures measures() const;
};

/// The stage that counts each block's executions, its cycles, and which way its branch went.
class BlockCounter final : public Stage {
 public:
  explicit BlockCounter(const BlockTable& table) : table_(table) {}

  bool needs_cycles() const override { return true; }
  bool needs_durations() const override { return true; }
  bool consume(const Batch& batch) override;

  /// After the run.
  BlockCounts counts();

 private:
  struct Entry : BlockSums {
    const AddressSpace* space = nullptr;  // Of these two addresses.
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t instructions = 0;
  };

  void count(const Batch& batch, std::size_t first, std::size_t end, std::uint64_t next_ip);

  const BlockTable& table_;
  ById<Entry> entries_;
  Metered metered_;
};

}  // namespace tracedec
