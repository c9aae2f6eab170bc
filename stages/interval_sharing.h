#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/piece.h"

/// Shares each interval of cycles or time among the blocks that ran in it, in proportion to their
/// instructions. docs/cycles.md has the policy.
namespace tracedec {

/// The workers' part: fills in the shares of all intervals that need no knowledge of other pieces.
void share_within(Piece& piece, const Metering& metering, const BlockTable& table);

/// The rest, for one stream: holds pieces back until their last interval has ended.
class IntervalSharing {
 public:
  /// The blocks of an interval that lasts for more pieces get nothing.
  static constexpr std::size_t longest_interval = 8;
  /// How many pieces set the pace for a broken interval.
  static constexpr std::size_t pace_pieces = 8;
  /// No share depends on a piece further back, so a shard that starts this early gives those of the whole.
  static constexpr std::size_t memory = longest_interval + pace_pieces + 4;

  IntervalSharing(const Metering& metering, const BlockTable& table)
      : metering_(metering), cycles_(table), durations_(table) {}

  /// In order, after `share_within`.
  void add(std::shared_ptr<Piece> piece);
  /// What follows does not continue what was added.
  void end_run();
  /// Likewise, and it is not even near.
  void start_afresh();

  /// The next piece whose shares are final, or null.
  std::shared_ptr<Piece> take();

  /// The cycles that have gone to no block since the last call.
  std::uint64_t take_unattributed() { return std::exchange(cycles_.unattributed, 0); }

 private:
  /// Settles the loose intervals of one kind of meter.
  class Joiner {
   public:
    explicit Joiner(const BlockTable& table) : table_(table) {}

    /// `unmarked` is to be added to the first interval.
    void add(Piece& piece, Meter& meter, std::uint64_t unmarked);
    /// Ends the open interval as a broken one.
    void cut();
    void forget_pace() { paces_ = {}; }
    bool waits_in(const Meter& meter) const { return !parts_.empty() && parts_.front().meter == &meter; }

    std::uint64_t unattributed = 0;

   private:
    struct Part {
      const Meter* meter;
      std::span<const BlockId> blocks;
      std::span<std::uint64_t> shares;
    };

    void close();
    Pace pace() const;

    const BlockTable& table_;
    std::array<Pace, pace_pieces> paces_{};  // The latest first.
    // The open interval:
    std::vector<Part> parts_;
    std::uint64_t amount_ = 0;
    bool broken_ = false;
    std::size_t pieces_ = 0;
  };

  Metering metering_;
  Joiner cycles_;
  Joiner durations_;
  std::optional<std::uint64_t> time_ns_;
  std::size_t pieces_since_time_ = 0;
  std::deque<std::shared_ptr<Piece>> held_;
};

}  // namespace tracedec
