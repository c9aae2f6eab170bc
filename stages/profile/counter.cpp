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
  if (batch.cycles.empty() && batch.durations.empty()) {
    for (const BlockId id : batch.blocks.subspan(first, end - first)) ++counts.untimed.at(path, id);
    return;
  }
  if (!batch.cycles.empty()) has_[Weight::cycles] = true;
  if (!batch.durations.empty()) has_[Weight::time] = true;
  for (std::size_t i = first; i < end; ++i) {
    PathCounts::Executions& executions = counts.timed.at(path, batch.blocks[i]);
    ++executions.count;
    if (!batch.cycles.empty()) executions.cycles += batch.cycles[i];
    if (!batch.durations.empty()) executions.duration_ns += batch.durations[i];
  }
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
      path = tree_.extended(caller, frames_.coarse(*frame.call_site));
    thread.paths[depth] = path;
  }
  if (!wanted_.calls || !is_call(entry)) return;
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
    while (left > ancestors) prefix = tree_.extended(prefix, frames_.coarse(*callers[--left].site));
    Graft graft(tree_, prefix);
    counts.for_each_block([&](CallTree::Path path, BlockId id, const PathCounts::Executions& more) {
      PathCounts::Executions& sum = thread.settled.timed.at(graft(path), id);
      sum = {sum.count + more.count, sum.cycles + more.cycles, sum.duration_ns + more.duration_ns};
    });
    counts.calls.for_each([&](CallTree::Path path, std::uint32_t id, const PathCounts::Entries& more) {
      PathCounts::Entries& sum = thread.settled.calls.at(graft(path), id);
      sum = {sum.count + more.count, more.function};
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
  profile.has = has_;
  profile.has[Weight::instructions] = true;
  return profile;
}

}  // namespace tracedec
