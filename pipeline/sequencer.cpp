#include "pipeline/sequencer.h"

#include <algorithm>
#include <queue>
#include <set>
#include <tuple>

#include <sched.h>

#include "core/selection.h"
#include "pipeline/delivery.h"
#include "pipeline/stream_cursor.h"

namespace tracedec {
namespace {

unsigned available_cpus() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1U, std::thread::hardware_concurrency());
}

unsigned threads_worth_starting(const SessionState& session) {
  std::uint64_t windows = 0;
  for (const TraceStream& stream : session.recording.streams)
    windows += stream.size() / StreamCursor::window_size + 1;
  const unsigned wanted = session.options.threads != 0 ? session.options.threads : available_cpus();
  return static_cast<unsigned>(std::clamp<std::uint64_t>(windows, 1, wanted));
}

bool needs_time_events(const SessionState& session) {
  const bool merges = session.recording.streams.size() > 1 && !session.stages.empty();
  const bool times_switches = session.program->switch_address().has_value();
  return merges || times_switches || std::ranges::any_of(session.stages, &Stage::needs_time);
}

class Sequencer {
 public:
  Sequencer(SessionState& session, unsigned threads)
      : session_(session),
        selection_(session.options.selection),
        setup_{session.recording,      *session.threads,           *session.blocks,
               session.options.engine, needs_time_events(session), session.program->switch_address()},
        workers_(setup_, threads),
        accounts_(session),
        delivery_(session, accounts_.ledger()) {
    const std::size_t streams = session.recording.streams.size();
    for (std::size_t stream = 0; stream < streams; ++stream) {
      const std::size_t look_ahead = threads == 1 ? 1 : std::max<std::size_t>(1, 8 * threads / streams);
      cursors_.emplace_back(session, stream, workers_, accounts_, look_ahead);
      if (cursors_.back().is_cut() && !session.recording.time_conversion) awaited_tails_.insert(stream);
    }
  }

  Ledger run() {
    for (std::size_t stream = 0; stream < cursors_.size(); ++stream) enqueue(stream);
    bool going = true;
    while (going && !waiting_.empty()) going = deliver_earliest();
    if (session_.watch.has_ended()) accounts_.ledger().complete = false;
    std::vector<TraceLoss> losses;
    if (selection_.shard.number == selection_.shard.count) losses = session_.recording.losses;
    if (auto loss = unreported_shrinking(session_.recording, accounts_.ledger())) losses.push_back(*loss);
    for (const TraceLoss& loss : losses) {
      const Context context{{unknown_id, loss.tid}, &session_.program->space(unknown_id, 0)};
      going = going && delivery_.add(slice_for_loss(loss, context), true);
    }
    delivery_.finish();
    describe_tail();
    Ledger ledger = accounts_.close();
    session_.watch.show(ledger);
    for (Stage* stage : session_.stages) stage->finish();
    return ledger;
  }

 private:
  using Head =
      std::tuple<std::uint64_t, Moment, std::int32_t, std::size_t>;  // time, or else moment; cpu, stream

  void describe_tail() {
    session_.tail_was_whole = std::ranges::none_of(cursors_, &StreamCursor::is_cut);
    auto& from_ns = session_.tail_complete_from_ns;
    from_ns.reset();
    for (const StreamCursor& cursor : cursors_) {
      if (cursor.is_cut() && session_.recording.time_conversion)
        from_ns = std::max(from_ns.value_or(0), cursor.first_time_ns().value_or(end_of_time));
    }
  }

  void enqueue(std::size_t stream) {
    if (const Slice* slice = cursors_[stream].front())
      waiting_.emplace(slice->stretch.time_ns.value_or(0), slice->stretch.time_ns ? 0 : slice->collected,
                       slice->cpu, stream);
  }

  /// The last moment up to which nothing comes between a slice that starts at `time_ns` and the stages.
  std::uint64_t horizon(std::uint64_t time_ns) const {
    std::uint64_t limit = waiting_.empty() ? end_of_time : std::get<0>(waiting_.top());
    if (time_ns < selection_.from_ns) limit = std::min(limit, *selection_.from_ns - 1);
    if (time_ns <= selection_.to_ns) limit = std::min(limit, *selection_.to_ns);
    return limit;
  }

  bool deliver_earliest() {
    const auto [time_ns, moment, cpu, stream] = waiting_.top();
    waiting_.pop();
    Slice& rest = *cursors_[stream].front();
    Slice slice = rest.take_until(horizon(time_ns), *session_.blocks);
    if (!rest.piece) cursors_[stream].pop();

    if (!slice.blocks().empty()) awaited_tails_.erase(stream);
    const bool selected = awaited_tails_.empty() && is_wanted(slice.stretch);
    if (!delivery_.add(std::move(slice), selected)) return false;
    enqueue(stream);
    return true;
  }

  bool is_wanted(const Stretch& stretch) const {
    return is_selected_time(selection_,
                            session_.recording.time_conversion ? stretch.time_ns : std::nullopt) &&
           is_selected_thread(selection_, stretch.context.turn.pid, stretch.context.turn.tid);
  }

  SessionState& session_;
  const Selection& selection_;
  DecodeSetup setup_;
  Workers workers_;
  Accounts accounts_;
  Delivery delivery_;
  std::deque<StreamCursor> cursors_;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> waiting_;
  // Streams whose tail has yet to begin. Without time, stages could not tell that a thread's flow has holes.
  std::set<std::size_t> awaited_tails_;
};

}  // namespace

Ledger sequence(SessionState& session) { return Sequencer(session, threads_worth_starting(session)).run(); }

}  // namespace tracedec
