#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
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

/// The next few branches, as one byte of trace gives them.
struct Branches {
  std::uint8_t byte = 0;  ///< Tells them from all others in a graph.
  std::uint8_t count = 0;
  std::uint32_t taken = 0;   ///< A bit for each, the first one lowest.
  bool has_returns = false;  ///< "Taken" may stand for a return to the latest call.
};

/// The nodes that some `Branches` lead through, to be passed in one step. It ends early where it is full, and
/// before a branch whose target is not in the code.
struct alignas(64) Stride {
  static constexpr std::size_t max_blocks = 10;

  std::array<BlockId, max_blocks> blocks{};
  std::array<NodeId, 2> return_to{};  ///< Of its open calls.
  NodeId from = no_node;
  NodeId next = no_node;
  std::uint16_t instructions = 0;
  std::uint8_t byte = 0;
  std::uint8_t branches = 0;
  std::uint8_t block_count = 0;
  std::uint8_t calls = 0;
  std::uint8_t open_calls = 0;
};
static_assert(sizeof(Stride) == 64);

/// A graph's latest strides. Each has only one place, since a search costs more than making it again.
class StrideCache {
 public:
  static constexpr std::size_t most_slots = 1 << 14;

  explicit StrideCache(std::span<Stride> slots) : slots_(slots.data()), mask_(slots.size() - 1) {}

  Stride& slot(NodeId from, std::uint8_t byte) const {
    return slots_[(from + (byte * 0x9e3779b1U >> 12)) & mask_];
  }

 private:
  Stride* slots_;
  std::size_t mask_;
};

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

  /// Valid until it is called again.
  StrideCache strides();
  void fill(Stride& stride, NodeId from, Branches branches) const;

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
  std::vector<Stride> strides_;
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
