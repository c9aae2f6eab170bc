#include "stages/recorded/profiler.h"

namespace tracedec::recorded {

void Profiler::enter(const Thread& thread, Entry entry) {
  const Batch& batch = thread.batch;
  State& state = threads_[batch.thread];
  if (!state.index) {
    state.index = static_cast<std::uint32_t>(names_.size());
    names_.push_back({batch.pid, batch.tid, batch.tid ? std::nullopt : batch.cpu});
  }
  names_[*state.index].comm = batch.comm;
  const Frame& frame = thread.stack.back();
  if (state.nodes.empty()) {
    state.nodes.push_back(nodes_of(CallTree::empty, frame));
  } else {
    const CallTree::Path outer = state.nodes.back().path;
    Callee& last = last_callees_.at(outer, frame.site->id);
    if (last.location != frame.location)
      last = {frame.location, nodes_of(paths_.extended(outer, frames_.coarse(*frame.site)), frame)};
    state.nodes.push_back(last.nodes);
  }
  if (is_call(entry)) ++tree_.count_of(*state.index, state.nodes.back().own).calls;
}

Profiler::Nodes Profiler::nodes_of(CallTree::Path path, const Frame& frame) {
  for (auto next = static_cast<CallTree::Path>(path_nodes_.size()); next < paths_.size(); ++next)
    path_nodes_.push_back(tree_.node_at(path_nodes_[paths_[next].before], *paths_[next].site));
  return {path, tree_.node_at(path_nodes_[path], frames_.coarse(*frame.location))};
}

void Profiler::run(const Thread& thread, const Totals& amount) {
  if (amount.instructions + amount.cycles + amount.traced_ns == 0) return;
  const State& state = threads_[thread.batch.thread];
  Weights& self = tree_.count_of(state.index.value_or(0), state.nodes.back().own).self;
  self.add(Weight::instructions, amount.instructions);
  self.add(Weight::cycles, amount.cycles);
  self.add(Weight::time, amount.traced_ns);
}

Profile Profiler::take(const Measures& measures) {
  Profile profile = tree_.take();
  profile.threads = std::move(names_);
  profile.measures = measures;
  profile.measures.calls = true;
  return profile;
}

}  // namespace tracedec::recorded
