#include "stages/profile/builder.h"

#include <utility>

#include "stages/call_rules.h"

namespace tracedec {

ProfileBuilder::ProfileBuilder(const BlockTable& table, InlineFrames& frames, const CallTree& tree,
                               Detail detail)
    : table_(table), frames_(frames), tree_(detail), path_nodes_{Profile::root} {
  for (CallTree::Path path = 1; path < tree.size(); ++path)
    path_nodes_.push_back(tree_.node_at(path_nodes_[tree[path].before], *tree[path].site));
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

void ProfileBuilder::add_block(NodeId caller, BlockId id, const PathCounts::Executions& executions) {
  const auto parts = frames_.parts(id);
  for (const BlockPart& part : parts) {
    const auto share = [&](std::uint64_t whole) {
      const std::size_t size = parts.back().end;
      return whole == 0 ? 0 : share_of(whole, part.end, size) - share_of(whole, part.first, size);
    };
    Weights& self = tree_.count_of(thread_, tree_.node_at(caller, *part.location)).self;
    self.add(Weight::instructions, executions.count * (part.end - part.first));
    self.add(Weight::cycles, share(executions.cycles));
    self.add(Weight::time, share(executions.duration_ns));
  }
  for (const Scope* scope : inlined_entries(id)) count_calls(caller, *scope, executions.count);
}

void ProfileBuilder::add(const Profile::Thread& thread, const PathCounts& counts) {
  thread_ = tree_.add_thread(thread);
  counts.blocks.for_each([&](CallTree::Path path, BlockId id, const PathCounts::Executions& executions) {
    add_block(path_nodes_[path], id, executions);
  });
  counts.calls.for_each([&](CallTree::Path path, std::uint32_t, const PathCounts::Entries& entries) {
    count_calls(path_nodes_[path], *entries.function, entries.count);
  });
  counts.loops.for_each([&](CallTree::Path path, std::uint32_t, const PathCounts::Entries& rounds) {
    count_calls(path_nodes_[path], *rounds.function, -rounds.count);
  });
}

}  // namespace tracedec
