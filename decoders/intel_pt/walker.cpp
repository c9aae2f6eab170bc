#include "decoders/intel_pt/walker.h"

namespace tracedec::pt {

void Walker::jump(std::uint64_t address, Isa isa) {
  BlockGraph& graph = graphs_.graph(flow_.space(), isa);
  if (graph_ != nullptr && graph_ != &graph) {
    // The hardware's stack belongs to the CPU, and outlives a change of process.
    for (NodeId& node : returns_.slots) {
      if (node != no_node) node = graph.node_at(graph_->address(node));
    }
  }
  graph_ = &graph;
  ip_ = address;
}

void Walker::commit_path() {
  for (const Step& step : path_) {
    const Block& block = table_[step.id];
    flow_.add(step.id);
    if (expects_return(block)) returns_.push(graph_->node_at(step.address + block.size));
    if (block.branch == Branch::ret) returns_.pop();
    ip_ = needs_trace(block) ? no_address : taken_target(block, step.address);
  }
}

Walker::Outcome Walker::walk_to(std::uint64_t address) {
  if (ip_ == address) return Outcome::arrived;
  return walk(
      [address](const Block& block, std::uint64_t start) { return before_address(block, start, address); });
}

const Block* Walker::peek_branch() {
  return explore(at_decision) == Outcome::arrived ? &last_block() : nullptr;
}

}  // namespace tracedec::pt
