#pragma once

#include <cstdint>
#include <vector>

#include "stages/calls/replay.h"

namespace tracedec::calls {

/// Copies of some batches, with their changes, on the way from the trackers to the replay.
class Bundle {
 public:
  /// Call once the batch's changes have been added to `changes`.
  void add(const Batch& batch);

  /// What holding it costs, in block ids.
  std::size_t weight() const {
    return blocks_.size() + 4 * changes.restacked_frames + 4 * events_.size() + 64 * batches_.size();
  }
  bool is_in_doubt() const;

  /// Ends hindsight. After this, the trackers do not touch what the replay reads.
  void seal();
  /// Returns false to end the run.
  bool play(Replay& replay) const;
  /// Keeps the buffers.
  void clear();

  Changes changes;

 private:
  /// Of the batch's spans, only the sizes hold.
  struct Copy {
    Batch batch;
    std::size_t changes_end;
  };

  std::vector<Copy> batches_;
  std::vector<BlockId> blocks_;
  std::vector<Event> events_;
  std::vector<Gap> gaps_;
  std::vector<std::uint64_t> cycles_;
  std::vector<std::uint64_t> durations_;
};

}  // namespace tracedec::calls
