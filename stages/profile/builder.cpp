#include "stages/profile/builder.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "stages/call_rules.h"

namespace tracedec {
namespace {

std::uint64_t mixed(std::uint64_t hash, const Location& site) {
  const Scope& scope = *site.scope;
  for (const std::uint64_t part : {std::uint64_t{site.line}, std::uint64_t{scope.call_line}, scope.entry,
                                   scope.function->entry, std::uint64_t{scope.name.size()}})
    hash = std::rotl((hash ^ part) * 0x9e3779b97f4a7c15, 31);
  return hash;
}

}  // namespace

ProfileBuilder::ProfileBuilder(const BlockTable& table, InlineFrames& frames, const CallTree& tree,
                               Detail detail)
    : table_(table), frames_(frames), tree_(detail), path_nodes_{Profile::root}, path_ranks_{1} {
  for (CallTree::Path path = 1; path < tree.size(); ++path) {
    path_nodes_.push_back(tree_.node_at(path_nodes_[tree[path].before], *tree[path].site));
    path_ranks_.push_back(mixed(path_ranks_[tree[path].before], *tree[path].site));
  }
}

void ProfileBuilder::note_scopes(const PathCounts& counts) {
  ById<std::uint8_t> is_noted;
  counts.blocks.for_each([&](CallTree::Path, BlockId id, const PathCounts::Executions&) {
    if (std::exchange(is_noted[id], 1) != 0) return;
    for (const BlockPart& part : frames_.parts(id)) {
      const Scope* scope = part.location->scope;
      for (; scope->is_inlined() && scopes_seen_.insert(scope).second; scope = scope->parent) {
        if (is_called(*scope)) scopes_by_entry_.emplace(std::pair(scope->function, scope->entry), scope);
      }
    }
  });
}

const std::vector<const Scope*>& ProfileBuilder::inlined_entries(BlockId id) {
  auto& entries = block_entries_[id];
  if (entries) return *entries;
  entries.emplace();
  const Block& block = table_[id];
  const Function* function = nullptr;
  for (const BlockPart& part : frames_.parts(id)) {
    if (std::exchange(function, part.location->scope->function) == part.location->scope->function) continue;
    const auto end = scopes_by_entry_.lower_bound({function, block.offset + block.size});
    for (auto at = scopes_by_entry_.lower_bound({function, block.offset + part.offset}); at != end; ++at)
      entries->push_back(at->second);
  }
  return *entries;
}

void ProfileBuilder::count_calls(NodeId caller, const Scope& scope, std::uint64_t calls) {
  tree_.count_of(thread_, tree_.entry_of(caller, scope)).calls += calls;
}

ProfileBuilder::Dealt& ProfileBuilder::dealt_of(BlockId id) {
  Dealt*& known = dealt_[id];
  if (known != nullptr) return *known;
  const Block& block = table_[id];
  const std::string_view lengths = as_text(block.lengths);
  known = &dealt_by_place_[{frames_.parts(id).front().location->scope->function, block.offset, lengths}];
  return *known;
}

/// Each stack's amount is an instalment of the block's total, so that a line's own cycles do not depend on
/// how many stacks or shards they came in.
void ProfileBuilder::add_block(NodeId caller, BlockId id, const PathCounts::Executions& executions) {
  const auto parts = frames_.parts(id);
  const std::size_t size = parts.back().end;
  Dealt before;
  if (parts.size() > 1 && executions.is_metered()) {
    Dealt& dealt = dealt_of(id);
    before =
        std::exchange(dealt, {dealt.cycles + executions.cycles, dealt.duration_ns + executions.duration_ns});
  }
  for (const BlockPart& part : parts) {
    const auto of_part = [&](std::uint64_t whole) { return dealt_to(whole, part.first, part.end, size); };
    const auto instalment = [&](std::uint64_t so_far, std::uint64_t more) {
      return more == 0 ? 0 : of_part(so_far + more) - of_part(so_far);
    };
    Weights& self = tree_.count_of(thread_, tree_.node_at(caller, *part.location)).self;
    self.add(Weight::instructions, executions.count * (part.end - part.first));
    self.add(Weight::cycles, instalment(before.cycles, executions.cycles));
    self.add(Weight::time, instalment(before.duration_ns, executions.duration_ns));
  }
  for (const Scope* scope : inlined_entries(id)) count_calls(caller, *scope, executions.count);
}

void ProfileBuilder::add(const Profile::Thread& thread, const PathCounts& counts) {
  thread_ = tree_.add_thread(thread);
  std::vector<std::tuple<CallTree::Path, BlockId, const PathCounts::Executions*>> instalments;
  counts.blocks.for_each([&](CallTree::Path path, BlockId id, const PathCounts::Executions& executions) {
    if (executions.is_metered() && frames_.parts(id).size() > 1) {
      instalments.emplace_back(path, id, &executions);
    } else {
      add_block(path_nodes_[path], id, executions);
    }
  });
  std::ranges::sort(instalments, {}, [&](const auto& instalment) {
    const auto& [path, id, executions] = instalment;
    return std::tuple(path_ranks_[path], executions->cycles, executions->duration_ns);
  });
  for (const auto& [path, id, executions] : instalments) add_block(path_nodes_[path], id, *executions);
  counts.calls.for_each([&](CallTree::Path path, std::uint32_t, const PathCounts::Entries& entries) {
    count_calls(path_nodes_[path], *entries.function, entries.count);
  });
  counts.loops.for_each([&](CallTree::Path path, std::uint32_t, const PathCounts::Entries& rounds) {
    count_calls(path_nodes_[path], *rounds.function, -rounds.count);
  });
}

Profile profile_of(const BlockCounts& counts, const BlockTable& table, Symbols& symbols, Detail detail) {
  PathCounts flat;
  for (const auto& [id, sums] : counts.blocks)
    flat.blocks.at(CallTree::empty, id).add({sums.executions, sums.cycles, sums.duration_ns});
  InlineFrames frames(table, symbols, detail);
  ProfileBuilder builder(table, frames, CallTree(CallTree::Pruning()), detail);
  builder.add({}, flat);
  Profile profile = builder.take();
  profile.measures = counts.measures();
  return profile;
}

}  // namespace tracedec
