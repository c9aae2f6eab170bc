#pragma once

#include "core/profile.h"
#include "stages/flat_map.h"

namespace tracedec {

/// Grows a profile: a node for each real and inlined frame under each caller, and the counts on them.
class ProfileTree {
 public:
  using NodeId = Profile::NodeId;

  explicit ProfileTree(Detail detail) : detail_(detail) {}

  NodeId node_at(NodeId caller, const Location& location);
  NodeId entry_of(NodeId caller, const Scope& scope);

  std::uint32_t add_thread(const Profile::Thread& thread);
  /// Valid until the next is asked for.
  Profile::Count& count_of(std::uint32_t thread, NodeId node);

  Profile take() { return std::move(profile_); }

 private:
  /// The frame of `scope`'s parent, at the call of `scope`; or `caller` if it has none.
  NodeId host_of(NodeId caller, const Scope& scope);
  NodeId add_node(const Profile::Node& node);

  Detail detail_;
  Profile profile_;
  FlatMap<NodeId> by_location_;  // By caller and location.
  FlatMap<NodeId> by_callee_;    // By caller and the scope that the node calls.
  FlatMap<NodeId> by_entry_;     // By caller and the node's own scope.
  FlatMap<std::size_t> counts_;  // By thread and node: 1 more than the index.
};

}  // namespace tracedec
