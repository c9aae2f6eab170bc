// The inner loop of the fast engine. Nearly all trace is decoded here, and whatever is unusual is left
// untouched for the packet-by-packet code.

#include <cstring>

#include "decoders/intel_pt/walker.h"

namespace tracedec::pt {
namespace {

constexpr std::uint8_t mtc_opcode = 0x59;

constexpr bool is_short_tnt(std::uint8_t first) { return (first & 1) == 0 && first > 2; }
constexpr bool is_tip(std::uint8_t first) { return (first & 0x1f) == 0x0d; }
constexpr bool is_cyc(std::uint8_t first) { return (first & 3) == 3; }

/// That of a short TNT with all six bits.
[[gnu::noinline]] void fill(Stride& stride, const BlockGraph& graph, NodeId from, std::uint8_t byte) {
  Branches branches{.byte = byte, .has_returns = (byte & 1) != 0};
  for (TntBits bits(byte >> 1); !bits.empty(); bits.pop()) branches.taken |= bits.front() << branches.count++;
  graph.fill(stride, from, branches);
}

/// Everything that changes with each step, in one local object so that it can live in registers.
/// Every method is inlined for the same reason.
template <bool follows_cyc>
class Sprint {
 public:
  Sprint(BlockGraph& graph, FlowBuilder& flow, Stopwatch& stopwatch, ReturnStack& returns, NodeId start,
         TntBits tnt, bool compresses_returns)
      : bits(tnt),
        at(start),
        graph_(graph),
        flow_(flow),
        stopwatch_(stopwatch),
        strides_(graph.strides()),
        returns_(returns.slots.data()),
        top_(returns.top),
        return_bit_(compresses_returns ? 1 : 2) {
    reload();
  }

  /// Steps once for each bit. False if a bit remains that the next branch cannot use.
  [[gnu::always_inline]] bool use_bits() {
    while (!bits.empty()) {
      const Node& node = nodes_[at];
      const unsigned taken = bits.front();
      NodeId next = node.next[taken];
      if (next != no_node) [[likely]] {
        pass(node);
      } else if (node.kind == Node::Kind::ret && taken == return_bit_ && return_target(node) != no_node) {
        next = return_target(node);
        pass(node);
        returns_[top_--] = no_node;
      } else if (node.kind == Node::Kind::conditional) {
        graph_.link(at, taken != 0);
        nodes_ = graph_.nodes();
        continue;
      } else if (prepare(node)) {
        continue;
      } else {
        return false;
      }
      at = next;
      bits.pop();
      mark_if_due();
    }
    return true;
  }

  /// Uses as many bits of a full TNT as one stride has. For fewer bits, strides cost more than they save.
  [[gnu::always_inline]] void stride_over(std::uint8_t tnt) {
    // Single steps would overwrite the oldest calls, even with one that returns within the stride.
    if (returns_[static_cast<std::uint8_t>(top_ + 3)] != no_node) [[unlikely]]
      return;
    // The lowest bit is free to tell the two meanings apart.
    const auto byte = static_cast<std::uint8_t>(tnt | (return_bit_ & 1));
    Stride& stride = strides_.slot(at, byte);
    if (stride.from != at || stride.byte != byte) [[unlikely]]
      fill(stride, graph_, at, byte);
    at = stride.next;
    bits.pop(stride.branches);
    std::memcpy(out_, stride.blocks.data(), sizeof stride.blocks);
    out_ += stride.block_count;
    instructions_ += stride.instructions;
    calls_ += stride.calls;
    returns_[static_cast<std::uint8_t>(top_ + 1)] = stride.return_to[0];
    returns_[static_cast<std::uint8_t>(top_ + 2)] = stride.return_to[1];
    top_ += stride.open_calls;
  }

  /// False if the next branch takes no address.
  [[gnu::always_inline]] bool use_target(std::uint64_t target) {
    while (nodes_[at].kind != Node::Kind::indirect && nodes_[at].kind != Node::Kind::ret) {
      if (!prepare(nodes_[at])) return false;
    }
    const Node& node = nodes_[at];
    pass(node);
    if (node.kind == Node::Kind::ret) returns_[top_--] = no_node;
    mark_if_due();
    at = graph_.find(target);
    if (at == no_node) [[unlikely]] {
      at = graph_.node_at(target);
      nodes_ = graph_.nodes();
    }
    return true;
  }

  [[gnu::always_inline]] bool awaits_target() const {
    return nodes_[at].kind == Node::Kind::indirect ||
           (nodes_[at].kind == Node::Kind::ret && return_bit_ != 1);
  }

  /// Call before each packet, and each step that uses none.
  [[gnu::always_inline]] void keep_room() {
    if (out_ >= out_limit_) [[unlikely]] {
      flush();
      reload();
    }
  }

  /// Brings the flow up to date.
  [[gnu::always_inline]] void flush() {
    flow_.blocks().written_up_to(out_);
    flow_.count({instructions_, calls_});
    instructions_ = calls_ = 0;
  }

  std::uint8_t top() const { return top_; }

  TntBits bits;
  NodeId at;

 private:
  /// For the longest TNT packet and a TIP.
  static constexpr std::size_t room_for_a_packet = 64 * Node::max_blocks;

