#include "stages/frame_events.h"

#include <utility>

namespace tracedec {
namespace {

class FrameEvents final : public CallStage {
 public:
  FrameEvents(const BlockTable& table, Symbols& symbols, FrameFilter& filter, std::uint64_t min_duration_ns,
              TimelineWriter& writer)
      : frames_(table, symbols, filter.detail()),
        filter_(filter),
        min_duration_ns_(min_duration_ns),
        writer_(writer) {}

  Needs needs() const override { return {.time = true, .cycles = true, .durations = true}; }

  void run(const ThreadView& view, std::size_t first, std::size_t end) override {
    Thread& thread = thread_for(view);
    const Batch& batch = view.batch;
    if (!batch.cycles.empty() && !thread.cycles) thread.cycles = 0;
    for (std::size_t i = first; i < end; ++i) {
      const auto parts = frames_.parts(batch.blocks[i]);
      const std::uint64_t address = batch.address(batch.blocks[i]);
      for (const BlockPart& part : parts) {
        const auto share = [&](std::uint64_t whole) {
          const std::size_t size = parts.back().end;
          return parts.size() == 1 ? whole
                                   : share_of(whole, part.end, size) - share_of(whole, part.first, size);
        };
        begin_part(thread, *part.location->scope, address + part.offset);
        thread.last_ip = address + part.last_offset;
        thread.instructions += part.end - part.first;
        if (!batch.cycles.empty()) *thread.cycles += share(batch.cycles[i]);
        if (!batch.durations.empty() && thread.time_ns) *thread.time_ns += share(batch.durations[i]);
      }
    }
  }

  void enter(const ThreadView& view, Entry entry) override {
    Thread& thread = thread_for(view);
    const Frame& frame = view.stack.back();
    if (std::exchange(thread.has_run_on, false)) {
      if (thread.open[thread.real_frames.back()].event.scope == frame.function) return;
      close_real_frame(thread, Exit::jump);
    }
    FrameEvent event{.scope = frame.function, .entry = entry, .inferred = frame.inferred};
    if (view.stack.size() > 1) {
      const bool was_there = entry == Entry::found || entry == Entry::inferred || entry == Entry::resumed;
      move_to(thread, *frames_.coarse(*frame.call_site).scope,
              was_there ? thread.open.back().event.entry : Entry::inlined);
      event.call_file = frame.call_site->file;
      event.call_line = frame.call_site->line;
    }
    thread.real_frames.push_back(thread.open.size());
    open(thread, event);
    thread.first_unplaced = thread.real_frames.back();
  }

  void leave(const ThreadView& view, Exit exit) override {
    Thread& thread = thread_for(view);
    thread.has_run_on = exit == Exit::jump &&
                        thread.open[thread.real_frames.back()].event.scope != view.stack.back().function;
    if (!thread.has_run_on) close_real_frame(thread, exit);
  }

  void event(const ThreadView& view, const Event& event) override {
    if (event.kind == EventKind::ptwrite || event.kind == EventKind::instrumentation) {
      Thread& thread = thread_for(view);
      if (filter_.names_function() && (thread.open.empty() || thread.open.back().event.depth == 0)) return;
      writer_.write_value(view.batch, event);
    }
    if (event.kind != EventKind::gap) return;
    if (min_duration_ns_ == 0) write_entries(thread_for(view));
    writer_.write(view.batch, view.batch.gaps[event.value]);
  }

  bool end_batch() override { return writer_.is_open(); }

 private:
  /// The counts in its event are the thread's when it was entered.
  struct Open {
    FrameEvent event;
    bool is_listed;
  };
  struct Thread {
    const Batch* batch = nullptr;
    std::vector<Open> open{};
    std::vector<std::size_t> real_frames{};  // Their places in `open`.
    std::size_t written = 0;                 // So many of `open` have had their entry written.
    std::size_t first_unplaced = 0;          // From here on they wait for their first instruction.
    std::uint64_t instructions = 0;
    std::optional<std::uint64_t> cycles{};
    std::optional<std::uint64_t> time_ns{};
    std::uint64_t last_ip = no_address;
    bool has_run_on = false;  // Past its function's end, perhaps into the one that is entered next.
  };

