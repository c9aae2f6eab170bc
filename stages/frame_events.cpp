#include "stages/frame_events.h"

#include <utility>

#include "stages/frame_log.h"
#include "stages/inlined_calls.h"

namespace tracedec {
namespace {

class FrameEvents final : public CallStage {
 public:
  FrameEvents(const BlockTable& table, Symbols& symbols, FrameFilter& filter, std::uint64_t min_duration_ns,
              TimelineWriter& writer)
      : frames_(table, symbols, filter.detail()),
        calls_(table, symbols, frames_),
        filter_(filter),
        log_(filter, min_duration_ns, writer),
        writer_(writer),
        tells_calls_(writer.wants_inlined_calls() && filter.detail() != Detail::function) {}

  Needs needs() const override { return {.time = true, .cycles = true, .durations = true}; }

  void run(const ThreadView& view, std::size_t first, std::size_t end) override {
    Thread& thread = thread_for(view);
    const Batch& batch = view.batch;
    thread.has_cycles = thread.has_cycles || !batch.cycles.empty();
    for (std::size_t i = first; i < end; ++i) {
      run_block(thread, batch.blocks[i], batch.cycles.empty() ? 0 : batch.cycles[i],
                batch.durations.empty() ? 0 : batch.durations[i]);
    }
  }

  void enter(const ThreadView& view, Entry entry) override {
    Thread& thread = thread_for(view);
    const Frame& frame = view.stack.back();
    if (std::exchange(thread.has_run_on, false)) {
      if (thread.open[thread.real_frames.back()].scope == frame.function) return;
      close_real_frame(thread, Exit::jump);
    }
    const Location* site = view.stack.size() > 1 ? frame.call_site : nullptr;
    if (site != nullptr) {
      const bool was_there = entry == Entry::found || entry == Entry::inferred || entry == Entry::resumed;
      move_to(thread, *frames_.coarse(*site).scope, was_there ? thread.open.back().entry : Entry::inlined);
    }
    thread.real_frames.push_back(thread.open.size());
    thread.calls.emplace_back();
    open(thread, *frame.function, entry, frame.inferred, site);
    thread.first_unplaced = thread.real_frames.back();
  }

  void leave(const ThreadView& view, Exit exit) override {
    Thread& thread = thread_for(view);
    thread.has_run_on =
        exit == Exit::jump && thread.open[thread.real_frames.back()].scope != view.stack.back().function;
    if (!thread.has_run_on) close_real_frame(thread, exit);
  }

  void event(const ThreadView& view, const Event& event) override {
    if (event.kind == EventKind::ptwrite || event.kind == EventKind::instrumentation) {
      const Thread& thread = thread_for(view);
      if (filter_.names_function() && (thread.open.empty() || thread.open.back().depth == 0)) return;
      writer_.note_totals(view.batch, thread.totals);
      writer_.write_value(view.batch, event);
    }
    if (event.kind == EventKind::gap) log_.write(thread_for(view), view.batch.gaps[event.value]);
  }

  bool end_batch() override { return writer_.is_open(); }

 private:
  /// What is needed of a block each time that it runs.
  struct Walk {
    std::span<const BlockPart> parts{};
    const AddressSpace* space = nullptr;  // Of `address`.
    std::uint64_t address = 0;
    std::span<const InlinedCalls::Entry> entries{};
  };
  struct Thread : FrameLog::Thread {
    std::vector<std::size_t> real_frames{};    // Their places in `open`.
    std::size_t first_unplaced = 0;            // From here on they wait for their first instruction.
    std::vector<InlinedCalls::State> calls{};  // Of each real frame.
    bool has_run_on = false;  // Past its function's end, perhaps into the one that is entered next.
  };

  Thread& thread_for(const ThreadView& view) {
    Thread& thread = threads_[view.index];
    thread.follow(view.batch);
    return thread;
  }

  [[gnu::noinline]] void prepare(Walk& walk, BlockId id, const Batch& batch) {
    walk.space = batch.space;
    walk.address = batch.address(id);
    walk.parts = frames_.parts(id);
    if (tells_calls_) walk.entries = calls_.entries(id);
  }

