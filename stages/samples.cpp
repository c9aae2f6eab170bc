#include "stages/samples.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace tracedec {
namespace {

class Sampler final : public CallStage {
 public:
  Sampler(Period period, const BlockTable& table, Symbols& symbols, FrameFilter& filter,
          TimelineWriter& writer)
      : period_(period),
        table_(table),
        frames_(table, symbols, Detail::line),
        filter_(filter),
        writer_(writer) {}

  Needs needs() const override {
    return {.time = true, .cycles = true, .durations = is_timed(), .return_places = needs_addresses_};
  }

  void run(const ThreadView& thread, std::size_t first, std::size_t end) override {
    Progress& progress = threads_[thread.index];
    progress.has_cycles = progress.has_cycles || !thread.batch.cycles.empty();
    // Within a function, only the time that it takes counts.
    if (is_timed() && !filter_.names_function() && thread.batch.time_ns) {
      if (progress.due == 0) progress.clock = *thread.batch.time_ns;
      progress.clock = std::max(progress.clock, *thread.batch.time_ns);
    }
    if (progress.due == 0) progress.due = later(progress.clock, period_.length);
    elapsed_ns_ = 0;
    for (std::size_t i = first; i < end; ++i) {
      if (!filter_.names_function()) i = pass_blocks(progress, thread.batch, i, end);
      if (i < end) step_through(progress, thread, i);
    }
    if (!filter_.names_function()) note_last(progress, thread, thread.batch.blocks[end - 1], whole_block);
  }

  void enter(const ThreadView& thread, Entry /*entry*/) override {
    if (filter_.names_function()) filter_.enter(thread);
  }

  void leave(const ThreadView& thread, Exit /*exit*/) override {
    if (filter_.names_function()) filter_.leave(thread);
    Last& last = threads_[thread.index].last;
    if (thread.stack.size() > last.frames_in_place) return;
    last.frames_gone.push_back(thread.stack.back());
    --last.frames_in_place;
  }

  void event(const ThreadView& thread, const Event& event) override {
    if (event.kind == EventKind::gap) writer_.write(thread.batch, thread.batch.gaps[event.value]);
  }

  bool end_batch() override { return writer_.is_open(); }

  void end_thread(const ThreadView& thread) override {
    Progress& progress = threads_[thread.index];
    if (progress.instructions == 0) return;
    Last& last = progress.last;
    std::ranges::reverse(last.frames_gone);
    const auto parts = frames_.parts(last.block);
    const BlockPart& part = parts[std::min(last.part, parts.size() - 1)];
    const std::uint64_t ip = last.space->address_of(table_[last.block]) + part.last_offset;
    Batch batch = thread.batch;
    batch.space = last.space;
    if (filter_.names_function()) std::tie(batch.time_ns, batch.cpu) = std::tie(last.time_ns, last.cpu);
    write(progress, batch, last.frames_gone, {batch.time_ns, ip, part.location});
  }

 private:
  static constexpr std::size_t whole_block = ~std::size_t{0};

  /// The last instruction that counted. Its stack is what is left of it, plus the frames that have gone
  /// since.
  struct Last {
    BlockId block = 0;
    std::size_t part = 0;
    const AddressSpace* space = nullptr;
    std::size_t frames_in_place = 0;
    std::vector<Frame> frames_gone{};
    std::optional<std::uint64_t> time_ns{};  // These two only within a function.
    std::optional<std::int32_t> cpu{};
  };
  struct Progress {
    std::uint64_t clock = 0;  // In the period's unit.
    std::uint64_t due = 0;
    std::uint64_t instructions = 0;  // Since the last sample.
    std::uint64_t cycles = 0;
    bool has_cycles = false;
    Last last{};
  };

  static std::uint64_t later(std::uint64_t time, std::uint64_t by) { return time + std::min(by, ~time); }
  static std::uint64_t value_at(std::span<const std::uint64_t> values, std::size_t i) {
    return values.empty() ? 0 : values[i];
  }

  bool is_timed() const { return period_.unit == Weight::time; }

  std::uint64_t amount(std::uint64_t instructions, std::uint64_t cycles, std::uint64_t duration) const {
    if (period_.unit == Weight::instructions) return instructions;
    return is_timed() ? duration : cycles;
  }

  static void note_last(Progress& progress, const ThreadView& thread, BlockId block, std::size_t part) {
    Last& last = progress.last;
    last.block = block;
    last.part = part;
    last.space = thread.batch.space;
    last.frames_in_place = thread.stack.size();
    last.frames_gone.clear();
  }

  std::uint64_t instructions_in(BlockId id) {
    std::uint16_t& known = sizes_[id];
    if (known == 0) [[unlikely]]
      known = static_cast<std::uint16_t>(table_[id].lengths.size());
    return known;
  }

