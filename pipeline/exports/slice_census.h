#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/timeline.h"

namespace tracedec::analysis {

/// Counts the frames on their way to a writer, to tell which filter would leave how many.
class SliceCensus final : public TimelineWriter {
 public:
  explicit SliceCensus(TimelineWriter& next) : next_(next) {}

  std::uint64_t count() const { return count_; }
  std::size_t deepest() const { return by_depth_.size(); }

  /// The mildest `--min-duration`, or without time `--depth`, that leaves some but no more than so many.
  std::optional<std::string> option_leaving(std::uint64_t most) const;

  void write(const Batch& thread, const FrameEvent& event) override;
  void write(const Batch& thread, const Sample& sample) override { next_.write(thread, sample); }
  void write(const Batch& thread, const Gap& gap) override { next_.write(thread, gap); }
  void write_value(const Batch& thread, const Event& event) override { next_.write_value(thread, event); }
  void note_totals(const Batch& thread, const Totals& totals) override { next_.note_totals(thread, totals); }
  bool is_open() const override { return next_.is_open(); }

 private:
  static constexpr std::size_t duration_steps = 36;

  TimelineWriter& next_;
  std::uint64_t count_ = 0;
  std::vector<std::uint64_t> by_depth_;
  std::array<std::uint64_t, duration_steps> at_least_{};  // For 1, 2, 5, 10 ns and so on.
};

}  // namespace tracedec::analysis
