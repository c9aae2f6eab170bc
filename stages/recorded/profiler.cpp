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
  const CallTree::Path path = state.nodes.empty()
                                  ? CallTree::empty
                                  : paths_.extended(state.nodes.back().path, frames_.coarse(*frame.site));
  for (auto next = static_cast<CallTree::Path>(path_nodes_.size()); next < paths_.size(); ++next)
    path_nodes_.push_back(tree_.node_at(path_nodes_[paths_[next].before], *paths_[next].site));
  const Profile::NodeId own = tree_.node_at(path_nodes_[path], frames_.coarse(*frame.location));
  state.nodes.push_back({path, own});
  if (is_call(entry)) ++tree_.count_of(*state.index, own).calls;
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