  /// Counts whole blocks up to the one in which a sample is due, and returns its index.
  std::size_t pass_blocks(Progress& progress, const Batch& batch, std::size_t first, std::size_t end) {
    std::uint64_t instructions = 0;
    std::uint64_t cycles = 0;
    std::uint64_t duration = 0;
    const std::uint64_t left = progress.due - std::min(progress.due, progress.clock);
    std::size_t i = first;
    for (; i < end; ++i) {
      const std::uint64_t more_instructions = instructions + instructions_in(batch.blocks[i]);
      const std::uint64_t more_cycles = cycles + value_at(batch.cycles, i);
      const std::uint64_t more_duration = duration + value_at(batch.durations, i);
      if (amount(more_instructions, more_cycles, more_duration) >= left) break;
      instructions = more_instructions;
      cycles = more_cycles;
      duration = more_duration;
    }
    progress.clock += amount(instructions, cycles, duration);
    progress.instructions += instructions;
    progress.cycles += cycles;
    elapsed_ns_ += duration;
    return i;
  }

  void step_through(Progress& progress, const ThreadView& thread, std::size_t index) {
    const Batch& batch = thread.batch;
    const BlockId id = batch.blocks[index];
    const auto parts = frames_.parts(id);
    const auto lengths = table_[id].lengths;
    const std::uint64_t cycles = value_at(batch.cycles, index);
    const std::uint64_t duration = value_at(batch.durations, index);
    const auto share = [&](std::uint64_t whole, std::size_t count) {
      return whole == 0 ? 0 : share_of(whole, count, lengths.size());
    };
    for (const BlockPart& part : parts) {
      if (filter_.names_function() && filter_.level(thread, *part.location->scope) == 0) continue;
      note_last(progress, thread, id, &part - parts.data());
      progress.last.cpu = batch.cpu;
      if (batch.time_ns) progress.last.time_ns = *batch.time_ns + elapsed_ns_ + share(duration, part.end);
      std::uint64_t offset = part.offset;
      for (std::size_t i = part.first; i < part.end; offset += lengths[i++]) {
        const std::uint64_t own_cycles = share(cycles, i + 1) - share(cycles, i);
        ++progress.instructions;
        progress.cycles += own_cycles;
        progress.clock += amount(1, own_cycles, share(duration, i + 1) - share(duration, i));
        if (progress.clock < progress.due) continue;
        progress.due =
            later(progress.clock, period_.length - (progress.clock - progress.due) % period_.length);
        Sample sample{batch.time_ns, batch.address(id) + offset, part.location};
        if (sample.time_ns) *sample.time_ns += elapsed_ns_ + share(duration, i + 1);
        write(progress, batch, thread.stack, sample);
      }
    }
    elapsed_ns_ += duration;
  }

  void add_addresses(const AddressSpace& space, std::span<const Frame> frames, std::uint64_t ip) {
    for (std::size_t i = 1; i < frames.size(); ++i) {
      const Place& place = frames[i].return_place;
      const auto bias = place.offset != no_address ? space.bias_of(place.image) : std::nullopt;
      stack_[i - 1].is_return = !frames[i].is_handler;
      stack_[i - 1].address = bias ? *bias + place.offset : no_address;
    }
    stack_.back().address = ip;
  }

  void write(Progress& progress, const Batch& thread, std::span<const Frame> frames, Sample sample) {
    frames = frames.subspan(filter_.excess(frames.size()));
    stack_.clear();
    for (std::size_t i = 0; i < frames.size(); ++i)
      stack_.push_back(
          {i + 1 < frames.size() ? frames[i + 1].call_site : sample.location, 0, frames[i].inferred});
    if (needs_addresses_) add_addresses(*thread.space, frames, sample.ip);
    if (filter_.depth() != FrameFilter::any_depth) filter_.cut(stack_);
    std::ranges::reverse(stack_);
    sample.stack = stack_;
    sample.instructions = std::exchange(progress.instructions, 0);
    if (progress.has_cycles) sample.cycles = std::exchange(progress.cycles, 0);
    writer_.write(thread, sample);
  }

  Period period_;
  const BlockTable& table_;
  InlineFrames frames_;
  FrameFilter& filter_;
  TimelineWriter& writer_;
  bool needs_addresses_ = writer_.needs_addresses();
  ById<Progress> threads_;
  ById<std::uint16_t> sizes_;     // By block: far denser than the table.
  std::uint64_t elapsed_ns_ = 0;  // In this run of blocks.
  std::vector<StackPart> stack_;
};

}  // namespace

std::unique_ptr<CallStage> make_sampler(Period period, const BlockTable& table, Symbols& symbols,
                                        FrameFilter& filter, TimelineWriter& writer) {
  return std::make_unique<Sampler>(period, table, symbols, filter, writer);
}

}  // namespace tracedec
