#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "core/address_space.h"
#include "core/block_table.h"

namespace tracedec {

/// Whether only the trace can tell where a block leads.
inline bool needs_trace(const Block& block) {
  return block.branch == Branch::conditional || (block.branch != Branch::none && !block.direct);
}

/// Where a block at `address` leads if its direct branch, if any, is taken.
std::uint64_t taken_target(const Block& block, std::uint64_t address);

/// The block at an address, cut off where its mapping ends. None without code.
std::optional<BlockId> block_at(BlockTable& table, const AddressSpace& space, std::uint64_t address, Isa isa);

using NodeId = std::uint32_t;
inline constexpr NodeId no_node = 0;

/// Everything from an address up to the next decision: blocks joined by direct jumps and at most one call.
/// Arm's trace has an atom for every branch, so there it is one block.
/// Half a cache line, and laid out so that a walk can step over one without branching.
struct alignas(32) Node {
  enum class Kind : std::uint8_t {
    unbuilt,
    conditional,  ///< A direct branch: `next` is indexed by "taken", and linked on first use.
    ret,
    indirect,  ///< A near jump or call.
    direct,    ///< The chain was full, and goes on at `BlockGraph::onward`.
    special,   ///< A far branch, missing code or a loop without end lies ahead: walk it block by block.
  };
  static constexpr std::size_t max_blocks = 4;

  std::array<BlockId, max_blocks> blocks{};
  std::array<NodeId, 2> next{};
  NodeId return_to = no_node;
  std::uint16_t instructions = 0;
  std::uint8_t block_count = 0;
  Kind kind = Kind::unbuilt;
};
static_assert(sizeof(Node) == 32);

/// The successor links for one address space and instruction set, built as the flow reaches them.
/// Each worker has its own, so a walk takes no lock.
class BlockGraph {
 public:
  BlockGraph(BlockTable& table, const AddressSpace& space, Isa isa);

  /// Invalidated by every other call that is not const.
  const Node* nodes() const { return nodes_.data(); }
  std::size_t size() const { return nodes_.size(); }
  std::uint64_t address(NodeId id) const { return notes_[id].address; }
  /// What follows a `direct` node.
  NodeId onward(NodeId id) const { return notes_[id].onward; }

  /// `no_node` if the address has none yet.
  NodeId find(std::uint64_t address) const {
    for (std::size_t slot = first_slot(address);; slot = (slot + 1) & slot_mask_) {
      if (slots_[slot].address == address || slots_[slot].node == no_node) return slots_[slot].node;
    }
  }
  NodeId node_at(std::uint64_t address);
  void build(NodeId id);
  void link(NodeId conditional, bool taken);

  std::optional<BlockId> block_at(std::uint64_t address);

 private:
  struct Slot {
    std::uint64_t address = 0;
    NodeId node = no_node;
  };
  /// What the inner loop seldom needs.
  struct Note {
    std::uint64_t address = 0;
    std::uint64_t last_address = 0;  // Of the chain's last block.
    NodeId onward = no_node;
    std::optional<BlockId> first_block{};
  };

  std::size_t first_slot(std::uint64_t address) const {
    return (address * 0x9e3779b97f4a7c15 >> 40) & slot_mask_;
  }
  void insert(NodeId id);
  void build_chain(NodeId id);

  BlockTable& table_;
  const AddressSpace& space_;
  Isa isa_;
  std::vector<Node> nodes_;
  std::vector<Note> notes_;
  std::vector<Slot> slots_;
  std::size_t slot_mask_;
};

/// One worker's graphs.
class GraphCache {
 public:
  explicit GraphCache(BlockTable& table) : table_(table) {}

  BlockGraph& graph(const AddressSpace& space, Isa isa) {
    return graphs_.try_emplace({&space, isa}, table_, space, isa).first->second;
  }

  /// Forgets all graphs once they are large: a long recording can go through any number of processes.
  void trim();

 private:
  BlockTable& table_;
  std::map<std::pair<const AddressSpace*, Isa>, BlockGraph> graphs_;
};

}  // namespace tracedec
