#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "pipeline/accounts.h"
#include "pipeline/seek.h"
#include "pipeline/shard.h"
#include "pipeline/slice.h"
#include "pipeline/workers.h"
#include "stages/interval_sharing.h"

namespace tracedec {

/// Goes through one stream's slices in order, with the workers a few windows ahead.
class StreamCursor {
 public:
  /// Fixed, so that the pieces do not depend on the number of threads. Small enough for a piece to stay in
  /// the processor's cache.
  static constexpr std::uint64_t window_size = 64 * 1024;

  StreamCursor(SessionState& session, std::size_t stream, Workers& workers, Accounts& accounts,
               std::size_t look_ahead);

  /// Null at the end.
  Slice* front();
  /// Call after taking all of `front()`.
  void pop();

  /// Whether the stream's start is left out for `tail_bytes`.
  bool is_cut() const { return session_.tail_bytes && start_ > 0; }
  /// The first time in the trace that has been decoded.
  std::optional<std::uint64_t> first_time_ns() const { return first_time_ns_; }

 private:
  /// A window being decoded, or with no job the end of a run.
  struct Step {
    const TraceRun* run;
    std::shared_ptr<Workers::Job> job;
    bool follows_skip;
    Side side;
  };

  bool is_wanted(const TraceRun& run) const;
  std::uint64_t start_of_tail(std::uint64_t tail_bytes) const;
  bool splits_runs() const;
  std::vector<Window> windows() const;
  void plan_shard();
  void plan_skips();
  bool may_cross_selection(std::uint64_t position) const;
  void plan_ahead();
  void take_step();
  void add_shared_pieces(Side of_step);
  void add_losses(const TraceRun& run, Side side);
  void end_flow();
  void hand_over_front(Slice& slice);
  void add(const std::shared_ptr<Piece>& piece, Stretch stretch);

  SessionState& session_;
  std::size_t index_;
  const TraceStream& stream_;
  const Protocol* protocol_;
  Workers& workers_;
  Accounts& accounts_;
  std::size_t look_ahead_;

  Metering metering_;
  IntervalSharing sharing_;
  Portion portion_;  // These five count the bytes of the wanted runs.
  std::uint64_t start_ = 0;
  std::deque<ByteRange> skips_;
  std::vector<ByteRange> wholly_wanted_;
  std::uint64_t planned_run_start_ = 0;
  bool has_skipped_ = false;  // Since the last slice.

  std::size_t planned_run_ = 0;
  std::uint64_t planned_bytes_ = 0;
  std::deque<Step> steps_;

  std::deque<Slice> slices_;
  Moment collected_ = 0;
  bool may_join_ = false;
  std::optional<Context> last_context_;
  std::optional<std::uint64_t> time_ns_;  // The latest in this run.
  std::optional<std::uint64_t> first_time_ns_;
};

/// A slice with nothing but a gap for a loss that the recording reports.
Slice slice_for_loss(const TraceLoss& loss, const Context& context);

}  // namespace tracedec