  [[gnu::always_inline]] void reload() {
    const std::span<BlockId> room = flow_.blocks().room(4 * room_for_a_packet);
    out_ = room.data();
    out_limit_ = room.data() + room.size() - room_for_a_packet;
    nodes_ = graph_.nodes();
  }

  /// Adds the node's blocks and notes its call, if it has one, without a branch of its own.
  [[gnu::always_inline]] void pass(const Node& node) {
    const NodeId return_to = node.return_to;
    const unsigned block_count = node.block_count;
    instructions_ += node.instructions;
    std::memcpy(out_, node.blocks.data(), sizeof node.blocks);
    out_ += block_count;
    returns_[static_cast<std::uint8_t>(top_ + 1)] = return_to;
    const std::uint8_t calls = return_to != no_node ? 1 : 0;
    top_ += calls;
    calls_ += calls;
  }

  /// A CYC belongs to the first branch after it: that of a TIP, or of a TNT's first bit.
  [[gnu::always_inline]] void mark_if_due() {
    if constexpr (follows_cyc) {
      if (!stopwatch_.is_due()) return;
      flow_.blocks().written_up_to(out_);
      stopwatch_.mark();
    }
  }

  [[gnu::always_inline]] NodeId return_target(const Node& node) const {
    return node.return_to != no_node ? node.return_to : returns_[top_];
  }

  /// Gets nearer to a node that makes a decision. False if there is nothing to do about this one.
  [[gnu::always_inline]] bool prepare(const Node& node) {
    if (node.kind == Node::Kind::direct) {
      pass(node);
      at = graph_.onward(at);
      keep_room();
      return true;
    }
    if (node.kind != Node::Kind::unbuilt) return false;
    graph_.build(at);
    nodes_ = graph_.nodes();
    return true;
  }

  BlockGraph& graph_;
  FlowBuilder& flow_;
  Stopwatch& stopwatch_;
  StrideCache strides_;
  const Node* nodes_ = nullptr;
  NodeId* returns_;
  std::uint8_t top_;
  unsigned return_bit_;  // The bit that stands for a return; with compression off, none does.
  BlockId* out_ = nullptr;
  BlockId* out_limit_ = nullptr;
  std::uint64_t instructions_ = 0;
  std::uint64_t calls_ = 0;
};

/// Takes a CYC or MTC packet. Returns where the next packet starts, which is `at` if it could not.
[[gnu::noinline]] const std::uint8_t* take_timing(const std::uint8_t* at, PacketReader reader, Clock& clock,
                                                  Stopwatch& stopwatch, FlowBuilder& flow) {
  reader.at = at;
  const Packet packet = reader.next();
  if (!clock.apply(packet)) return at;
  if (stopwatch.is_on()) stopwatch.after(packet.kind, true);
  if (flow.watches_time()) {
    if (const auto time = clock.time_ns()) flow.set_time(*time);
  }
  return reader.at;
}

}  // namespace

template <bool follows_cyc>
void Walker::sprint_with(PacketReader& reader, TntBits& bits, Clock& clock, Stopwatch& stopwatch) {
  Sprint<follows_cyc> sprint(*graph_, flow_, stopwatch, returns_, graph_->node_at(ip_), bits,
                             compresses_returns_);
  const std::uint8_t* at = reader.at;
  std::uint64_t last_ip = reader.last_ip;
  const bool timed = flow_.watches_time();

  for (;;) {
    // Bits that are left over wait for the TIP of an earlier branch.
    const bool waiting = !sprint.use_bits();
    if (waiting && !sprint.awaits_target()) break;
    sprint.keep_room();

    const std::uint8_t first = *at;
    if (is_short_tnt(first) && !waiting) {
      sprint.bits = TntBits(first >> 1);
      const bool is_full = reader.after_full_tnt = first >= 0x80;
      if (is_full && !(follows_cyc && stopwatch.is_due())) sprint.stride_over(first);
      ++at;
    } else if (is_tip(first)) {
      const std::ptrdiff_t size = ip_packet_sizes[first >> 5];
      const std::uint64_t target = expand_ip(at, last_ip);
      if (size <= 1 || size > reader.end - at || !sprint.use_target(target)) break;

      last_ip = target;
      at += size;
    } else if (first == 0) {
      ++at;
    } else if ((first & 7) == 3 && !timed) {
      clock.count_cycles(first >> 3);
      ++at;
    } else if (first == mtc_opcode && !timed && !stopwatch.is_on() && reader.end - at > 1) {
      clock.apply_mtc(at[1]);
      at += 2;
    } else if (is_cyc(first) || first == mtc_opcode) {
      sprint.flush();
      const std::uint8_t* next = take_timing(at, reader, clock, stopwatch, flow_);
      if (next == at) break;
      at = next;
      if (flow_.space_has_expired()) break;
    } else {
      break;
    }
  }

  sprint.flush();
  reader.at = at;
  reader.last_ip = last_ip;
  bits = sprint.bits;
  returns_.top = sprint.top();
  ip_ = graph_->address(sprint.at);
}

void Walker::sprint(PacketReader& reader, TntBits& bits, Clock& clock, Stopwatch& stopwatch) {
  if (stopwatch.follows_cyc()) {
    sprint_with<true>(reader, bits, clock, stopwatch);
  } else {
    sprint_with<false>(reader, bits, clock, stopwatch);
  }
}

}  // namespace tracedec::pt