  Thread& thread_for(const ThreadView& view) {
    Thread& thread = threads_[view.index];
    thread.batch = &view.batch;
    thread.time_ns = view.batch.time_ns;
    return thread;
  }

  void begin_part(Thread& thread, const Scope& scope, std::uint64_t ip) {
    if (thread.open.back().event.scope != &scope) move_to(thread, scope, Entry::inlined);
    if (thread.first_unplaced >= thread.open.size() && thread.written == thread.open.size()) return;
    for (std::size_t i = std::max(thread.first_unplaced, thread.written); i < thread.open.size(); ++i)
      thread.open[i].event.ip = ip;
    thread.first_unplaced = thread.open.size();
    if (min_duration_ns_ == 0) write_entries(thread);
  }

  /// Leaves and enters the top frame's inlined functions until `scope` is the innermost.
  void move_to(Thread& thread, const Scope& scope, Entry entry) {
    const std::size_t place = thread.real_frames.back() + scope.depth;
    if (place < thread.open.size() && thread.open[place].event.scope == &scope) {
      while (thread.open.size() > place + 1) close(thread, Exit::inlined);
    } else if (scope.is_inlined()) {
      move_to(thread, *scope.parent, entry);
      open(thread, {.scope = &scope,
                    .entry = entry,
                    .inferred = entry == Entry::inferred,
                    .call_file = scope.call_file,
                    .call_line = scope.call_line});
    } else {
      // The code has run on past the end of its function.
      FrameEvent event = thread.open[place].event;
      while (thread.open.size() > place + 1) close(thread, Exit::inlined);
      close(thread, Exit::jump);
      open(thread, {.scope = &scope,
                    .entry = Entry::jump,
                    .call_file = event.call_file,
                    .call_line = event.call_line});
    }
  }

  void open(Thread& thread, FrameEvent event) {
    const std::uint32_t outer = thread.open.empty() ? 0 : thread.open.back().event.depth;
    event.depth = filter_.step(outer, *event.scope);
    event.time_ns = thread.time_ns;
    event.cpu = thread.batch->cpu;
    event.instructions = thread.instructions;
    event.cycles = thread.cycles;
    thread.first_unplaced = std::min(thread.first_unplaced, thread.open.size());
    thread.open.push_back({event, event.depth > outer && filter_.admits(event.depth)});
  }

  void write_entries(Thread& thread) {
    for (; thread.written < thread.open.size(); ++thread.written) {
      const Open& frame = thread.open[thread.written];
      if (frame.is_listed) writer_.write(*thread.batch, frame.event);
    }
  }

  void close_real_frame(Thread& thread, Exit exit) {
    const bool is_orderly = exit == Exit::ret || exit == Exit::jump;
    while (thread.open.size() > thread.real_frames.back() + 1)
      close(thread, is_orderly ? Exit::inlined : exit);
    close(thread, exit);
    thread.real_frames.pop_back();
  }

  void close(Thread& thread, Exit exit) {
    FrameEvent event = thread.open.back().event;
    if (event.time_ns && thread.time_ns) event.duration_ns = *thread.time_ns - *event.time_ns;
    if (thread.open.back().is_listed && event.duration_ns.value_or(0) >= min_duration_ns_) {
      write_entries(thread);
      event.exit = exit;
      event.time_ns = thread.time_ns;
      event.cpu = thread.batch->cpu;
      event.instructions = thread.instructions - event.instructions;
      event.ip = event.instructions > 0 ? thread.last_ip : no_address;
      if (thread.cycles) event.cycles = *thread.cycles - event.cycles.value_or(0);
      writer_.write(*thread.batch, event);
    }
    thread.open.pop_back();
    thread.written = std::min(thread.written, thread.open.size());
  }

  InlineFrames frames_;
  FrameFilter& filter_;
  std::uint64_t min_duration_ns_;
  TimelineWriter& writer_;
  ById<Thread> threads_;
};

}  // namespace

std::unique_ptr<CallStage> make_frame_events(const BlockTable& table, Symbols& symbols, FrameFilter& filter,
                                             std::uint64_t min_duration_ns, TimelineWriter& writer) {
  return std::make_unique<FrameEvents>(table, symbols, filter, min_duration_ns, writer);
}

}  // namespace tracedec
