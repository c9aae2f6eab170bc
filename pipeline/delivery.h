#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "pipeline/holes.h"
#include "pipeline/misfits.h"
#include "pipeline/session_state.h"
#include "pipeline/slice.h"

namespace tracedec {

/// Hands ordered slices to the stages, and completes their gaps with the thread's addresses on both sides.
///
/// Where a thread resumes shows only later, perhaps on another CPU. So batches are held back while a gap is
/// open, up to a limit; past it the stages get the gap without that address, and only the ledger has it.
class Delivery {
 public:
  Delivery(SessionState& session, Ledger& ledger) : session_(session), ledger_(ledger) {}

  /// Of a slice that is not selected, only the gaps go on; of another shard's, nothing. False once a stage
  /// has ended the run.
  bool add(Slice slice, bool selected);

  /// Sends what is still held.
  void finish();

 private:
  struct Parcel {
    Slice slice;
    bool selected = true;
    std::vector<Event> events{};
    std::vector<Gap> gaps{};
    std::size_t open_gaps = 0;
    std::uint32_t thread = 0;
  };
  struct OpenGap {
    std::uint64_t parcel;  // Counted from the start of the run.
    std::size_t index;
    std::optional<std::size_t> ledger_index;
  };
  struct ThreadState {
    std::uint32_t number = 0;
    std::optional<std::uint64_t> last_ip{};
    std::vector<OpenGap> open_gaps{};
    std::vector<GapCause> causes{};  // Of the gaps since its last instruction.
    std::optional<std::uint64_t> time_ns{};
  };

  void pass_blocks(ThreadState& thread, const Slice& slice, std::size_t first, std::size_t end);
  void open_gap(ThreadState& thread, Parcel& parcel, Gap gap, Event event);
  void forget_unselected();
  ThreadState& thread_of(const Slice& slice);
  bool is_over_limit() const;
  void send_front();

  SessionState& session_;
  Ledger& ledger_;
  bool shows_time_ = session_.recording.time_conversion.has_value();
  Holes holes_{session_};
  Misfits misfits_{*session_.program};
  std::map<std::pair<std::int64_t, std::uint32_t>, ThreadState> threads_;
  std::set<ThreadState*> unselected_;  // Those whose last slice was.
  std::deque<Parcel> held_;
  std::uint64_t parcels_sent_ = 0;
  std::size_t held_items_ = 0;
};

}  // namespace tracedec
