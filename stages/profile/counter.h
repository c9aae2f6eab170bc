#pragma once

#include <map>
#include <memory>

#include "core/calls.h"
#include "stages/inline_frames.h"
#include "stages/profile/call_tree.h"

namespace tracedec {

/// What ran under each list of call sites, in one thread.
struct PathCounts {
  struct Executions {
    std::uint64_t count = 0;
    std::uint64_t cycles = 0;
    std::uint64_t duration_ns = 0;
  };
  struct Entries {
    std::uint64_t count = 0;
    const Scope* function = nullptr;
  };

  /// Visits the path, block and executions of all counts.
  template <typename Visit>
  void for_each_block(const Visit& visit) const {
    timed.for_each(visit);
    untimed.for_each(
        [&](CallTree::Path path, BlockId id, std::uint64_t count) { visit(path, id, Executions{count}); });
  }

  FlatMap<Executions> timed;       ///< By path and block.
  FlatMap<std::uint64_t> untimed;  ///< Likewise, in half the cache.
  FlatMap<Entries> calls;          ///< By path and the function's scope.
  FlatMap<std::uint64_t> loops;    ///< By path and block: how often inlined code branched back.
};

/// The stage that counts every block under its call stack.
class ProfileCounter final : public CallStage {
 public:
  /// Beside instructions.
  struct Wanted {
    bool calls = false;
    bool cycles = false;
    bool time = false;
  };

  ProfileCounter(const BlockTable& table, Symbols& symbols, Detail detail, Wanted wanted,
                 CallTree::Pruning pruning = {})
      : table_(table), frames_(table, symbols, detail), detail_(detail), wanted_(wanted), tree_(pruning) {}

  Needs needs() const override { return {.cycles = wanted_.cycles, .durations = wanted_.time}; }
  void run(const ThreadView& view, std::size_t first, std::size_t end) override;
  void enter(const ThreadView& view, Entry entry) override;
  void leave(const ThreadView& /*view*/, Exit /*exit*/) override {}
  void end_thread(const ThreadView& view) override;

  /// After the run.
  Profile profile();

 private:
  /// Counts whose stacks lack the callers that came to be known later, by how many they had.
  struct Orphans {
    std::shared_ptr<const Ancestry> ancestry;
    std::map<std::size_t, PathCounts, std::greater<>> by_ancestors;
  };
  struct Thread {
    Profile::Thread name;
    ById<CallTree::Path> paths;  // By depth. Those above the stack are stale.
    PathCounts settled;
    std::map<const Ancestry*, Orphans> orphans;
    std::size_t orphan_limit = 16;
    PathCounts* counts = nullptr;  // Of the present stack.
    BlockId last_block = 0;
    std::uint64_t loop_start = no_address;  // Where that block may branch back to.
  };

  const Location& site_for(const Location& call_site);
  bool continues_call(const Frame& frame) const;
  void count_loops(Thread& thread, CallTree::Path path, std::span<const BlockId> blocks);
  void begin_stack(const ThreadView& view);
  void settle(Thread& thread, const Orphans& orphans);

  const BlockTable& table_;
  InlineFrames frames_;
  Detail detail_;
  Wanted wanted_;
  CallTree tree_;
  FlatMap<CallTree::Path> callees_;  // By path and call site, however fine.
  std::map<std::vector<std::pair<const Origin*, std::string_view>>, const Location*> sites_by_chain_;
  ById<const Location*> sites_;                     // By scope.
  ById<std::optional<std::uint64_t>> loop_starts_;  // By block.
  std::vector<std::unique_ptr<Thread>> threads_;
  bool has_cycles_ = false;
  bool has_time_ = false;
};

}  // namespace tracedec
