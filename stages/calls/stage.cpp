#include "stages/calls/stage.h"

#include <algorithm>
#include <deque>
#include <map>

#include "stages/calls/relay.h"
#include "stages/calls/tracker.h"

namespace tracedec::calls {
namespace {

class CallsStage final : public Stage {
 public:
  CallsStage(const BlockTable& table, Symbols& symbols, CallStage& next, Setup setup)
      : setup_(std::move(setup)),
        needs_(next.needs()),
        landmarks_(table, symbols),
        replay_(next),
        relay_(replay_, setup_.has_thread) {}

  bool needs_time() const override { return needs_.time; }
  bool needs_cycles() const override { return needs_.cycles; }
  bool needs_durations() const override { return needs_.durations; }

  bool consume(const Batch& batch) override {
    constexpr std::size_t full_bundle = 32 * 1024;
    tracker_for(batch).track(batch, setup_.blind_spots.precede(batch), bundle_->changes);
    bundle_->add(batch);
    if (bundle_->weight() < std::min(full_bundle, setup_.hindsight)) return true;
    hold_bundle();
    return release(progress_);
  }

  void finish() override {
    hold_bundle();
    release(~std::uint64_t{0});
    relay_.finish();
    replay_.finish();
    const auto was_too_deep = [](const auto& tracker) { return tracker && tracker->was_too_deep(); };
    if (setup_.on_too_deep && std::ranges::any_of(trackers_, was_too_deep)) setup_.on_too_deep();
  }

 private:
  struct Held {
    std::unique_ptr<Bundle> bundle;
    std::uint64_t due;
  };

  Tracker& tracker_for(const Batch& batch) {
    std::unique_ptr<Tracker>& tracker = trackers_[batch.thread];
    // A fiber may go on in any thread of its process.
    const std::int64_t process = batch.pid ? *batch.pid : -2 - std::int64_t{batch.thread};
    if (!tracker) tracker = std::make_unique<Tracker>(landmarks_, fibers_[process], needs_.return_places);
    return *tracker;
  }

  void hold_bundle() {
    progress_ += bundle_->weight();
    const std::uint64_t due = bundle_->is_in_doubt() ? progress_ + setup_.hindsight : 0;
    held_.push_back({std::move(bundle_), due});
    bundle_ = relay_.empty_bundle();
  }

  bool release(std::uint64_t now) {
    bool is_open = true;
    for (; !held_.empty() && held_.front().due <= now; held_.pop_front()) {
      held_.front().bundle->seal();
      is_open = relay_.send(std::move(held_.front().bundle));
    }
    return is_open;
  }

  Setup setup_;
  CallStage::Needs needs_;
  Landmarks landmarks_;
  std::map<std::int64_t, Fibers> fibers_;
  ById<std::unique_ptr<Tracker>> trackers_;
  std::unique_ptr<Bundle> bundle_ = std::make_unique<Bundle>();
  std::deque<Held> held_;
  std::uint64_t progress_ = 0;  // The weight of all bundles so far.
  Replay replay_;
  Relay relay_;
};

}  // namespace

std::unique_ptr<Stage> make_stage(const BlockTable& table, Symbols& symbols, CallStage& next, Setup setup) {
  return std::make_unique<CallsStage>(table, symbols, next, std::move(setup));
}

}  // namespace tracedec::calls
