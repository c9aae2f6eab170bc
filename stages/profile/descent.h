#pragma once

#include <utility>
#include <vector>

#include "core/profile.h"

namespace tracedec {

/// For each node, what ran in it and in all below it.
inline std::vector<Weights> totals_of(const Profile& profile) {
  std::vector<Weights> totals(profile.nodes.size());
  for (const Profile::Count& count : profile.counts) totals[count.node] += count.self;
  for (std::size_t node = totals.size(); node-- > 1;) totals[profile.nodes[node].parent] += totals[node];
  return totals;
}

/// Visits each node but the root, before and after all that are below it.
template <typename Enter, typename Leave>
void descend(const Profile& profile, const Enter& enter, const Leave& leave) {
  using NodeId = Profile::NodeId;
  constexpr NodeId none = Profile::root;
  std::vector<NodeId> first_child(profile.nodes.size(), none);
  std::vector<NodeId> next_sibling(profile.nodes.size(), none);
  for (NodeId node = 1; node < profile.nodes.size(); ++node)
    next_sibling[node] = std::exchange(first_child[profile.nodes[node].parent], node);

  for (NodeId node = first_child[Profile::root]; node != none;) {
    enter(node);
    NodeId next = first_child[node];
    for (; next == none && node != Profile::root; node = profile.nodes[node].parent) {
      leave(node);
      next = next_sibling[node];
    }
    node = next;
  }
}

}  // namespace tracedec
