#include "stages/profile/tree.h"

namespace tracedec {

Profile::NodeId ProfileTree::add_node(const Profile::Node& node) {
  profile_.nodes.push_back(node);
  return static_cast<NodeId>(profile_.nodes.size() - 1);
}

Profile::NodeId ProfileTree::host_of(NodeId caller, const Scope& scope) {
  if (!scope.is_inlined()) return caller;
  if (const NodeId known = by_callee_.at(caller, scope.id)) return known;
  const NodeId node =
      detail_ == Detail::line
          ? add_node({host_of(caller, *scope.parent), scope.call_line, scope.parent, scope.call_file})
          : entry_of(caller, *scope.parent);
  return by_callee_.at(caller, scope.id) = node;
}

Profile::NodeId ProfileTree::entry_of(NodeId caller, const Scope& scope) {
  if (const NodeId known = by_entry_.at(caller, scope.id)) return known;
  const NodeId node = add_node({.parent = host_of(caller, scope), .scope = &scope});
  return by_entry_.at(caller, scope.id) = node;
}

Profile::NodeId ProfileTree::node_at(NodeId caller, const Location& location) {
  if (location.file.empty() && location.line == 0) return entry_of(caller, *location.scope);
  if (const NodeId known = by_location_.at(caller, location.id)) return known;
  const NodeId node =
      add_node({host_of(caller, *location.scope), location.line, location.scope, location.file});
  return by_location_.at(caller, location.id) = node;
}

std::uint32_t ProfileTree::add_thread(const Profile::Thread& thread) {
  profile_.threads.push_back(thread);
  return static_cast<std::uint32_t>(profile_.threads.size() - 1);
}

Profile::Count& ProfileTree::count_of(std::uint32_t thread, NodeId node) {
  std::size_t& known = counts_.at(thread, node);
  if (known == 0) {
    profile_.counts.push_back({node, thread});
    known = profile_.counts.size();
  }
  return profile_.counts[known - 1];
}

}  // namespace tracedec
