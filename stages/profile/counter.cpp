#include "stages/profile/counter.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "stages/call_rules.h"
#include "stages/profile/builder.h"

namespace tracedec {
namespace {

/// Puts a prefix before paths.
class Graft {
 public:
  Graft(CallTree& tree, CallTree::Path prefix) : tree_(tree), grafted_{{CallTree::empty, prefix}} {}

  CallTree::Path operator()(CallTree::Path path) {
    if (grafted_[CallTree::empty] == CallTree::empty) return path;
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
  Activation& top = *thread.stack[view.stack.size()];
  const Batch& batch = view.batch;
  if (wanted_.calls && detail_ != Detail::function)
    count_loops(thread, view.stack.size(), batch.blocks.subspan(first, end - first));
  if (!batch.cycles.empty()) has_cycles_ = true;
  if (!batch.durations.empty()) has_time_ = true;
  for (std::size_t i = first; i < end; ++i) {
    const PathCounts::Executions more{1, batch.cycles.empty() ? 0 : batch.cycles[i],
                                      batch.durations.empty() ? 0 : batch.durations[i]};
    const std::size_t at = 3 * std::size_t{ranks_.find(top.function_key, batch.blocks[i])};
    if (sums_per_block_ == 3 && at < top.sums.size()) [[likely]] {
      ++top.sums[at];
      top.sums[at + 1] += more.cycles;
      top.sums[at + 2] += more.duration_ns;
    } else {
      count_slowly(*thread.tally, top, batch.blocks[i], more);
    }
  }
}

/// Also makes room for the block's next execution.
[[gnu::noinline]] void ProfileCounter::count_slowly(Tally& tally, Activation& top, BlockId id,
                                                    const PathCounts::Executions& more) {
  const std::size_t rank = ranks_.assign(top.function_key, id);
  if (rank < BlockRanks::limit) top.sums.resize(std::max(top.sums.size(), (rank + 1) * sums_per_block_));
  tally.rest.blocks.at(top.path, id).add(more);
}

void ProfileCounter::count_loops(Thread& thread, std::size_t depth, std::span<const BlockId> blocks) {
  InlinedCalls::State& state = thread.inlined[depth];
  for (const BlockId id : blocks) {
    for (const auto& [copy, part] :
         state.begun != 0 ? inlined_calls_.entries(id) : std::span<const InlinedCalls::Entry>()) {
      if (!InlinedCalls::is_loop(state, *copy)) continue;
      PathCounts::Entries& rounds = thread.tally->rest.loops.at(thread.stack[depth]->path, copy->id);
      rounds = {rounds.count + 1, copy};
    }
    inlined_calls_.pass(state, id);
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

ProfileCounter::Activation& ProfileCounter::activation(Tally& tally, CallTree::Path path,
                                                       const Scope& function) {
  Activation*& known = tally.by_path.at(path, function.id);
  if (known == nullptr) [[unlikely]] {
    const auto id = static_cast<std::uint32_t>(tally.activations.size());
    known = &tally.activations.emplace_back(Activation{{}, ranks_.key_of(function), id, &function, path});
  }
  return *known;
}

[[gnu::always_inline]] inline ProfileCounter::Activation& ProfileCounter::callee(Tally& tally,
                                                                                 Activation& caller,
                                                                                 const Location& site,
                                                                                 const Scope& function) {
  Activation*& last = tally.callees.at(caller.id, site.id);
  if (last == nullptr || last->function != &function) [[unlikely]]
    last = &activation(tally, last != nullptr ? last->path : tree_.extended(caller.path, site_for(site)),
                       function);
  return *last;
}

void ProfileCounter::enter(const ThreadView& view, Entry entry) {
  const Frame& frame = view.stack.back();
  const std::size_t depth = view.stack.size();
  if (depth == 1) [[unlikely]]
    begin_stack(view);
  Thread& thread = *threads_[view.index];
  Tally& tally = *thread.tally;
  const bool takes_place = entry == Entry::tail_call || entry == Entry::jump;
  Activation& top =
      depth == 1 || takes_place
          ? activation(tally, depth == 1 ? CallTree::empty : thread.stack[depth]->path, *frame.function)
          : callee(tally, *thread.stack[depth - 1], *frame.call_site, *frame.function);
  thread.stack[depth] = &top;
  if (!wanted_.calls) return;
  const Scope* jumper = std::exchange(thread.inlined[depth], {}).scope;
  const Scope* caller = entry == Entry::call ? frame.call_site->scope : (takes_place ? jumper : nullptr);
  if (is_call(entry) &&
      (caller == nullptr || !continues_call(*caller, *frame.function, detail_ != Detail::function)))
    ++top.calls;
}

std::size_t ProfileCounter::run_through(const ThreadView& view, std::size_t first,
                                        std::span<const Change> changes) {
  Thread& thread = *threads_[view.index];
  Tally& tally = *thread.tally;
  const std::size_t deepest = view.stack.size() + changes.size();
  Activation** const bottom = &thread.stack[deepest] - deepest;
  Activation** top = bottom + view.stack.size();
  const BlockId* const blocks = view.batch.blocks.data();
  for (const Change& change : changes) {
    while (first < change.position) {
      Activation& running = **top;
      first = ranks_.count(running.function_key, blocks, first, change.position, running.sums);
      if (first < change.position) [[unlikely]]
        count_slowly(tally, running, blocks[first++], {1});
    }
    if (change.kind == Change::Kind::leave) {
      --top;
    } else if (change.kind == Change::Kind::enter) {
      top[1] = &callee(tally, **top, *change.call_site, *change.function);
      ++top;
    } else {
      Activation*& next = (*top)->jumped_to;
      if (next == nullptr || next->function != change.function)
        next = &activation(tally, (*top)->path, *change.function);
      *top = next;
    }
  }
  return top - bottom;
}

void ProfileCounter::begin_stack(const ThreadView& view) {
  while (threads_.size() <= view.index) threads_.push_back(std::make_unique<Thread>());
  Thread& thread = *threads_[view.index];
  // Every gap starts another ancestry. One that only this stage still holds can grow no more.
  if (thread.orphans.size() >= thread.orphan_limit) {
    std::erase_if(thread.orphans, [&](const auto& entry) {
      if (entry.second.ancestry.use_count() != 1) return false;
      settle(thread, entry.second);
      return true;
    });
    thread.orphan_limit = 2 * thread.orphans.size() + 16;
  }
  Orphans& orphans = thread.orphans[view.ancestry.get()];
  orphans.ancestry = view.ancestry;
  thread.tally = &orphans.by_ancestors[view.ancestors_shown];
}

void ProfileCounter::settle(Thread& thread, const Orphans& orphans) {
  const auto callers =
      orphans.ancestry ? std::span(orphans.ancestry->callers) : std::span<const Ancestry::Caller>();
  PathCounts& settled = thread.settled;
  CallTree::Path prefix = CallTree::empty;
  std::size_t left = callers.size();
  for (const auto& [ancestors, tally] : orphans.by_ancestors) {
    while (left > ancestors) prefix = tree_.extended(prefix, site_for(*callers[--left].site));
    Graft graft(tree_, prefix);
    for (const Activation& one : tally.activations) {
      const CallTree::Path path = graft(one.path);
      const std::span<const BlockId> blocks = ranks_.blocks_of(one.function_key);
      for (std::size_t at = 0; at < one.sums.size(); at += sums_per_block_) {
        if (one.sums[at] == 0) continue;
        const bool is_timed = sums_per_block_ == 3;
        settled.blocks.at(path, blocks[at / sums_per_block_])
            .add({one.sums[at], is_timed ? one.sums[at + 1] : 0, is_timed ? one.sums[at + 2] : 0});
      }
      if (one.calls == 0) continue;
      PathCounts::Entries& entries = settled.calls.at(path, one.function->id);
      entries = {entries.count + one.calls, one.function};
    }
    tally.rest.blocks.for_each([&](CallTree::Path path, BlockId id, const PathCounts::Executions& more) {
      settled.blocks.at(graft(path), id).add(more);
    });
    tally.rest.loops.for_each([&](CallTree::Path path, std::uint32_t copy, const PathCounts::Entries& more) {
      PathCounts::Entries& rounds = settled.loops.at(graft(path), copy);
      rounds = {rounds.count + more.count, more.function};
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

void ProfileCounter::add_executions_to(SymbolRanges& ranges) const {
  for (const auto& thread : threads_) {
    thread->settled.blocks.for_each(
        [&](CallTree::Path, BlockId id, const PathCounts::Executions& executions) {
          ranges.add(id, executions.count);
        });
  }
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
