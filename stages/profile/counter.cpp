#include "stages/profile/counter.h"

#include <unordered_map>

#include "stages/profile/builder.h"

namespace tracedec {
namespace {

/// Puts a prefix before paths.
class Graft {
 public:
  Graft(CallTree& tree, CallTree::Path prefix) : tree_(tree), grafted_{{CallTree::empty, prefix}} {}

  CallTree::Path operator()(CallTree::Path path) {
    std::vector<CallTree::Path> missing;
    for (; !grafted_.contains(path); path = tree_[path].before) missing.push_back(path);
    CallTree::Path whole = grafted_[path];
    for (; !missing.empty(); missing.pop_back())
      whole = grafted_[missing.back()] = tree_.extended(whole, *tree_[missing.back()].site);
    return whole;
  }

 private:
  CallTree& tree_;
  std::unordered_map<CallTree::Path, CallTree::Path> grafted_;
};

}  // namespace

void ProfileCounter::run(const ThreadView& view, std::size_t first, std::size_t end) {
  Thread& thread = *threads_[view.index];
  const CallTree::Path path = thread.paths[view.stack.size()];
  const Batch& batch = view.batch;
  PathCounts& counts = *thread.counts;
  if (wanted_.calls && detail_ != Detail::function)
    count_loops(thread, path, batch.blocks.subspan(first, end - first));
  if (batch.cycles.empty() && batch.durations.empty()) {
    for (const BlockId id : batch.blocks.subspan(first, end - first)) ++counts.untimed.at(path, id);
    return;
  }
  if (!batch.cycles.empty()) has_cycles_ = true;
  if (!batch.durations.empty()) has_time_ = true;
  for (std::size_t i = first; i < end; ++i) {
    PathCounts::Executions& executions = counts.timed.at(path, batch.blocks[i]);
    ++executions.count;
    if (!batch.cycles.empty()) executions.cycles += batch.cycles[i];
    if (!batch.durations.empty()) executions.duration_ns += batch.durations[i];
  }
}

void ProfileCounter::count_loops(Thread& thread, CallTree::Path path, std::span<const BlockId> blocks) {
  for (const BlockId id : blocks) {
    const Block& block = table_[id];
    if (block.offset == thread.loop_start) ++thread.counts->loops.at(path, thread.last_block);
    std::optional<std::uint64_t>& start = loop_starts_[id];
    if (!start) [[unlikely]] {
      const bool may_loop = block.direct && block.displacement < 0 && block.branch != Branch::call &&
                            frames_.parts(id).back().location->scope->is_inlined();
      start = may_loop ? block.offset + block.size + block.displacement : no_address;
    }
    thread.last_block = id;
    thread.loop_start = *start;
  }
}

/// One site for all that give the same frames, as two inlined copies of one function do.
const Location& ProfileCounter::site_for(const Location& call_site) {
  const Location& site = frames_.coarse(call_site);
  if (detail_ != Detail::scope) return site;
  const Location*& known = sites_[site.id];
  if (known != nullptr) return *known;
  decltype(sites_by_chain_)::key_type chain;
  for (const Scope* scope = site.scope; scope != nullptr; scope = scope->parent)
    chain.emplace_back(scope->origin, scope->name);
  known = sites_by_chain_.try_emplace(std::move(chain), &site).first->second;
  return *known;
}

/// Whether the frame only does the rest of a call that its caller was counted for.
bool ProfileCounter::continues_call(const Frame& frame) const {
  const Scope& caller = *frame.call_site->scope;
  if (caller.origin != frame.function->origin) return false;
  if (frame.function->function->is_split_off) return !caller.is_inlined() || detail_ != Detail::function;
  return !caller.is_inlined() && caller.function->is_deleting_destructor && &caller != frame.function;
}

void ProfileCounter::enter(const ThreadView& view, Entry entry) {
  const Frame& frame = view.stack.back();
  const std::size_t depth = view.stack.size();
  if (depth == 1) [[unlikely]]
    begin_stack(view);
  Thread& thread = *threads_[view.index];
  if (depth > 1 && entry != Entry::tail_call && entry != Entry::jump) {
    const CallTree::Path caller = thread.paths[depth - 1];
    CallTree::Path& path = callees_.at(caller, frame.call_site->id);
    if (path == CallTree::empty) [[unlikely]]
      path = tree_.extended(caller, site_for(*frame.call_site));
    thread.paths[depth] = path;
  }
  if (!wanted_.calls || !is_call(entry) || (entry == Entry::call && continues_call(frame))) return;
  PathCounts::Entries& entries = thread.counts->calls.at(thread.paths[depth], frame.function->id);
  ++entries.count;
  entries.function = frame.function;
}

void ProfileCounter::begin_stack(const ThreadView& view) {
  while (threads_.size() <= view.index) threads_.push_back(std::make_unique<Thread>());
  Thread& thread = *threads_[view.index];
  // Every gap starts another ancestry. One that only this stage still holds can grow no more.
  if (thread.orphans.size() >= thread.orphan_limit) {
    std::erase_if(thread.orphans, [&](const auto& entry) {
      if (entry.second.ancestry.use_count() > 1) return false;
      settle(thread, entry.second);
      return true;
    });
    thread.orphan_limit = 2 * thread.orphans.size() + 16;
  }
  thread.counts = &thread.settled;
  thread.loop_start = no_address;
  if (!view.ancestry) return;
  Orphans& orphans = thread.orphans[view.ancestry.get()];
  orphans.ancestry = view.ancestry;
  thread.counts = &orphans.by_ancestors[view.ancestors_shown];
}

void ProfileCounter::settle(Thread& thread, const Orphans& orphans) {
  const auto& callers = orphans.ancestry->callers;
  CallTree::Path prefix = CallTree::empty;
  std::size_t left = callers.size();
  for (const auto& [ancestors, counts] : orphans.by_ancestors) {
    while (left > ancestors) prefix = tree_.extended(prefix, site_for(*callers[--left].site));
    Graft graft(tree_, prefix);
    counts.for_each_block([&](CallTree::Path path, BlockId id, const PathCounts::Executions& more) {
      PathCounts::Executions& sum = thread.settled.timed.at(graft(path), id);
      sum = {sum.count + more.count, sum.cycles + more.cycles, sum.duration_ns + more.duration_ns};
    });
    counts.calls.for_each([&](CallTree::Path path, std::uint32_t id, const PathCounts::Entries& more) {
      PathCounts::Entries& sum = thread.settled.calls.at(graft(path), id);
      sum = {sum.count + more.count, more.function};
    });
    counts.loops.for_each([&](CallTree::Path path, BlockId id, std::uint64_t more) {
      thread.settled.loops.at(graft(path), id) += more;
    });
  }
}

void ProfileCounter::end_thread(const ThreadView& view) {
  if (view.index >= threads_.size()) return;
  Thread& thread = *threads_[view.index];
  const Batch& batch = view.batch;
  thread.name = {batch.pid, batch.tid, batch.tid.value_or(0) == 0 ? batch.cpu : std::nullopt, batch.comm};
  for (const auto& [ancestry, orphans] : thread.orphans) settle(thread, orphans);
  thread.orphans.clear();
}

Profile ProfileCounter::profile() {
  ProfileBuilder builder(table_, frames_, tree_, detail_);
  for (const auto& thread : threads_) builder.note_scopes(thread->settled);
  for (const auto& thread : threads_) builder.add(thread->name, thread->settled);
  Profile profile = builder.take();
  profile.measures = {.common = {Weight::instructions}, .calls = wanted_.calls};
  if (has_cycles_) profile.measures.common.insert(Weight::cycles);
  if (has_time_) profile.measures.common.insert(Weight::time);
  return profile;
}

}  // namespace tracedec
