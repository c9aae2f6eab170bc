#pragma once

#include <cstdint>
#include <memory>
#include <memory_resource>
#include <mutex>
#include <optional>
#include <vector>

#include "core/code.h"
#include "tracedec/flow.h"

namespace tracedec {

/// There, a branch of any class may have a condition.
inline bool is_aarch32(Isa isa) { return isa == Isa::a32 || isa == Isa::t32; }
inline bool is_arm(Isa isa) { return isa == Isa::a64 || is_aarch32(isa); }

/// On x86, a call to the next instruction only reads the program counter, and no return matches it.
inline bool expects_return(const Block& block) {
  return block.branch == Branch::call && (is_arm(block.isa) || !block.direct || block.displacement != 0);
}

/// The address of the last instruction of a block that starts at `address`.
inline std::uint64_t last_address(const Block& block, std::uint64_t address) {
  return address + block.size - block.lengths.back();
}

/// Every block seen so far, shared by all workers and stages. It only grows, and blocks never move, so
/// reading one takes no lock.
class BlockTable {
 public:
  /// Longer straight runs are several blocks. This bounds the cost of entering a page of zeros at each byte.
  static constexpr std::size_t longest_block = 4096;

  explicit BlockTable(const Code& code);

  const Block& operator[](BlockId id) const { return pages_[id / page_size][id % page_size]; }
  const Code& code() const { return code_; }

  /// From `offset` to the first branch. None if no instruction is there.
  std::optional<BlockId> block_at(ImageId image, std::uint64_t offset, Isa isa);

  /// For a block that was stored, and whose code may be absent. Its lengths must outlive the table.
  BlockId adopt(const Block& block);

  /// The first `count` instructions of a block; at least one.
  BlockId prefix(BlockId id, std::size_t count);

  /// One block for two that follow each other with no branch between them, if there is one.
  std::optional<BlockId> joined(BlockId first, BlockId second);

  /// False if no instruction of one of the table's blocks has the effect.
  static bool may_have(const Block& block, Effect effect) {
    return (static_cast<const Entry&>(block).effects >> static_cast<unsigned>(effect) & 1) != 0;
  }

  /// Decodes an instruction of a block again, for what the table does not keep.
  Effect effect(const Block& block, std::uint64_t offset_in_block) const;

 private:
  static constexpr std::size_t page_size = 1 << 14;
  static constexpr std::size_t page_limit = 1 << 14;

  struct Entry : Block {
    std::uint8_t effects = 0;  // A bit for each.
    bool is_prefix = false;
  };
  struct Key {
    std::uint64_t offset;
    ImageId image;
    std::size_t count;  // 0: up to the first branch.
    Isa isa;

    std::uint32_t hash() const;
    bool operator==(const Key&) const = default;
  };
  /// Of a flat hash table: looking up is much of the cost of meeting new code.
  struct Slot {
    std::uint32_t hash = 0;  // Never 0 if it is in use.
    BlockId id = 0;
  };

  Slot& slot_for(const Key& key);
  BlockId add(const Key& key, const Entry& block);
  BlockId append(const Entry& block);

  const Code& code_;
  std::vector<Entry*> pages_;
  BlockId size_ = 0;
  std::mutex mutex_;
  std::pmr::monotonic_buffer_resource arena_;
  std::vector<Slot> slots_ = std::vector<Slot>(256);
};

}  // namespace tracedec
