#pragma once

#include <vector>

#include "core/timeline.h"
#include "stages/call_rules.h"
#include "stages/frame_filter.h"

namespace tracedec {

/// Writes the entries and exits of the frames that a filter admits and that last long enough.
class FrameLog {
 public:
  /// A frame, with how things stood when it was entered.
  struct Open {
    const Scope* scope = nullptr;
    const Location* site = nullptr;  ///< Of a real frame that has a caller.
    Totals totals{};
    std::uint64_t time_ns = 0;
    std::uint64_t ip = no_address;
    std::optional<std::int32_t> cpu{};
    std::uint32_t depth = 0;
    Entry entry{};
    bool inferred = false;
    bool has_time = false;
    bool is_listed = false;
  };
  struct Thread {
    const Batch* batch = nullptr;
    std::vector<Open> open{};
    std::size_t written = 0;  ///< So many of `open` have had their entry written.
    Totals totals{};
    std::uint64_t time_ns = 0;
    std::uint64_t last_ip = no_address;
    bool has_time = false;
    bool has_instructions = true;
    bool has_cycles = false;

    void follow(const Batch& latest) {
      batch = &latest;
      has_time = latest.time_ns.has_value();
      time_ns = latest.time_ns.value_or(0);
    }
  };

  FrameLog(FrameFilter& filter, std::uint64_t min_duration_ns, TimelineWriter& writer)
      : filter_(filter), min_duration_ns_(min_duration_ns), writer_(writer) {}

  /// Writes nothing yet, so that the frame's `ip` can still be set.
  Open& open(Thread& thread, const Scope& scope, Entry entry, bool inferred, const Location* site) {
    const std::uint32_t outer = thread.open.empty() ? 0 : thread.open.back().depth;
    // Filled in place: a copy would wait for each of the small stores before it.
    Open& frame = thread.open.emplace_back();
    frame.scope = &scope;
    frame.site = site;
    frame.totals.instructions = thread.totals.instructions;
    frame.totals.cycles = thread.totals.cycles;
    frame.totals.traced_ns = thread.totals.traced_ns;
    frame.time_ns = thread.time_ns;
    frame.cpu = thread.batch->cpu;
    frame.depth = filter_.step(outer, scope);
    frame.entry = entry;
    frame.inferred = inferred;
    frame.has_time = thread.has_time;
    frame.is_listed = frame.depth > outer && filter_.admits(frame.depth);
    return frame;
  }

  void close(Thread& thread, Exit exit) {
    const Open& frame = thread.open.back();
    // Without time, an instruction stands in for a nanosecond.
    const std::uint64_t duration = frame.has_time ? thread.time_ns - frame.time_ns
                                                  : thread.totals.instructions - frame.totals.instructions;
    if (frame.is_listed && duration >= min_duration_ns_) {
      write_entries(thread);
      write_exit(thread, exit);
    }
    thread.open.pop_back();
    thread.written = std::min(thread.written, thread.open.size());
  }

  /// Those that need not wait to see how long they last.
  void write_due_entries(Thread& thread) {
    if (min_duration_ns_ == 0) write_entries(thread);
  }

  void write(Thread& thread, const Gap& gap) {
    write_due_entries(thread);
    writer_.note_totals(*thread.batch, thread.totals);
    writer_.write(*thread.batch, gap);
  }

  void begin_inlined_call(const Thread& thread, const Scope& copy) {
    event_.scope = &copy;
    stamp(thread.has_time, thread.time_ns, thread.totals);
    writer_.begin_inlined_call(*thread.batch, event_);
  }

 private:
  void describe(const Open& frame) {
    event_.scope = frame.scope;
    event_.depth = frame.depth;
    event_.entry = frame.entry;
    event_.inferred = frame.inferred;
    event_.continues_call =
        frame.entry == Entry::call && frame.site != nullptr &&
        continues_call(*frame.site->scope, *frame.scope, filter_.detail() != Detail::function);
    event_.call_file = frame.site != nullptr ? frame.site->file : frame.scope->call_file;
    event_.call_line = frame.site != nullptr ? frame.site->line : frame.scope->call_line;
    event_.instructions.reset();
    event_.cycles.reset();
    event_.duration_ns.reset();
  }

  void stamp(bool has_time, std::uint64_t time_ns, const Totals& totals) {
    event_.time_ns.reset();
    if (has_time) event_.time_ns = time_ns;
    event_.totals = totals;
  }

  void write_entries(Thread& thread) {
    for (; thread.written < thread.open.size(); ++thread.written) {
      const Open& frame = thread.open[thread.written];
      if (!frame.is_listed) continue;
      describe(frame);
      stamp(frame.has_time, frame.time_ns, frame.totals);
      event_.exit.reset();
      event_.cpu = frame.cpu;
      event_.ip = frame.ip;
      writer_.write(*thread.batch, event_);
    }
  }

  void write_exit(const Thread& thread, Exit exit) {
    const Open& frame = thread.open.back();
    const Totals own = thread.totals - frame.totals;
    describe(frame);
    stamp(thread.has_time, thread.time_ns, thread.totals);
    event_.exit = exit;
    event_.cpu = thread.batch->cpu;
    event_.ip = own.instructions > 0 ? thread.last_ip : no_address;
    if (thread.has_instructions) event_.instructions = own.instructions;
    if (thread.has_cycles) event_.cycles = own.cycles;
    if (frame.has_time) event_.duration_ns = thread.time_ns - frame.time_ns;
    writer_.write(*thread.batch, event_);
  }

  FrameFilter& filter_;
  std::uint64_t min_duration_ns_;
  TimelineWriter& writer_;
  FrameEvent event_;  // Reused, as it is large and there may be one for every few instructions.
};

}  // namespace tracedec
