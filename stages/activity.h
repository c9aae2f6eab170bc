#pragma once

#include "core/by_id.h"
#include "core/symbols.h"
#include "stages/activity_grid.h"
#include "stages/recorded/call_walker.h"
#include "stages/sampled/locator.h"
#include "tracedec/stage.h"

namespace tracedec {

/// Notes when each thread ran which function, from the flow or from recorded calls or samples.
class ActivityRecorder final : public Stage, public recorded::Listener {
 public:
  /// Gaps pass through a selection by time. Those outside it are put at its ends.
  ActivityRecorder(Symbols& symbols, std::uint64_t from_ns, std::uint64_t to_ns)
      : symbols_(symbols), from_ns_(from_ns), to_ns_(to_ns) {}

  bool needs_time() const override { return true; }
  bool needs_durations() const override { return true; }
  bool consume(const Batch& batch) override;

  /// A recorded call's work is its time.
  void run(const recorded::Thread& thread, const Totals& amount) override;
  void gap(const recorded::Thread& thread, const Gap& gap) override;

  /// Gaps get a lane of their own.
  void add_samples(sampled::Locator& locator, std::span<const Gap> gaps);

  Activity activity() const;

 private:
  struct BlockTally {
    const Function* function = nullptr;
    std::uint32_t instructions = 0;
    std::uint32_t runs = 0;  // Since the last `settle`.
  };

  std::uint64_t selected(std::uint64_t time_ns) const;
  void set_clock(std::uint32_t thread, std::optional<std::uint64_t> time_ns);
  void follow(const Batch& batch);
  void run_blocks(const Batch& batch, std::size_t first, std::size_t end);
  void settle(const Batch& batch, std::uint64_t place);
  void add_work(std::uint32_t thread, std::uint64_t place, const Function& function, std::uint64_t work);
  void add_gap(std::uint32_t thread, const Gap& gap);

  Symbols& symbols_;
  std::uint64_t from_ns_;
  std::uint64_t to_ns_;
  ActivityGrid grid_;
  ById<BlockTally> blocks_;
  std::vector<BlockId> unsettled_;
  ById<std::optional<std::uint64_t>> clocks_;  // By thread.
  std::optional<std::uint64_t> latest_ns_;     // Of any thread.
  std::uint64_t untimed_work_ = 0;             // The axis, until there is time.
  bool is_of_calls_ = false;
};

}  // namespace tracedec
