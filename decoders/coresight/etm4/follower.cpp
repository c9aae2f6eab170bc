#include "decoders/coresight/etm4/follower.h"

#include <bit>
#include <cstring>

#include <fmt/core.h>

namespace tracedec::etm4 {
namespace {

bool is_indirect(const Node& node) {
  return node.kind == Node::Kind::indirect || node.kind == Node::Kind::ret;
}

Tally tally_of(const Node& node) { return {node.instructions, node.return_to != no_node ? 1U : 0U}; }

const Stride& stride_for(const BlockGraph& graph, const StrideCache& strides, NodeId from,
                         std::uint8_t atom_packet) {
  Stride& stride = strides.slot(from, atom_packet);
  if (stride.from != from || stride.byte != atom_packet) [[unlikely]]
    graph.fill(stride, from, {atom_packet, atom_table[atom_packet].count, atom_table[atom_packet].bits});
  return stride;
}

}  // namespace

void Follower::apply(const Packet& element) {
  if (!synced_ && element.kind != Kind::trace_info && element.kind != Kind::cycle_count) return;
  switch (element.kind) {
    case Kind::atoms: return apply_atoms(element.atoms);
    case Kind::address:
    case Kind::context:
      if (element.has_context) apply_context(element.context);
      if (element.kind == Kind::address) apply_address(element.address);
      return;
    case Kind::exception: return apply_exception(element);
    case Kind::q: return apply_q(element);
    case Kind::source_address: return apply_source_address(element.address);
    case Kind::trace_on: return apply_trace_on();
    case Kind::trace_info: return apply_trace_info(element);
    case Kind::overflow: return lose_sync(GapCause::overflow, "the trace unit dropped packets");
    case Kind::discard: return forget_address();
    case Kind::timestamp:
      flow_.mark_time(element.value, config_.cycles_per_ns);
      return apply_timestamp(element.value);
    case Kind::cycle_count: return flow_.meters().mark_cycles_over(cycle_threshold_, element.value);
    case Kind::instrumentation: return flow_.event(EventKind::instrumentation, element.count, element.value);
    case Kind::transaction_start: return event(EventKind::transaction_begin);
    case Kind::transaction_commit: return event(EventKind::transaction_commit);
    case Kind::transaction_fail: event(EventKind::transaction_abort); return forget_address();
    default: return;
  }
}

void Follower::overhear(const Packet& element) {
  if (element.kind == Kind::trace_info) apply_trace_info(element);
  if (element.kind == Kind::timestamp && synced_) apply_timestamp(element.value);
  // The next count is this window's, and covers the break.
  if (element.kind == Kind::trace_on) flow_.meters().note_restart();
  if (element.has_context) apply_context(element.context);
  if (element.kind == Kind::address) apply_address(element.address);
  has_flow_ = true;
}

// Where execution is

void Follower::go_to(Address address) {
  awaits_target_ = walked_here_ = false;
  const Isa isa = address.thumb ? Isa::t32 : (*is_64_bit_ ? Isa::a64 : Isa::a32);
  if (graph_space_ != &flow_.space() || isa != isa_) {
    graph_space_ = &flow_.space();
    isa_ = isa;
    graph_ = &graphs_.graph(*graph_space_, isa);
  }
  node_ = graph_->node_at(isa == Isa::a64 ? address.value : address.value & 0xffffffff);
}

void Follower::forget_address() {
  node_ = no_node;
  awaits_target_ = false;
  last_given_ = {};
}

void Follower::apply_address(Address address) {
  returns_wait_for_address_ = false;
  // On the M profile, a return from an exception is no branch.
  const std::uint64_t compared = isa_ == Isa::a64 ? no_address : 0xffffffff;
  if (node_ != no_node && walked_here_ && !config_.m_profile && ((ip() ^ address.value) & compared) != 0) {
    lose(GapCause::code_mismatch,
         fmt::format("the code leads to {:x}, and the trace to {:x}", ip(), address.value));
  }
  last_given_ = address;
  if (!is_64_bit_) return;
  go_to(address);
  if (!lost_) return;
  flow_.event(EventKind::unwalked, no_address, ip());
  lost_ = !code_at(ip());
}

void Follower::apply_context(const PeContext& context) {
  is_64_bit_ = context.is_64_bit;
  std::optional<std::uint32_t> tid;
  if (config_.thread_id == Config::ThreadId::vmid) {
    tid = context.vmid;
    flow_.set_exception_level(context.exception_level);
  }
  if (config_.thread_id == Config::ThreadId::context_id) tid = context.context_id;
  refresh_context(tid && *tid <= INT32_MAX ? std::optional(static_cast<std::int32_t>(*tid)) : std::nullopt);
}

/// The thread, its memory or the instruction set may have changed, and with them the code at this address.
void Follower::refresh_context(std::optional<std::int32_t> tid) {
  const Address here = last_given_.value != no_address ? last_given_ : Address{ip(), isa_ == Isa::t32};
  if (tid) {
    flow_.set_thread(*tid, here.value);
  } else {
    flow_.check_context(here.value);
  }
  if (here.value != no_address && is_64_bit_) go_to(here);
}

void Follower::apply_timestamp(std::uint64_t ticks) {
  flow_.stamp(ticks);
  if (flow_.space_has_expired()) refresh_context(std::nullopt);
}

void Follower::apply_trace_info(const Packet& element) {
  cycle_threshold_ = element.value;
  // The stack is about to be emptied, and may hold the last branch's target. If not, an address will follow.
  if (!returns_.empty()) take_return_stack();
  synced_ = returns_wait_for_address_ = true;
  returns_.clear();
}

/// For an element that stands for instructions. Only right after the first sync point may they be nowhere.
void Follower::expect_address() {
  take_return_stack();
  last_given_ = {};
  if (node_ != no_node || lost_ || (returns_wait_for_address_ && !has_flow_)) return;
  lose(GapCause::bad_packet, "branches are traced with no address or context before them");
}

void Follower::apply_trace_on() {
  if (std::exchange(has_flow_, false)) event(EventKind::trace_off);
  forget_address();
  returns_.clear();
  flow_.restart();
  event(EventKind::trace_on);
}

/// An indirect branch that no address follows went to the top of the return stack.
void Follower::take_return_stack() {
  if (!awaits_target_) return;
  if (!returns_.empty()) {
    go_to(returns_.back());
    returns_.pop_back();
  } else if (config_.q_elements) {
    lose(GapCause::unsupported, "with Q elements on, the trace left out the target of an indirect branch");
  } else if (config_.return_stack && calls_lost_to_) {
    lose(*calls_lost_to_, "a return goes to a call from before the last gap");
  } else {
    lose(GapCause::code_mismatch, "the trace has no target for an indirect branch");
  }
}

// Gaps

void Follower::lose(GapCause cause, std::string detail) {
  flow_.gap(cause, ip(), std::move(detail));
  forget_address();
  returns_.clear();
  lost_ = true;
  calls_lost_to_ = cause;
}

void Follower::lose_sync(GapCause cause, std::string detail) {
  lose(cause, std::move(detail));
  lost_ = synced_ = has_flow_ = false;
  is_64_bit_.reset();
}

/// Opens a gap if there is none.
std::optional<BlockId> Follower::code_at(std::uint64_t address) {
  const auto id = graph_->block_at(address);
  if (id) return id;
  calls_lost_to_ = flow_.code_gap(address);
  forget_address();
  returns_.clear();
  lost_ = true;
  return std::nullopt;
}

// Atoms

void Follower::take_atoms(PacketReader& reader, std::uint64_t position) {
  constexpr std::size_t most_atoms = 24;
  if (node_ == no_node) return;
  const std::span<BlockId> room = flow_.blocks().room(16 * most_atoms);
  const BlockId* last_start = room.data() + room.size() - most_atoms;
  const Node* nodes = graph_->nodes();
  const bool keeps_returns = config_.return_stack;
  // With fewer atoms or more code, strides cost more than they save.
  const bool takes_strides = !keeps_returns && graph_->size() < StrideCache::most_slots;
  const unsigned fewest_atoms = takes_strides ? 3 : most_atoms + 1;
  const StrideCache strides = takes_strides ? graph_->strides() : StrideCache({});
  const bool takes_addresses = isa_ == Isa::a64 && !returns_wait_for_address_;
  const std::uint8_t* const first = reader.at;
  const std::uint8_t* at = first;
  BlockId* out = room.data();
  NodeId node = node_;
  Tally tally;
  std::uint32_t atoms = 1;  // With a stop bit above the newest.
  bool ended_on_address = false;

  while (atoms == 1 && out <= last_start && *at >= first_atom_header) {
    const std::uint8_t byte = *at++;
    const Atoms packet = atom_table[byte];
    ended_on_address = false;
    atoms = packet.bits | 1U << packet.count;
    if (packet.count >= fewest_atoms) {
      const Stride& stride = stride_for(*graph_, strides, node, byte);
      std::memcpy(out, stride.blocks.data(), sizeof stride.blocks);
      out += stride.block_count;
      tally.add(Tally{stride.instructions, stride.calls});
      node = stride.next;
      atoms >>= stride.branches;
    }
    for (; atoms != 1; atoms >>= 1) {
      const Node& here = nodes[node];
      if (keeps_returns && here.return_to != no_node) break;
      NodeId next = here.next[atoms & 1];
      if (next == no_node) {
        // An indirect branch is taken as the packet's last atom, and its target comes next.
        if (atoms != 0b11 || !is_indirect(here) || !takes_addresses || !reader.is_plain_address(at)) break;
        reader.at = at;
        const std::uint64_t target = reader.next_plain_address();
        at = reader.at;
        next = graph_->find(target);
        ended_on_address = true;
        if (next == no_node) {
          next = graph_->node_at(target);
          nodes = graph_->nodes();
        }
      }
      *out++ = nodes[node].blocks[0];
      tally.add(tally_of(nodes[node]));
      node = next;
    }
  }

  reader.at = at;
  flow_.blocks().written_up_to(out);
  flow_.count(tally);
  node_ = node;
  if (tally.instructions > 0) {
    has_flow_ = true;
    walked_here_ = !ended_on_address;
    last_given_ = {};
  }
  // Atoms that are left are the last packet's, and may open a gap.
  if (atoms != 1) flow_.set_position(position + (at - 1 - first));
  apply_atoms({atoms, static_cast<std::uint8_t>(std::bit_width(atoms) - 1)});
}

void Follower::apply_atoms(Atoms atoms) {
  for (; atoms.count > 0; --atoms.count, atoms.bits >>= 1) {
    expect_address();
    if (node_ != no_node) apply_atom((atoms.bits & 1) != 0);
  }
}

/// Whether an atom stands for the block's last instruction.
bool Follower::is_traced(const Block& block) const {
  if (block.branch != Branch::none) return true;
  const Effect effect = table_.effect(block, block.size - block.lengths.back());
  return effect == Effect::barrier || (effect == Effect::wait && config_.traces_waits);
}

void Follower::apply_atom(bool taken) {
  const NodeId start = node_;
  if (graph_->nodes()[start].kind == Node::Kind::unbuilt) graph_->build(start);
  has_flow_ = true;
  for (std::uint64_t address = ip();;) {
    const Node& node = graph_->nodes()[start];
    const auto id = node.kind != Node::Kind::special ? node.blocks[0] : code_at(address);
    if (!id) return;
    const Block& block = table_[*id];
    if (!taken && block.isa == Isa::a64 && block.branch != Branch::none &&
        block.branch != Branch::conditional) {
      return lose(GapCause::code_mismatch,
                  fmt::format("the branch at {:x} has no condition, yet the trace says that it was not taken",
                              last_address(block, address)));
    }
    flow_.add(*id);
    if (is_traced(block)) {
      if (node.kind == Node::Kind::conditional && node.next[taken ? 1 : 0] == no_node)
        graph_->link(start, taken);
      return pass_branch(block, address, taken);
    }
    address += block.size;
  }
}

void Follower::pass_branch(const Block& block, std::uint64_t address, bool taken) {
  const bool thumb = block.isa == Isa::t32;
  const bool falls_through = !taken || block.branch == Branch::none;
  if (!falls_through && block.branch == Branch::call && config_.return_stack && !returns_wait_for_address_) {
    if (returns_.size() == return_stack_size) returns_.erase(returns_.begin());
    returns_.push_back({address + block.size, thumb});
  }
  if (!falls_through && !block.direct) {
    forget_address();
    awaits_target_ = true;
    return;
  }
  go_to(falls_through ? Address{address + block.size, thumb}
                      : Address{taken_target(block, address), thumb != block.changes_isa});
  last_given_ = {};
  walked_here_ = true;
}

// Elements that say how far execution got

/// Adds the instructions from `ip()` up to `end`, or opens a gap. `path_` is left with their blocks.
bool Follower::run_up_to(std::uint64_t end, bool over_branches) {
  path_.clear();
  std::uint64_t address = ip();
  while (address < end) {
    const auto id = graph_->block_at(address);
    if (!id) break;
    const Block& block = table_[*id];
    std::size_t count = 0;
    while (count < block.lengths.size() && address < end) address += block.lengths[count++];
    path_.push_back(table_.prefix(*id, count));
    const Branch branch = table_[path_.back()].branch;
    const bool may_pass =
        over_branches && (address == end || branch == Branch::conditional || isa_ != Isa::a64);
    if (branch != Branch::none && !may_pass) address = no_address;
  }
  if (address > end) {
    lose(GapCause::code_mismatch,
         fmt::format("the code at {:x} does not lead to {:x}, as the trace says", ip(), end));
    return false;
  }
  for (const BlockId id : path_) flow_.add(id);
  has_flow_ = true;
  if (address < end) code_at(address);
  return address == end;
}

void Follower::apply_exception(const Packet& element) {
  constexpr std::uint64_t tail_chain = 0xfffffffe;
  const bool is_tail_chained = config_.m_profile && element.address.value == tail_chain;
  const bool has_address = element.address.value != no_address && !is_tail_chained;
  if (element.has_context) apply_context(element.context);
  if (element.flag && has_address) apply_address(element.address);
  if (has_address) take_return_stack();
  const std::uint64_t from = has_address ? element.address.value : no_address;
  if (has_address && node_ != no_node) run_up_to(from, false);
  flow_.event(EventKind::interrupt, from, no_address);
  // If no address follows, the handler was not traced, and execution goes on where it was.
  forget_address();
  if (has_address && is_64_bit_ && !lost_) go_to(element.address);
}

void Follower::apply_source_address(Address source) {
  take_return_stack();
  if (!is_64_bit_) return;
  if (node_ != no_node && ip() > source.value) {
    lose(GapCause::code_mismatch, fmt::format("the code is past the trace's branch at {:x}", source.value));
  }
  if (node_ == no_node) apply_address(source);
  if (node_ == no_node) return;
  const auto id = graph_->block_at(source.value);
  if (!id) {
    code_at(source.value);
    return;
  }
  const std::uint64_t end = source.value + table_[*id].lengths[0];
  if (!run_up_to(end, true)) return;
  const Block& last = table_[path_.back()];
  pass_branch(last, end - last.size, true);
}

/// A Q gives only a count of instructions and where they ended, so the path is known only without a choice on
/// it.
void Follower::apply_q(const Packet& element) {
  take_return_stack();
  if (node_ != no_node) {
    path_.clear();
    std::uint64_t address = ip();
    std::size_t left = element.count;
    for (bool branched = false; left > 0 && !branched;) {
      const auto id = graph_->block_at(address);
      if (!id) break;
      const Block& block = table_[path_.emplace_back(table_.prefix(*id, left))];
      left -= block.lengths.size();
      branched = block.branch != Branch::none;
      address = branched ? element.address.value : address + block.size;
    }
    if (element.count > 0 && left == 0 && address == element.address.value) {
      for (const BlockId id : path_) flow_.add(id);
      has_flow_ = true;
    } else {
      lose(GapCause::unsupported,
           fmt::format("a Q element counts {} instructions and does not give their path", element.count));
    }
  }
  forget_address();
  if (element.has_context) apply_context(element.context);
  apply_address(element.address);
}

}  // namespace tracedec::etm4
