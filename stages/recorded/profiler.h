#pragma once

#include "stages/inline_frames.h"
#include "stages/profile/call_tree.h"
#include "stages/profile/tree.h"
#include "stages/recorded/call_walker.h"

namespace tracedec::recorded {

/// Adds up recorded calls under their stacks.
class Profiler final : public Listener {
 public:
  Profiler(InlineFrames& frames, Detail detail, CallTree::Pruning pruning)
      : frames_(frames), paths_(pruning), tree_(detail) {}

  void enter(const Thread& thread, Entry entry) override;
  void leave(const Thread& thread, Exit /*exit*/) override { threads_[thread.batch.thread].nodes.pop_back(); }
  void run(const Thread& thread, const Totals& amount) override;

  /// After the run.
  Profile take(const Measures& measures);

 private:
  struct Nodes {
    CallTree::Path path;
    Profile::NodeId own;
  };
  struct Callee {
    const Location* location = nullptr;
    Nodes nodes{};
  };
  struct State {
    std::optional<std::uint32_t> index{};  // In the profile.
    std::vector<Nodes> nodes{};
  };

  Nodes nodes_of(CallTree::Path path, const Frame& frame);

  InlineFrames& frames_;
  CallTree paths_;
  std::vector<Profile::NodeId> path_nodes_{Profile::root};
  FlatMap<Callee> last_callees_;  // By the caller's path and the site, which mostly calls one function.
  ProfileTree tree_;
  ById<State> threads_;
  std::vector<Profile::Thread> names_;
};

}  // namespace tracedec::recorded
