#pragma once

#include <deque>
#include <map>
#include <memory>

#include "core/calls.h"
#include "stages/inlined_calls.h"
#include "stages/profile/block_ranks.h"
#include "stages/profile/call_tree.h"
#include "stages/symbol_ranges.h"

namespace tracedec {

/// What ran under each list of call sites, in one thread.
struct PathCounts {
  struct Executions {
    std::uint64_t count = 0;
    std::uint64_t cycles = 0;
    std::uint64_t duration_ns = 0;

    bool is_metered() const { return cycles != 0 || duration_ns != 0; }
    void add(const Executions& more) {
      *this = {count + more.count, cycles + more.cycles, duration_ns + more.duration_ns};
    }
  };
  struct Entries {
    std::uint64_t count = 0;
    const Scope* function = nullptr;
  };

  FlatMap<Executions> blocks;  ///< By path and block.
  FlatMap<Entries> calls;      ///< By path and the function's scope.
  FlatMap<Entries> loops;      ///< By path and inlined copy: how often its entry ran within a call.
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
      : table_(table),
        frames_(table, symbols, detail),
        inlined_calls_(table, symbols, frames_),
        detail_(detail),
        wanted_(wanted),
        tree_(pruning) {}

  Needs needs() const override {
    return {
        .cycles = wanted_.cycles, .durations = wanted_.time, .frames = wanted_.calls || sums_per_block_ > 1};
  }
  void run(const ThreadView& view, std::size_t first, std::size_t end) override;
  std::size_t run_through(const ThreadView& view, std::size_t first,
                          std::span<const Change> changes) override;
  void enter(const ThreadView& view, Entry entry) override;
  void leave(const ThreadView& /*view*/, Exit /*exit*/) override {}
  void end_thread(const ThreadView& view) override;

  /// After the run.
  Profile profile();
  void add_executions_to(SymbolRanges& ranges) const;

 private:
  /// A function under one list of call sites.
  struct Activation {
    std::vector<std::uint64_t> sums{};  // By rank: a count, and cycles and time if either is wanted.
    std::uint32_t function_key = 0;
    std::uint32_t id = 0;
    const Scope* function = nullptr;
    CallTree::Path path = CallTree::empty;
    std::uint64_t calls = 0;
    Activation* jumped_to = nullptr;  // Last time.
  };
  /// Counts that are still growing.
  struct Tally {
    std::deque<Activation> activations;
    FlatMap<Activation*> by_path;  // And the function's scope.
    FlatMap<Activation*> callees;  // By activation and call site: the last one called there.
    PathCounts rest;               // Loops, and blocks that have no rank.
  };
  /// Counts whose stacks lack the callers that came to be known later, by how many they had.
  struct Orphans {
    std::shared_ptr<const Ancestry> ancestry;
    std::map<std::size_t, Tally, std::greater<>> by_ancestors;
  };
  struct Thread {
    Profile::Thread name;
    ById<Activation*> stack;  // By depth. Those above the top are stale.
    PathCounts settled;
    std::map<const Ancestry*, Orphans> orphans;
    std::size_t orphan_limit = 16;
    Tally* tally = nullptr;             // Of the present stack.
    ById<InlinedCalls::State> inlined;  // By depth.
  };

  void count_slowly(Tally& tally, Activation& top, BlockId id, const PathCounts::Executions& more);
  Activation& callee(Tally& tally, Activation& caller, const Location& site, const Scope& function);
  Activation& activation(Tally& tally, CallTree::Path path, const Scope& function);
  const Location& site_for(const Location& call_site);
  void count_loops(Thread& thread, std::size_t depth, std::span<const BlockId> blocks);
  void begin_stack(const ThreadView& view);
  void settle(Thread& thread, const Orphans& orphans);

  const BlockTable& table_;
  InlineFrames frames_;
  InlinedCalls inlined_calls_;
  Detail detail_;
  Wanted wanted_;
  CallTree tree_;
  BlockRanks ranks_;
  std::size_t sums_per_block_ = wanted_.cycles || wanted_.time ? 3 : 1;
  std::map<std::vector<std::pair<const Origin*, std::string_view>>, const Location*> sites_by_chain_;
  ById<const Location*> sites_;  // By scope.
  std::vector<std::unique_ptr<Thread>> threads_;
  bool has_cycles_ = false;
  bool has_time_ = false;
};

}  // namespace tracedec
