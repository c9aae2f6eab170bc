#pragma once

#include <map>
#include <set>
#include <tuple>

#include "stages/block_counter.h"
#include "stages/profile/counter.h"
#include "stages/profile/tree.h"

namespace tracedec {

/// Turns counts of blocks under call sites into a profile, with every inlined frame expanded.
class ProfileBuilder {
 public:
  ProfileBuilder(const BlockTable& table, InlineFrames& frames, const CallTree& tree, Detail detail);

  /// Call for all threads first: an inlined function is entered at an instruction that may not be its own.
  void note_scopes(const PathCounts& counts);
  void add(const Profile::Thread& thread, const PathCounts& counts);

  Profile take() { return tree_.take(); }

 private:
  using NodeId = Profile::NodeId;

  /// What a block's cycles and time have come to so far.
  struct Dealt {
    std::uint64_t cycles = 0;
    std::uint64_t duration_ns = 0;
  };

  Dealt& dealt_of(BlockId id);
  void add_block(NodeId caller, BlockId id, const PathCounts::Executions& executions);
  void count_calls(NodeId caller, const Scope& scope, std::uint64_t calls);
  const std::vector<const Scope*>& inlined_entries(BlockId id);

  const BlockTable& table_;
  InlineFrames& frames_;
  ProfileTree tree_;
  std::uint32_t thread_ = 0;
  std::vector<NodeId> path_nodes_;
  std::vector<std::uint64_t> path_ranks_;  // An order that does not depend on ids.
  // Blocks of different ids may be the same instructions, as when a file is mapped twice.
  std::map<std::tuple<const Function*, std::uint64_t, std::string_view>, Dealt> dealt_by_place_;
  ById<Dealt*> dealt_;
  std::set<const Scope*> scopes_seen_;
  std::multimap<std::pair<const Function*, std::uint64_t>, const Scope*> scopes_by_entry_;
  ById<std::optional<std::vector<const Scope*>>> block_entries_;
};

/// With no callers: the only frames are a function and what is inlined in it.
Profile profile_of(const BlockCounts& counts, const BlockTable& table, Symbols& symbols, Detail detail);

}  // namespace tracedec
