#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "decoders/block_graph.h"
#include "decoders/coresight/etm4/packet.h"
#include "decoders/flow_builder.h"

namespace tracedec::etm4 {

/// Follows the code as committed elements tell it to, and writes the flow.
class Follower {
 public:
  Follower(const Config& config, GraphCache& graphs, BlockTable& table, FlowBuilder& flow)
      : config_(config), graphs_(graphs), table_(table), flow_(flow) {}

  void apply(const Packet& element);

  /// Learns the state from an element that belongs to the window before, and writes nothing.
  void overhear(const Packet& element);

  /// The inner loop. Takes atom packets, and the addresses of their indirect branches, for as long as all is
  /// ordinary. What is left of the last packet is applied the slow way.
  void take_atoms(PacketReader& reader, std::uint64_t position);

  /// Reports a gap, and forgets all until the next Trace Info.
  void lose_sync(GapCause cause, std::string detail);

  /// In a gap, as opposed to merely waiting for a branch's target.
  bool is_lost() const { return lost_ || !synced_; }
  std::uint64_t ip() const { return node_ != no_node ? graph_->address(node_) : no_address; }

 private:
  /// Deeper than any trace unit's, and like those it forgets the oldest.
  static constexpr std::size_t return_stack_size = 64;

  void apply_atoms(Atoms atoms);
  void apply_atom(bool taken);
  void apply_address(Address address);
  void apply_context(const PeContext& context);
  void apply_exception(const Packet& element);
  void apply_q(const Packet& element);
  void apply_source_address(Address source);
  void apply_trace_on();

  void apply_trace_info(const Packet& element);
  void apply_timestamp(std::uint64_t ticks);
  void refresh_context(std::optional<std::int32_t> tid);

  void go_to(Address address);
  void expect_address();
  void forget_address();
  void take_return_stack();
  void pass_branch(const Block& block, std::uint64_t address, bool taken);
  bool is_traced(const Block& block) const;

  std::optional<BlockId> code_at(std::uint64_t address);
  bool run_up_to(std::uint64_t end, bool over_branches);
  void lose(GapCause cause, std::string detail);
  void event(EventKind kind) { flow_.event(kind, ip()); }

  const Config& config_;
  GraphCache& graphs_;
  BlockTable& table_;
  FlowBuilder& flow_;

  bool synced_ = false;
  bool lost_ = false;
  std::uint64_t cycle_threshold_ = 0;
  std::optional<bool> is_64_bit_;  // None until a context has come.
  BlockGraph* graph_ = nullptr;
  const AddressSpace* graph_space_ = nullptr;
  Isa isa_{};
  NodeId node_ = no_node;       // Where execution is, if that is known.
  Address last_given_;          // By an address packet, with no flow since.
  bool walked_here_ = false;    // The code alone led to `node_`.
  bool awaits_target_ = false;  // Of an indirect branch.
  bool has_flow_ = false;       // Since tracing last started.

  std::vector<Address> returns_;
  bool returns_wait_for_address_ = false;
  std::optional<GapCause> calls_lost_to_;
  std::vector<BlockId> path_;
};

}  // namespace tracedec::etm4
