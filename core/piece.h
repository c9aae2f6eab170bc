#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "core/block_table.h"
#include "core/meter.h"
#include "core/threads.h"
#include "tracedec/flow.h"
#include "tracedec/ledger.h"

namespace tracedec {

/// Who runs, and in what memory.
struct Context {
  Turn turn{};
  const AddressSpace* space = nullptr;
  std::string_view comm{};
  std::uint32_t life = 0;  ///< How many threads had the tid before this one.

  bool operator==(const Context&) const = default;
};

/// What some blocks add up to.
struct Tally {
  std::uint64_t instructions = 0;
  std::uint64_t calls = 0;

  void add(const Tally& other) {
    instructions += other.instructions;
    calls += other.calls;
  }
  void add(const Block& block) { add(Tally{block.lengths.size(), expects_return(block) ? 1U : 0U}); }
};

/// Part of a piece with one context and no sync point inside. Its events count positions from its start.
struct Stretch {
  Context context{};
  std::optional<std::uint64_t> time_ns{};
  std::size_t first_block = 0;
  std::size_t end_block = 0;
  std::size_t first_event = 0;
  std::size_t end_event = 0;
  Tally tally{};
  std::uint64_t next_ip = no_address;
};

/// Block ids that a decoder's inner loop writes in place: unlike a vector, it has room that is not zeroed.
class BlockBuffer {
 public:
  std::span<BlockId> ids() const { return {ids_.get(), size_}; }
  std::size_t size() const { return size_; }
  void clear() { size_ = 0; }

  /// All the room after the last id, which is at least `count` ids.
  std::span<BlockId> room(std::size_t count) {
    if (capacity_ - size_ < count) grow(count);
    return {ids_.get() + size_, capacity_ - size_};
  }
  void written_up_to(const BlockId* end) { size_ = end - ids_.get(); }

  void push_back(BlockId id) {
    room(1)[0] = id;
    ++size_;
  }

 private:
  void grow(std::size_t count);

  std::unique_ptr<BlockId[]> ids_;  // NOLINT(modernize-avoid-c-arrays): sized at run time
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

/// Where some trace lies, seen from the shard that is being decoded.
enum class Side : std::uint8_t { own, earlier, later };

/// What a worker made of some sync segments of one stream, knowing nothing of the trace around them.
/// The sequencer adds what depends on that, such as the addresses on both sides of a gap.
struct Piece {
  BlockBuffer blocks;
  std::vector<Event> events;
  std::vector<Gap> gaps;
  std::vector<Stretch> stretches;
  std::set<ImageId> missing_images;
  std::optional<std::uint64_t> end_time_ns;

  Meter cycles;
  Meter durations;
  std::optional<TimeSpan> marked_time;

  std::uint64_t fast_bytes = 0;
  std::uint64_t reference_bytes = 0;
  std::uint64_t skipped_bytes = 0;
  Verification verification;
  Side side = Side::own;  ///< Set by the sequencer.

  std::span<BlockId> blocks_of(const Stretch& stretch) const {
    return blocks.ids().subspan(stretch.first_block, stretch.end_block - stretch.first_block);
  }
  /// Empty if the meter is not in use.
  static std::span<std::uint64_t> shares_of(Meter& meter, const Stretch& stretch) {
    if (!meter.is_shared) return {};
    return std::span(meter.shares).subspan(stretch.first_block, stretch.end_block - stretch.first_block);
  }
  std::span<const Event> events_of(const Stretch& stretch) const {
    return std::span(events).subspan(stretch.first_event, stretch.end_event - stretch.first_event);
  }

  /// As a window without a sync point is.
  bool is_void() const { return stretches.empty() && !end_time_ns; }

  /// Keeps the large buffers.
  void clear();
};

/// Adds one part's outcome to the whole's.
void add(Verification& whole, const Verification& part);

}  // namespace tracedec