  void run_block(Thread& thread, BlockId id, std::uint64_t cycles, std::uint64_t duration) {
    Walk& walk = walks_[id];
    if (walk.space != thread.batch->space) [[unlikely]]
      prepare(walk, id, *thread.batch);
    const Totals before = thread.totals;
    const std::uint64_t start_ns = thread.time_ns;
    const BlockPart& last = walk.parts.back();
    auto entry = walk.entries.begin();
    for (const BlockPart& part : walk.parts) {
      begin_part(thread, *part.location->scope, walk.address + part.offset);
      for (; entry != walk.entries.end() && entry->part == &part; ++entry) begin_call(thread, *entry->copy);
      const auto share = [&](std::uint64_t whole) {
        return &part == &last || whole == 0 ? whole : share_of(whole, part.end, last.end);
      };
      const std::uint64_t elapsed = share(duration);
      thread.totals = {before.instructions + part.end, before.cycles + share(cycles),
                       before.traced_ns + elapsed};
      thread.time_ns = start_ns + elapsed;
      thread.last_ip = walk.address + part.last_offset;
    }
    if (tells_calls_) calls_.pass(thread.calls.back(), id);
  }

  void begin_part(Thread& thread, const Scope& scope, std::uint64_t ip) {
    if (thread.open.back().scope != &scope) move_to(thread, scope, Entry::inlined);
    for (; thread.first_unplaced < thread.open.size(); ++thread.first_unplaced)
      thread.open[thread.first_unplaced].ip = ip;
    log_.write_due_entries(thread);
  }

  void begin_call(const Thread& thread, const Scope& copy) {
    if (InlinedCalls::is_loop(thread.calls.back(), copy)) return;
    if (!filter_.is_active() || filter_.admits(level_of(thread, copy))) log_.begin_inlined_call(thread, copy);
  }

  /// Of a scope in the top frame, open or not.
  std::uint32_t level_of(const Thread& thread, const Scope& scope) {
    return filter_.level_in(thread.open[thread.real_frames.back()].depth, scope);
  }

  /// Leaves and enters the top frame's inlined functions until `scope` is the innermost.
  void move_to(Thread& thread, const Scope& scope, Entry entry) {
    const std::size_t place = thread.real_frames.back() + scope.depth;
    if (place < thread.open.size() && thread.open[place].scope == &scope) {
      while (thread.open.size() > place + 1) log_.close(thread, Exit::inlined);
    } else if (scope.is_inlined()) {
      move_to(thread, *scope.parent, entry);
      open(thread, scope, entry, entry == Entry::inferred, nullptr);
    } else {
      // The code has run on past the end of its function.
      const Location* site = thread.open[place].site;
      while (thread.open.size() > place + 1) log_.close(thread, Exit::inlined);
      log_.close(thread, Exit::jump);
      open(thread, scope, Entry::jump, false, site);
    }
  }

  void open(Thread& thread, const Scope& scope, Entry entry, bool inferred, const Location* site) {
    thread.first_unplaced = std::min(thread.first_unplaced, thread.open.size());
    log_.open(thread, scope, entry, inferred, site);
  }

  void close_real_frame(Thread& thread, Exit exit) {
    // An inlined call lasts through a tail call that it makes.
    const bool is_orderly = exit == Exit::ret || (exit == Exit::jump && !tells_calls_);
    while (thread.open.size() > thread.real_frames.back() + 1)
      log_.close(thread, is_orderly ? Exit::inlined : exit);
    log_.close(thread, exit);
    thread.real_frames.pop_back();
    thread.calls.pop_back();
  }

  InlineFrames frames_;
  InlinedCalls calls_;
  FrameFilter& filter_;
  FrameLog log_;
  TimelineWriter& writer_;
  bool tells_calls_;
  ById<Thread> threads_;
  ById<Walk> walks_;
};

}  // namespace

std::unique_ptr<CallStage> make_frame_events(const BlockTable& table, Symbols& symbols, FrameFilter& filter,
                                             std::uint64_t min_duration_ns, TimelineWriter& writer) {
  return std::make_unique<FrameEvents>(table, symbols, filter, min_duration_ns, writer);
}

}  // namespace tracedec
