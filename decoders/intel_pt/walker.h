#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "decoders/block_graph.h"
#include "decoders/flow_builder.h"
#include "decoders/intel_pt/clock.h"
#include "decoders/intel_pt/packet.h"
#include "decoders/intel_pt/stops.h"
#include "decoders/intel_pt/stopwatch.h"

namespace tracedec::pt {

/// Taken/not-taken bits that are not used up yet: the oldest on top, and a stop bit below the newest.
class TntBits {
 public:
  TntBits() = default;
  /// From the form in a packet, where the stop bit is above the oldest.
  explicit TntBits(std::uint64_t payload) : bits_((payload << 1 | 1) << std::countl_zero(payload)) {}

  bool empty() const { return bits_ == only_stop_bit; }
  unsigned front() const { return static_cast<unsigned>(bits_ >> 63); }
  void pop(unsigned count = 1) { bits_ <<= count; }

 private:
  static constexpr std::uint64_t only_stop_bit = std::uint64_t{1} << 63;
  std::uint64_t bits_ = only_stop_bit;
};

/// Where compressed returns lead. A ring that is deeper than the hardware's 64 entries; the slot above the
/// top always holds `no_node`, so popping too much finds that and never a stale entry.
struct ReturnStack {
  std::array<NodeId, 256> slots{};
  std::uint8_t top = 0;

  void push(NodeId node) { slots[++top] = node; }
  void pop() { slots[top--] = no_node; }
};

/// Follows the code from a known address, as far as packets vouch for it.
///
/// Blocks are added to the flow only when a packet shows that execution got past them, so whatever breaks
/// the trace, nothing after the last packet is listed.
class Walker {
 public:
  /// How a walk by address ended. Unless it `arrived`, blocks were added only up to missing code.
  enum class Outcome : std::uint8_t {
    arrived,
    no_code,    ///< At `ip()`.
    undecided,  ///< It came to a branch for which the trace has nothing.
    endless,    ///< It came to a loop of direct jumps.
  };

  Walker(GraphCache& graphs, BlockTable& table, FlowBuilder& flow, bool compresses_returns)
      : graphs_(graphs), table_(table), flow_(flow), compresses_returns_(compresses_returns) {}

  std::uint64_t ip() const { return ip_; }

  /// Continues at an address, in the flow's current address space.
  void jump(std::uint64_t address, Isa isa);
  bool has_code() { return graph_->block_at(ip_).has_value(); }

  void forget_calls() { returns_ = {}; }
  /// Keeps the calls that `forget_calls` is about to drop, for `recall_calls` in the same address space.
  void remember_calls() { remembered_ = returns_; }
  void recall_calls() { returns_ = remembered_; }

  /// The inner loop: uses up `bits`, then TNT, TIP, PAD and timing packets, for as long as all is ordinary.
  void sprint(PacketReader& reader, TntBits& bits, Clock& clock, Stopwatch& stopwatch);

  /// Walks up to, but not through, the instruction at `address`.
  Outcome walk_to(std::uint64_t address);

  /// Walks through the first instruction that `stops`, one of stops.h, accepts. `last_block()` is then its
  /// block, and `ip()` is where it leads if it needs no trace.
  template <typename Stops>
  Outcome walk(const Stops& stops);

  /// The next branch that needs trace, without walking there; null if there is none.
  const Block* peek_branch();

  const Block& last_block() const { return table_[path_.back().id]; }
  std::uint64_t last_end() const { return path_.back().address + last_block().size; }
  /// Where that block leads if its branch is taken; `no_address` if the code does not say.
  std::uint64_t last_target() const {
    const bool is_indirect = last_block().branch != Branch::none && !last_block().direct;
    return is_indirect ? no_address : taken_target(last_block(), path_.back().address);
  }

 private:
  struct Step {
    BlockId id;
    std::uint64_t address;
  };

  template <bool follows_cyc>
  void sprint_with(PacketReader& reader, TntBits& bits, Clock& clock, Stopwatch& stopwatch);
  template <typename Stops>
  Outcome explore(const Stops& stops);
  void commit_path();

  GraphCache& graphs_;
  BlockTable& table_;
  FlowBuilder& flow_;
  bool compresses_returns_;
  BlockGraph* graph_ = nullptr;
  std::uint64_t ip_ = no_address;
  ReturnStack returns_;
  ReturnStack remembered_;
  std::vector<Step> path_;
};

template <typename Stops>
Walker::Outcome Walker::explore(const Stops& stops) {
  path_.clear();
  std::uint64_t address = ip_;
  for (;;) {
    const auto id = graph_->block_at(address);
    if (!id) return Outcome::no_code;
    const Block& block = table_[*id];
    if (const Stop count = stops(block, address)) {
      path_.push_back({table_.prefix(*id, *count), address});
      return Outcome::arrived;
    }
    if (needs_trace(block)) return Outcome::undecided;
    path_.push_back({*id, address});
    address = taken_target(block, address);
    // Brent's cycle test: compare with the step at the last power of two.
    if (address == path_[std::bit_floor(path_.size()) - 1].address) return Outcome::endless;
  }
}

template <typename Stops>
Walker::Outcome Walker::walk(const Stops& stops) {
  const Outcome outcome = explore(stops);
  if (outcome == Outcome::arrived || outcome == Outcome::no_code) commit_path();
  return outcome;
}

}  // namespace tracedec::pt
