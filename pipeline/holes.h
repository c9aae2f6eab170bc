#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "pipeline/session_state.h"
#include "pipeline/slice.h"

namespace tracedec {

/// Where a CPU's trace is cut or damaged, the gap goes to the thread that was running. This finds the holes
/// in the flow of the other threads that ran there, or may have.
class Holes {
 public:
  explicit Holes(const SessionState& session);

  /// Whether a slice may be another thread's than it says, as the context switches of its time are lost. Only
  /// for trace out of rings: the reader withholds any other.
  bool is_ownerless(const Slice& slice) const;

  /// Call for each slice, in order. Gives a gap if its thread may have run unseen just before.
  std::optional<Gap> before(const Slice& slice);

 private:
  struct Blindness {
    Moment from = 0;
    Moment to = 0;
    GapCause cause{};
    std::uint64_t offset = 0;
  };
  /// Where and when a thread last had flow.
  struct Sighting {
    std::size_t stream = ~std::size_t{0};
    Moment moment = 0;
    Moment run = 0;
    Turn turn{};
  };
  struct Stream {
    Sighting last{};
    bool is_shared = false;  // By threads.
    bool is_ring = false;
    bool is_blind = false;
    bool has_passed_over = false;
  };
  struct Visit {
    std::uint64_t since_ns = 0;
    std::uint64_t until_ns = 0;
    std::int32_t cpu = unknown_id;
  };

  const Blindness* find_hole(const Sighting& last, const Sighting& now);
  const Blindness* blindness_within(std::int32_t cpu, Moment from, Moment to) const;
  void note_gaps(const Slice& slice, Stream& stream);
  const std::vector<Visit>& visits_of(std::int32_t tid);

  const SessionState& session_;
  bool has_time_ = session_.recording.sideband.timed && session_.recording.time_conversion;
  std::vector<Stream> streams_;
  std::map<std::int32_t, Sighting> threads_;
  std::map<std::int32_t, std::vector<Blindness>> blind_;              // By CPU, in order.
  std::optional<std::map<std::int32_t, std::vector<Visit>>> visits_;  // By thread, in order.
};

}  // namespace tracedec
