#include "stages/activity.h"

#include <algorithm>

#include "stages/sampled/weights.h"

namespace tracedec {

std::uint64_t ActivityRecorder::selected(std::uint64_t time_ns) const {
  return std::max(from_ns_, std::min(time_ns, to_ns_));
}

void ActivityRecorder::set_clock(std::uint32_t thread, std::optional<std::uint64_t> time_ns) {
  if (!time_ns) return;
  if (!latest_ns_) grid_.restart(selected(*time_ns));
  clocks_[thread] = std::max(clocks_[thread], time_ns);
  latest_ns_ = std::max(latest_ns_, time_ns);
}

void ActivityRecorder::add_work(std::uint32_t thread, std::uint64_t place, const Function& function,
                                std::uint64_t work) {
  if (clocks_[thread] || !latest_ns_) grid_.add_work(thread, place, function, work);
  if (!clocks_[thread]) untimed_work_ += work;
}

void ActivityRecorder::add_gap(std::uint32_t thread, const Gap& gap) {
  // The record of a loss may have a time although the trace has none.
  if (!latest_ns_) return grid_.add_gap(thread, untimed_work_, gap);
  grid_.add_gap(thread, selected(std::max(clocks_[thread], gap.time_ns).value_or(*latest_ns_)), gap);
}

void ActivityRecorder::settle(const Batch& batch, std::uint64_t place) {
  for (const BlockId id : unsettled_) {
    BlockTally& tally = blocks_[id];
    add_work(batch.thread, place, *tally.function,
             std::uint64_t{std::exchange(tally.runs, 0)} * tally.instructions);
  }
  unsettled_.clear();
}

void ActivityRecorder::run_blocks(const Batch& batch, std::size_t first, std::size_t end) {
  std::optional<std::uint64_t>& clock = clocks_[batch.thread];
  const bool is_timed = clock.has_value();
  std::uint64_t place = clock.value_or(untimed_work_);
  if (first < end && (is_timed || !latest_ns_)) grid_.resume(batch.thread, place);
  while (first < end) {
    const std::uint64_t start = place;
    const std::uint64_t room = grid_.column_end(start) - start;
    for (; first < end && place - start < room; ++first) {
      const BlockId id = batch.blocks[first];
      BlockTally& tally = blocks_[id];
      if (tally.function == nullptr) {
        const Block& block = batch.block(id);
        tally = {&symbols_.function_at(block.image, block.offset),
                 static_cast<std::uint32_t>(block.lengths.size())};
      }
      if (tally.runs++ == 0) unsettled_.push_back(id);
      if (!is_timed) place += tally.instructions;
      if (is_timed && !batch.durations.empty()) place += batch.durations[first];
    }
    settle(batch, start);
  }
  if (is_timed) clock = place;
}

void ActivityRecorder::follow(const Batch& batch) {
  grid_.name(batch.thread, {batch.pid, batch.tid, batch.tid > 0 ? std::nullopt : batch.cpu, batch.comm});
  set_clock(batch.thread, batch.time_ns);
}

void ActivityRecorder::run(const recorded::Thread& thread, const Totals& amount) {
  follow(thread.batch);
  is_of_calls_ = true;
  std::uint64_t place = thread.batch.time_ns.value_or(0);
  grid_.resume(thread.batch.thread, place);
  for (std::uint64_t left = amount.traced_ns; left > 0;) {
    const std::uint64_t part = std::min(left, grid_.column_end(place) - place);
    add_work(thread.batch.thread, place, *thread.stack.back().location->scope->function, part);
    place += part;
    left -= part;
  }
}

void ActivityRecorder::gap(const recorded::Thread& thread, const Gap& gap) {
  follow(thread.batch);
  set_clock(thread.batch.thread, gap.time_ns);
  add_gap(thread.batch.thread, gap);
}

bool ActivityRecorder::consume(const Batch& batch) {
  follow(batch);
  std::size_t done = 0;
  for (const Event& event : batch.events) {
    if (event.kind != EventKind::time && event.kind != EventKind::gap) continue;
    run_blocks(batch, std::exchange(done, event.position), event.position);
    if (event.kind == EventKind::time) set_clock(batch.thread, event.value);
    if (event.kind == EventKind::gap) add_gap(batch.thread, batch.gaps[event.value]);
  }
  run_blocks(batch, done, batch.blocks.size());
  return true;
}

void ActivityRecorder::add_samples(sampled::Locator& locator, std::span<const Gap> gaps) {
  locator.for_each([&](const sampled::Located& sample) {
    const RecordedSample& recorded = sample.recorded;
    grid_.name(sample.thread, {known(recorded.pid), known(recorded.tid),
                               recorded.tid > 0 ? std::nullopt : known(recorded.cpu), sample.comm});
    set_clock(sample.thread, recorded.time_ns);
    // Samples are in file order, so each keeps its own time.
    const std::uint64_t place = recorded.time_ns.value_or(clocks_[sample.thread].value_or(untimed_work_));
    add_work(sample.thread, place, *sample.stack.back()->scope->function,
             sampled::weights_of(sample)[Weight::samples]);
  });
  for (const Gap& gap : gaps) add_gap(locator.thread_count(), gap);
}

Activity ActivityRecorder::activity() const {
  Activity activity = grid_.activity();
  activity.is_of_calls = is_of_calls_;
  activity.has_time = latest_ns_.has_value();
  if (activity.has_time) activity.untimed_work = untimed_work_;
  return activity;
}

}  // namespace tracedec
