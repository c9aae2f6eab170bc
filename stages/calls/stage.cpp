#include "stages/calls/stage.h"

#include <algorithm>
#include <deque>
#include <map>

#include "stages/calls/replay.h"
#include "stages/calls/tracker.h"

namespace tracedec::calls {
namespace {

/// A batch that outlives the call that delivered it.
class HeldBatch {
 public:
  HeldBatch(const Batch& original, Changes&& made, std::uint64_t until)
      : batch(original), changes(std::move(made)), due(until) {
    keep(batch.blocks, blocks_);
    keep(batch.events, events_);
    keep(batch.gaps, gaps_);
    keep(batch.cycles, cycles_);
    keep(batch.durations, durations_);
  }

  Batch batch;
  Changes changes;
  std::uint64_t due;

 private:
  template <typename T>
  static void keep(std::span<const T>& items, std::vector<T>& copy) {
    copy.assign(items.begin(), items.end());
    items = copy;
  }

  std::vector<BlockId> blocks_;
  std::vector<Event> events_;
  std::vector<Gap> gaps_;
  std::vector<std::uint64_t> cycles_;
  std::vector<std::uint64_t> durations_;
};

class CallsStage final : public Stage {
 public:
  CallsStage(const BlockTable& table, Symbols& symbols, BlindSpots blind_spots, CallStage& next,
             std::size_t hindsight)
      : landmarks_(table, symbols),
        blind_spots_(std::move(blind_spots)),
        replay_(next),
        needs_(next.needs()),
        hindsight_(hindsight) {}

  bool needs_time() const override { return needs_.time; }
  bool needs_cycles() const override { return needs_.cycles; }
  bool needs_durations() const override { return needs_.durations; }

  bool consume(const Batch& batch) override {
    changes_.list.clear();
    changes_.restacks.clear();
    tracker_for(batch).track(batch, blind_spots_.precede(batch), changes_);
    // What holding it costs, in block ids.
    progress_ += 64 + batch.blocks.size() + batch.events.size();

    const bool in_doubt =
        std::ranges::any_of(changes_.restacks, [](const auto& restack) { return restack->in_doubt; });
    if (!in_doubt && held_.empty()) return is_open_ = replay_.play(batch.thread, batch, changes_);
    held_.emplace_back(batch, std::move(changes_), in_doubt ? progress_ + hindsight_ : 0);
    changes_ = {};
    release(progress_);
    return is_open_;
  }

  void finish() override {
    release(~std::uint64_t{0});
    replay_.finish();
  }

 private:
  Tracker& tracker_for(const Batch& batch) {
    std::unique_ptr<Tracker>& tracker = trackers_[batch.thread];
    // A fiber may go on in any thread of its process.
    const std::int64_t process = batch.pid ? *batch.pid : -2 - std::int64_t{batch.thread};
    if (!tracker) tracker = std::make_unique<Tracker>(landmarks_, fibers_[process]);
    return *tracker;
  }

  void release(std::uint64_t now) {
    for (; is_open_ && !held_.empty() && held_.front().due <= now; held_.pop_front()) {
      const HeldBatch& held = held_.front();
      is_open_ = replay_.play(held.batch.thread, held.batch, held.changes);
    }
  }

  Landmarks landmarks_;
  BlindSpots blind_spots_;
  std::map<std::int64_t, Fibers> fibers_;
  ById<std::unique_ptr<Tracker>> trackers_;
  Changes changes_;
  std::deque<HeldBatch> held_;
  Replay replay_;
  CallStage::Needs needs_;
  std::size_t hindsight_;
  std::uint64_t progress_ = 0;
  bool is_open_ = true;
};

}  // namespace

std::unique_ptr<Stage> make_stage(const BlockTable& table, Symbols& symbols, BlindSpots blind_spots,
                                  CallStage& next, std::size_t hindsight) {
  return std::make_unique<CallsStage>(table, symbols, std::move(blind_spots), next, hindsight);
}

}  // namespace tracedec::calls
