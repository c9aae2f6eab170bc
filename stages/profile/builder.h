#pragma once

#include <map>
#include <set>

#include "stages/profile/counter.h"

namespace tracedec {

/// Turns counts of blocks under call sites into a profile, with every inlined frame expanded.
class ProfileBuilder {
 public:
  ProfileBuilder(const BlockTable& table, InlineFrames& frames, const CallTree& tree, Detail detail);

  /// Call for all threads first: an inlined function is entered at an instruction that may not be its own.
  void note_scopes(const PathCounts& counts);
  void add(const Profile::Thread& thread, const PathCounts& counts);

  Profile take() { return std::move(profile_); }

 private:
  using NodeId = Profile::NodeId;

  NodeId node_at(NodeId caller, const Location& location);
  /// The frame of `scope`'s parent, at the call of `scope`; or `caller` if it has none.
  NodeId host_of(NodeId caller, const Scope& scope);
  NodeId entry_of(NodeId caller, const Scope& scope);
  NodeId add_node(const Profile::Node& node);
  void add_block(NodeId caller, BlockId id, const PathCounts::Executions& executions);
  void discount_loop(NodeId caller, BlockId id, std::uint64_t rounds);
  void count(NodeId node, const Weights& self, std::uint64_t calls);
  const std::vector<const Scope*>& inlined_entries(BlockId id);

  const BlockTable& table_;
  InlineFrames& frames_;
  Detail detail_;
  Profile profile_;
  std::vector<NodeId> path_nodes_;
  FlatMap<NodeId> by_location_;   // By caller and location.
  FlatMap<NodeId> by_callee_;     // By caller and the scope that the node calls.
  FlatMap<NodeId> by_entry_;      // By caller and the node's own scope.
  ById<std::size_t> last_count_;  // By node: 1 more than the index of its latest count.

  std::set<const Scope*> scopes_seen_;
  std::multimap<std::pair<const Function*, std::uint64_t>, const Scope*> scopes_by_entry_;
  ById<std::optional<std::vector<const Scope*>>> block_entries_;
};

}  // namespace tracedec
