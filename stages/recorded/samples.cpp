#include <algorithm>
#include <utility>

#include "stages/recorded/timelines.h"

namespace tracedec::recorded {
namespace {

class Sampler final : public Listener {
 public:
  Sampler(Period period, const Measures& measures, FrameFilter& filter, TimelineWriter& writer)
      : period_(period), measures_(measures), filter_(filter), writer_(writer) {}

  void enter(const Thread& thread, Entry /*entry*/) override {
    std::vector<std::uint32_t>& levels = threads_[thread.batch.thread].levels;
    const Frame& frame = thread.stack.back();
    const std::uint32_t outer = levels.empty() ? 0 : filter_.level_in(levels.back(), *frame.site->scope);
    levels.push_back(filter_.step(outer, *frame.location->scope));
  }

  void leave(const Thread& thread, Exit /*exit*/) override {
    Progress& progress = threads_[thread.batch.thread];
    progress.levels.pop_back();
    if (thread.stack.size() > progress.frames_in_place) return;
    progress.frames_gone.push_back(thread.stack.back());
    --progress.frames_in_place;
  }

  void run(const Thread& thread, const Totals& amount) override {
    Progress& progress = threads_[thread.batch.thread];
    if (progress.levels.back() == 0 || amount == Totals{}) return;
    const std::uint64_t start_ns = thread.batch.time_ns.value_or(0);
    const std::uint64_t length = in_unit(amount);
    Totals taken;
    while (length > 0 && length - in_unit(taken) >= period_.length - in_unit(progress.unsampled) &&
           writer_.is_open()) {
      const std::uint64_t reached = in_unit(taken) + period_.length - in_unit(progress.unsampled);
      const Totals so_far{part_of(amount.instructions, reached, length),
                          part_of(amount.cycles, reached, length),
                          part_of(amount.traced_ns, reached, length)};
      progress.unsampled += so_far - std::exchange(taken, so_far);
      write(progress, thread.batch, thread.stack, start_ns + so_far.traced_ns);
    }
    progress.unsampled += amount - taken;
    progress.last_ns = start_ns + amount.traced_ns;
    progress.frames_in_place = thread.stack.size();
    progress.frames_gone.clear();
  }

  void gap(const Thread& thread, const Gap& gap) override { writer_.write(thread.batch, gap); }

  void end_thread(const Thread& thread) override {
    Progress& progress = threads_[thread.batch.thread];
    if (progress.unsampled == Totals{}) return;
    std::ranges::reverse(progress.frames_gone);
    write(progress, thread.batch, progress.frames_gone, progress.last_ns);
  }

  bool is_open() const override { return writer_.is_open(); }

 private:
  struct Progress {
    std::vector<std::uint32_t> levels{};  // For the filter, of each frame.
    Totals unsampled{};
    // The last stack that ran is what is left of it, plus the frames that have gone since.
    std::size_t frames_in_place = 0;
    std::vector<Frame> frames_gone{};
    std::uint64_t last_ns = 0;
  };

  static std::uint64_t part_of(std::uint64_t whole, std::uint64_t part, std::uint64_t length) {
    __extension__ using Wide = unsigned __int128;
    return static_cast<std::uint64_t>(Wide{whole} * part / length);
  }

  std::uint64_t in_unit(const Totals& amount) const { return amount[period_.unit]; }

  void write(Progress& progress, const Batch& thread, std::span<const Frame> frames, std::uint64_t time_ns) {
    frames = frames.subspan(filter_.excess(frames.size()));
    stack_.clear();
    for (std::size_t i = 0; i < frames.size(); ++i)
      stack_.push_back(
          {i + 1 < frames.size() ? frames[i + 1].site : frames[i].location, 0, frames[i].inferred});
    if (filter_.depth() != FrameFilter::any_depth) filter_.cut(stack_);
    std::ranges::reverse(stack_);
    const Totals amount = std::exchange(progress.unsampled, {});
    Sample sample{time_ns, frames.back().ip, frames.back().location, stack_};
    if (measures_.has(Weight::instructions)) sample.instructions = amount.instructions;
    if (measures_.has(Weight::cycles)) sample.cycles = amount.cycles;
    sample.duration_ns = amount.traced_ns;
    writer_.write(thread, sample);
  }

  Period period_;
  const Measures& measures_;
  FrameFilter& filter_;
  TimelineWriter& writer_;
  ById<Progress> threads_;
  std::vector<StackPart> stack_;
};

}  // namespace

std::unique_ptr<Listener> make_sampler(Period period, const Measures& measures, FrameFilter& filter,
                                       TimelineWriter& writer) {
  return std::make_unique<Sampler>(period, measures, filter, writer);
}

}  // namespace tracedec::recorded
