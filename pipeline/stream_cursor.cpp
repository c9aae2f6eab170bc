#include "pipeline/stream_cursor.h"

#include <algorithm>

#include "core/selection.h"
#include "pipeline/metering.h"

namespace tracedec {

Slice slice_for_loss(const TraceLoss& loss, const Context& context) {
  auto piece = std::make_shared<Piece>();
  piece->events.push_back({.kind = EventKind::gap});
  piece->gaps.push_back(gap_for(loss));
  return {piece, {.context = context, .end_event = 1}};
}

StreamCursor::StreamCursor(SessionState& session, std::size_t stream, Workers& workers, Accounts& accounts,
                           std::size_t look_ahead)
    : session_(session),
      index_(stream),
      stream_(session.recording.streams[stream]),
      protocol_(session.registry.protocol(stream_.protocol)),
      workers_(workers),
      accounts_(accounts),
      look_ahead_(look_ahead),
      metering_(metering_for(session, stream_)),
      sharing_(metering_, *session.blocks) {
  if (session.options.selection.shard.count > 1) plan_shard();
  plan_skips();
  plan_ahead();
}

bool StreamCursor::splits_runs() const {
  return protocol_->splits_runs != nullptr && protocol_->splits_runs(stream_, session_.options.engine);
}

/// The least parts that can be decoded alone.
std::vector<Window> StreamCursor::windows() const {
  std::vector<Window> all;
  for (const TraceRun& run : stream_.runs) {
    if (!is_wanted(run)) continue;
    const std::uint64_t step = splits_runs() ? window_size : run.size();
    for (std::uint64_t begin = 0; begin < run.size(); begin += step)
      all.push_back({&stream_, &run, begin, std::min(begin + step, run.size())});
  }
  return all;
}

/// The shard's flow has to come out as it does in the whole, so decoding starts a little before it.
void StreamCursor::plan_shard() {
  const std::vector<Window> all = windows();
  portion_ = Portion(all, session_.options.selection.shard, index_);
  if (all.empty()) return;
  start_ = portion_.lead_in(all, metering_.any() ? IntervalSharing::memory : 1, *protocol_, workers_);
  std::uint64_t size = 0;
  for (const Window& window : all) size += window.end - window.begin;
  accounts_.pass_over(size - (portion_.bytes().end - portion_.bytes().begin));
}

void StreamCursor::plan_skips() {
  if (session_.tail_bytes) start_ = start_of_tail(*session_.tail_bytes);
  if (start_ > 0) skips_.push_back({0, start_});
  if (const auto times = wanted_times(session_, stream_); times && protocol_ != nullptr) {
    SeekPlan plan = seek(windows(), *times, *protocol_, workers_);
    wholly_wanted_ = std::move(plan.wanted);
    for (const ByteRange& skip : plan.unwanted) {
      if (skip.end > start_) skips_.push_back({std::max(skip.begin, start_), skip.end});
    }
  }
  const auto within_portion = [&](std::uint64_t position) {
    return std::clamp(position, portion_.bytes().begin, portion_.bytes().end);
  };
  for (const ByteRange& skip : skips_)
    accounts_.pass_over(within_portion(skip.end) - within_portion(skip.begin));
}

bool StreamCursor::is_wanted(const TraceRun& run) const {
  return protocol_ != nullptr && is_selected(session_.options.selection, stream_, run);
}

std::uint64_t StreamCursor::start_of_tail(std::uint64_t tail_bytes) const {
  std::uint64_t size = 0;
  for (const TraceRun& run : stream_.runs) size += is_wanted(run) ? run.size() : 0;
  if (size <= tail_bytes) return 0;
  std::uint64_t start = 0;
  for (const TraceRun& run : stream_.runs) {
    if (!is_wanted(run)) continue;
    const std::uint64_t within = size - tail_bytes - start;
    if (within < run.size()) return start + (splits_runs() ? within - within % window_size : 0);
    start += run.size();
  }
  return start;
}

bool StreamCursor::may_cross_selection(std::uint64_t position) const {
  const auto range = std::ranges::upper_bound(wholly_wanted_, position, {}, &ByteRange::end);
  return selects_by_time(session_.options.selection) &&
         (range == wholly_wanted_.end() || range->begin > position);
}

void StreamCursor::plan_ahead() {
  while (planned_run_ < stream_.runs.size() && steps_.size() < look_ahead_) {
    const TraceRun& run = stream_.runs[planned_run_];
    const std::uint64_t size = is_wanted(run) ? run.size() : 0;
    // Past the portion, only the run that it ends in matters, and seldom for more than a window.
    if (size > 0 && planned_run_start_ >= portion_.bytes().end) return;
    if (!steps_.empty() && steps_.back().side == Side::later) return;
    bool follows_skip = false;
    while (planned_bytes_ < size && !skips_.empty() &&
           skips_.front().begin <= planned_run_start_ + planned_bytes_) {
      planned_bytes_ = std::min(skips_.front().end - planned_run_start_, size);
      if (skips_.front().end <= planned_run_start_ + size) skips_.pop_front();
      follows_skip = true;
    }
    if (planned_bytes_ < size) {
      const std::uint64_t begin = std::exchange(planned_bytes_, std::min(planned_bytes_ + window_size, size));
      steps_.push_back({&run,
                        workers_.submit(*protocol_, {&stream_, &run, begin, planned_bytes_, metering_,
                                                     may_cross_selection(planned_run_start_ + begin)}),
                        follows_skip, portion_.side_of_window(planned_run_start_ + begin)});
      continue;
    }
    steps_.push_back({&run, nullptr, follows_skip, portion_.side_of_run_end(planned_run_start_ + size)});
    ++planned_run_;
    planned_run_start_ += size;
    planned_bytes_ = 0;
  }
}

/// So that no straight run is cut between two shards.
void StreamCursor::hand_over_front(Slice& slice) {
  std::optional<Slice> front = slice.take_straight_run(*session_.blocks);
  if (!front) return;
  front->side = slices_.back().side;
  slices_.push_back(std::move(*front));
  slice.is_taken_over = true;
}

void StreamCursor::add(const std::shared_ptr<Piece>& piece, Stretch stretch) {
  if (!slices_.empty() && slices_.back().side == Side::later) return;
  // A sync point's exact time may lie before the estimate that preceded it.
  if (time_ns_) stretch.time_ns = std::max(*time_ns_, stretch.time_ns.value_or(0));
  time_ns_ = stretch.time_ns;
  const auto events = piece->events_of(stretch);
  const auto last_time = std::ranges::find(events.rbegin(), events.rend(), EventKind::time, &Event::kind);
  if (last_time != events.rend()) time_ns_ = std::max(time_ns_.value_or(0), last_time->value);

  last_context_ = stretch.context;
  Slice slice{piece, stretch, index_, stream_.cpu, collected_};
  slice.follows_skip = std::exchange(has_skipped_, false);
  slice.side = piece->side;
  if (std::exchange(may_join_, true)) {
    join_at_sync_point(slices_.back(), slice, *session_.blocks);
    if (slice.side != slices_.back().side) hand_over_front(slice);
  }
  slices_.push_back(std::move(slice));
}

void StreamCursor::add_losses(const TraceRun& run, Side side) {
  for (const TraceLoss& loss : run.losses_after) {
    const Turn named{run.pid, run.tid != unknown_id ? run.tid : loss.tid};
    Slice slice =
        slice_for_loss(loss, last_context_.value_or(Context{named, &session_.program->space(named.pid, 0)}));
    // Only the trace's own clock can order the gap among the streams.
    slice.stretch.time_ns = time_ns_;
    if (session_.recording.time_conversion)
      slice.stretch.time_ns = slice.piece->gaps[0].time_ns = time_ns_ ? time_ns_ : loss.time_ns;
    // Before the loss, the flow had reached the end of the last slice.
    if (last_context_) slice.piece->events[0].ip = slices_.back().stretch.next_ip;
    slice.piece->side = side;
    add(slice.piece, slice.stretch);
  }
  end_flow();
}

void StreamCursor::end_flow() {
  may_join_ = false;
  last_context_.reset();
  time_ns_.reset();
}

void StreamCursor::take_step() {
  const Step step = std::move(steps_.front());
  steps_.pop_front();
  plan_ahead();
  collected_ = std::max(collected_, step.run->moment(0));
  if (step.follows_skip) {
    sharing_.start_afresh();
    add_shared_pieces(step.side);
    end_flow();
    has_skipped_ = true;
  }
  if (step.job) {
    std::shared_ptr<Piece> piece = workers_.wait_for(*step.job);
    piece->side = step.side;
    accounts_.add(*piece, step.job->window);
    sharing_.add(std::move(piece));
    add_shared_pieces(step.side);
  } else {
    sharing_.end_run();
    add_shared_pieces(step.side);
    add_losses(*step.run, step.side);
  }
  if (!slices_.empty() && slices_.back().side == Side::later) steps_.clear();
}

void StreamCursor::add_shared_pieces(Side of_step) {
  const std::uint64_t unattributed = sharing_.take_unattributed();
  if (of_step == Side::own) accounts_.add_unattributed(unattributed);
  while (const std::shared_ptr<Piece> piece = sharing_.take()) {
    for (const Stretch& stretch : piece->stretches) {
      if (!first_time_ns_) first_time_ns_ = stretch.time_ns;
      add(piece, stretch);
    }
    if (!first_time_ns_) first_time_ns_ = piece->end_time_ns;
    if (piece->end_time_ns) time_ns_ = std::max(time_ns_.value_or(0), *piece->end_time_ns);
  }
}

Slice* StreamCursor::front() {
  // A slice is final only when the one after it is known.
  while (slices_.size() < 2 && !steps_.empty() && !session_.watch.has_ended()) take_step();
  return slices_.empty() ? nullptr : &slices_.front();
}

void StreamCursor::pop() { slices_.pop_front(); }

}  // namespace tracedec
