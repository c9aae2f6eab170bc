#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "core/piece.h"

namespace tracedec {

/// A stretch, or part of one, on its way from a worker to the stages.
struct Slice {
  std::shared_ptr<Piece> piece{};
  Stretch stretch{};
  std::size_t stream = ~std::size_t{0};  ///< None for a loss that belongs to no stream.
  std::int32_t cpu = unknown_id;
  Moment collected = 0;              ///< When its run was. Orders slices that have no time.
  bool follows_skip = false;         ///< Trace before it in its stream was not decoded.
  std::uint32_t blocks_cut_off = 0;  ///< From its front. The events' positions still count them.
  Side side = Side::own;
  bool is_taken_over = false;  ///< Another shard has the branch that leads to it.

  std::span<BlockId> blocks() const { return piece->blocks_of(stretch); }
  std::span<std::uint64_t> cycles() const { return Piece::shares_of(piece->cycles, stretch); }
  std::span<std::uint64_t> durations() const { return Piece::shares_of(piece->durations, stretch); }
  std::span<const Event> events() const { return piece->events_of(stretch); }
  std::uint64_t address(const Block& block) const { return stretch.context.space->address_of(block); }

  /// Where an event lies among `blocks()`.
  std::size_t position(const Event& event) const {
    return std::min<std::size_t>(event.position - blocks_cut_off, blocks().size());
  }

  /// Splits off and returns all that comes before the first time event later than `time_ns`. If there is no
  /// such event, nothing is left.
  Slice take_until(std::uint64_t time_ns, const BlockTable& table);

  /// Likewise for all up to and including the first plain taken branch, if one has a block after it.
  std::optional<Slice> take_straight_run(const BlockTable& table);

 private:
  Slice take_front(std::size_t block_count, std::size_t event_count, const BlockTable& table);
};

/// Mends the block that a sync point cut in two, so that where those lie does not show in the flow.
void join_at_sync_point(Slice& before, Slice& after, BlockTable& table);

}  // namespace tracedec
