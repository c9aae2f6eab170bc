#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/protocol.h"
#include "decoders/meter_writer.h"

namespace tracedec {

/// Writes what an engine finds into a piece, and follows which thread and memory the trace is in.
class FlowBuilder {
 public:
  FlowBuilder(const DecodeSetup& setup, const Window& window, Piece& piece);

  /// Starts a stretch at a sync point, or where there should be one. `position` is within the run.
  void begin(std::uint64_t position, std::optional<std::uint64_t> time_ns);

  /// Ends the open stretch.
  void end(std::uint64_t next_ip);

  /// Call wherever another thread may have taken over; `next_ip` is where the flow so far has led.
  void check_context(std::uint64_t next_ip);

  /// For trace that names its threads; otherwise as `check_context`.
  void set_thread(std::int32_t tid, std::uint64_t next_ip);

  /// Takes effect with the next stretch or check of the context.
  void set_guest(bool in_guest) { in_guest_ = in_guest; }
  /// For Arm, where the host's kernel is at EL2: EL1 is a guest's, and EL0 belongs to the last kernel that
  /// ran.
  void set_exception_level(unsigned level) { in_guest_ = level == 0 ? in_guest_ : level == 1; }
  bool in_guest() const { return in_guest_; }
  const Context& context() const { return stretch_.context; }
  /// Starts a new stretch where tracing starts again: the thread may have run elsewhere since.
  void restart();

  /// For a timestamp that follows the flow it times. The first in a stretch also times the stretch's start,
  /// since the one before it may be from before the thread last ran on another CPU.
  void stamp(std::uint64_t ticks);
  /// Ends an interval of time at such a timestamp.
  void mark_time(std::uint64_t ticks, double cycles_per_ns);

  MeterWriter& meters() { return meters_; }

  /// Says where in the run the engine is, for gaps and for side-band that has no time.
  void set_position(std::uint64_t position) { position_ = position; }

  /// Time never goes back within a stretch.
  void set_time(std::uint64_t time_ns);
  /// Whether `set_time` must follow every timing packet, or only those before an event.
  bool watches_time() const { return time_events_ || space_until_.has_value(); }
  /// Whether code has been replaced since the context was last checked, as by another thread.
  bool space_has_expired() const { return space_until_ && time_ns_ >= space_until_; }

  const AddressSpace& space() const { return *stretch_.context.space; }

  void add(BlockId id) {
    piece_.blocks.push_back(id);
    stretch_.tally.add(setup_.blocks[id]);
  }
  /// For an inner loop that writes ids in place, and then counts them.
  BlockBuffer& blocks() { return piece_.blocks; }
  void count(const Tally& tally) { stretch_.tally.add(tally); }

  void event(EventKind kind, std::uint64_t ip, std::uint64_t value = 0);
  void gap(GapCause cause, std::uint64_t reached_ip, std::string detail);

  /// A stretch with nothing but a gap. Call while none is open.
  void lone_gap(std::uint64_t position, GapCause cause, std::string detail);

  /// Books the bytes before a run's first sync point, which cannot be decoded. They are a gap where the
  /// recording gives no reason for them.
  void pass_over_unsynced(Bytes unsynced, std::string_view sync_name, std::uint8_t padding = 0);

  /// Reports that no instruction can be read at an address, and returns the cause.
  GapCause code_gap(std::uint64_t address);

 private:
  static constexpr std::uint64_t unknown_ticks = 0;  // As Arm's trace units write it.

  Context current_context();
  Context context_of(const Turn& turn, Moment moment) const;
  void split_at_switches();
  void split_at(std::size_t block);
  void open(const Context& context);

  const DecodeSetup& setup_;
  const Window& window_;
  Piece& piece_;
  bool time_events_ = setup_.time_events || window_.time_events;
  MeterWriter meters_;
  Stretch stretch_;
  std::uint64_t position_ = 0;
  std::optional<std::uint64_t> time_ns_;
  bool stamped_ = false;
  bool in_guest_ = false;
  std::optional<Mapping> switch_code_;  // Where the kernel goes from thread to thread, if that is looked for.
  std::size_t blocks_searched_ = 0;
  std::optional<std::int32_t> traced_tid_;
  std::optional<std::uint64_t> space_until_;
  std::optional<std::size_t> blocks_at_code_gap_;
};

}  // namespace tracedec
