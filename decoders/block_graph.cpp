#include "decoders/block_graph.h"

#include <algorithm>
#include <utility>

namespace tracedec {
namespace {

constexpr std::size_t first_slot_count = 256;

Node::Kind kind_ending_in(const Block& block) {
  if (block.direct) return block.changes_isa ? Node::Kind::special : Node::Kind::conditional;
  switch (block.branch) {
    case Branch::ret: return Node::Kind::ret;
    case Branch::jump:
    case Branch::call: return Node::Kind::indirect;
    default: return Node::Kind::special;
  }
}

}  // namespace

std::uint64_t taken_target(const Block& block, std::uint64_t address) {
  const std::uint64_t target = address + block.size + block.displacement;
  if (block.isa == Isa::x86_64 || block.isa == Isa::a64) return target;
  // A32 code is aligned, so a T32 branch to it counts from an aligned address.
  return target & (block.changes_isa && block.isa == Isa::t32 ? 0xfffffffc : 0xffffffff);
}

std::optional<BlockId> block_at(BlockTable& table, const AddressSpace& space, std::uint64_t address,
                                Isa isa) {
  const auto mapping = space.find(address);
  if (!mapping) return std::nullopt;
  const auto whole = table.block_at(mapping->image, mapping->offset_of(address), isa);
  if (!whole || table[*whole].size <= mapping->end - address) return whole;

  std::size_t fitting = 0;
  for (const std::uint8_t length : table[*whole].lengths) {
    if (address + (mapping->may_overhang ? 1 : length) > mapping->end) break;
    address += length;
    ++fitting;
  }
  return fitting == 0 ? std::nullopt : std::optional(table.prefix(*whole, fitting));
}

BlockGraph::BlockGraph(BlockTable& table, const AddressSpace& space, Isa isa)
    : table_(table),
      space_(space),
      isa_(isa),
      nodes_(1),
      notes_(1),
      slots_(first_slot_count),
      slot_mask_(first_slot_count - 1) {}

void BlockGraph::insert(NodeId id) {
  std::size_t slot = first_slot(address(id));
  while (slots_[slot].node != no_node) slot = (slot + 1) & slot_mask_;
  slots_[slot] = {address(id), id};
}

NodeId BlockGraph::node_at(std::uint64_t address) {
  if (const NodeId known = find(address); known != no_node) return known;
  const auto id = static_cast<NodeId>(nodes_.size());
  nodes_.emplace_back();
  notes_.push_back({.address = address});
  if (2 * nodes_.size() > slots_.size()) {
    slots_.assign(4 * slots_.size(), {});
    slot_mask_ = slots_.size() - 1;
    nodes_.reserve(slots_.size() / 2 + 1);
    notes_.reserve(nodes_.capacity());
    for (NodeId old = 1; old < id; ++old) insert(old);
  }
  insert(id);
  return id;
}

std::optional<BlockId> BlockGraph::block_at(std::uint64_t address) {
  const NodeId id = find(address);
  if (notes_[id].first_block) return notes_[id].first_block;
  const auto block = tracedec::block_at(table_, space_, address, isa_);
  if (id != no_node) notes_[id].first_block = block;
  return block;
}

void BlockGraph::build_chain(NodeId id) {
  Node node{.kind = Node::Kind::direct};
  std::uint64_t at = address(id);
  while (node.kind == Node::Kind::direct && node.block_count < Node::max_blocks) {
    const auto found = block_at(at);
    if (!found) {
      node.kind = Node::Kind::special;
      break;
    }
    const Block& block = table_[*found];
    if (expects_return(block)) {
      if (node.return_to != no_node) break;
      node.return_to = node_at(at + block.size);
    }
    node.blocks[node.block_count++] = *found;
    node.instructions += static_cast<std::uint16_t>(block.lengths.size());
    notes_[id].last_address = at;
    if (needs_trace(block) || is_arm(isa_)) node.kind = kind_ending_in(block);
    at = taken_target(block, at);
  }
  if (node.kind == Node::Kind::direct) {
    const NodeId next = node_at(at);
    notes_[id].onward = next;
  }
  nodes_[id] = node;
}

// A walk steps over `direct` nodes without using up trace, so each must be known to lead to a decision.
void BlockGraph::build(NodeId id) {
  std::vector<NodeId> unproven;
  for (; nodes_[id].kind == Node::Kind::unbuilt; id = onward(id)) {
    build_chain(id);
    if (nodes_[id].kind != Node::Kind::direct) break;
    nodes_[id].kind = Node::Kind::special;
    unproven.push_back(id);
  }
  if (nodes_[id].kind == Node::Kind::special) return;
  for (const NodeId proven : unproven) nodes_[proven].kind = Node::Kind::direct;
}

void BlockGraph::link(NodeId conditional, bool taken) {
  const Block& last = table_[nodes_[conditional].blocks[nodes_[conditional].block_count - 1]];
  const std::uint64_t at = notes_[conditional].last_address;
  const NodeId next = node_at(taken ? taken_target(last, at) : at + last.size);
  nodes_[conditional].next[taken ? 1 : 0] = next;
}

StrideCache BlockGraph::strides() {
  const std::size_t wanted = std::min(slots_.size() / 4, StrideCache::most_slots);
  if (strides_.size() != wanted) strides_.assign(wanted, {});
  return StrideCache(strides_);
}

void BlockGraph::fill(Stride& stride, NodeId from, Branches branches) const {
  stride = {.from = from, .next = from, .byte = branches.byte};
  while (stride.branches < branches.count) {
    const Node& node = nodes_[stride.next];
    const bool calls = node.return_to != no_node;
    const unsigned taken = branches.taken >> stride.branches & 1;
    const bool returns = node.kind == Node::Kind::ret && branches.has_returns && taken == 1 &&
                         (calls || stride.open_calls > 0);
    const NodeId next = node.kind == Node::Kind::direct ? onward(stride.next) : node.next[taken];
    if (next == no_node && !returns) {
      // It will reach further once the graph does.
      if (node.kind == Node::Kind::unbuilt || node.kind == Node::Kind::conditional) stride.from = no_node;
      return;
    }
    if (stride.block_count + node.block_count > Stride::max_blocks ||
        (calls && stride.open_calls == stride.return_to.size())) {
      return;
    }
    for (std::size_t i = 0; i < node.block_count; ++i) stride.blocks[stride.block_count++] = node.blocks[i];
    stride.instructions += node.instructions;
    if (calls) {
      stride.return_to[stride.open_calls++] = node.return_to;
      ++stride.calls;
    }
    stride.next = returns ? std::exchange(stride.return_to[--stride.open_calls], no_node) : next;
    if (node.kind != Node::Kind::direct) ++stride.branches;
  }
}

void GraphCache::trim() {
  constexpr std::size_t node_limit = 1 << 20;
  std::size_t nodes = 0;
  for (const auto& [key, graph] : graphs_) nodes += std::max(graph.size(), first_slot_count);
  if (nodes > node_limit) graphs_.clear();
}

}  // namespace tracedec
