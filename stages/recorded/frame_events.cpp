#include "stages/frame_log.h"
#include "stages/recorded/timelines.h"

namespace tracedec::recorded {
namespace {

class FrameEvents final : public Listener {
 public:
  FrameEvents(const Measures& measures, FrameFilter& filter, std::uint64_t min_duration_ns,
              TimelineWriter& writer)
      : measures_(measures),
        shows_inlined_(filter.detail() != Detail::function),
        log_(filter, min_duration_ns, writer),
        writer_(writer) {}

  void enter(const Thread& thread, Entry entry) override {
    FrameLog::Thread& state = state_of(thread);
    const Frame& frame = thread.stack.back();
    if (frame.site != nullptr && shows_inlined_) open_inlined(state, *frame.site->scope, entry);
    log_.open(state, *frame.location->scope, entry, frame.inferred, frame.site).ip = frame.ip;
    log_.write_due_entries(state);
  }

  void leave(const Thread& thread, Exit exit) override {
    FrameLog::Thread& state = state_of(thread);
    log_.close(state, exit);
    const bool is_orderly = exit == Exit::ret || exit == Exit::jump;
    while (!state.open.empty() && state.open.back().scope->is_inlined())
      log_.close(state, is_orderly ? Exit::inlined : exit);
  }

  void run(const Thread& thread, const Totals& amount) override {
    threads_[thread.batch.thread].totals += amount;
  }

  void gap(const Thread& thread, const Gap& gap) override { log_.write(state_of(thread), gap); }

  bool is_open() const override { return writer_.is_open(); }

 private:
  FrameLog::Thread& state_of(const Thread& thread) {
    FrameLog::Thread& state = threads_[thread.batch.thread];
    state.follow(thread.batch);
    state.has_instructions = measures_.has(Weight::instructions);
    state.has_cycles = measures_.has(Weight::cycles);
    return state;
  }

  void open_inlined(FrameLog::Thread& state, const Scope& scope, Entry entry) {
    if (!scope.is_inlined()) return;
    open_inlined(state, *scope.parent, entry);
    log_.open(state, scope, is_call(entry) ? Entry::inlined : entry, entry == Entry::inferred, nullptr);
  }

  const Measures& measures_;
  bool shows_inlined_;
  FrameLog log_;
  TimelineWriter& writer_;
  ById<FrameLog::Thread> threads_;
};

}  // namespace

std::unique_ptr<Listener> make_frame_events(const Measures& measures, FrameFilter& filter,
                                            std::uint64_t min_duration_ns, TimelineWriter& writer) {
  return std::make_unique<FrameEvents>(measures, filter, min_duration_ns, writer);
}

}  // namespace tracedec::recorded
