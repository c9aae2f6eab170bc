#pragma once

#include <map>

#include "core/by_id.h"
#include "tracedec/stage.h"

namespace tracedec {

/// The stage that finds the last timestamp before some moments. A selection by time takes whole stretches
/// between timestamps, so that is where it must begin to hold them.
class StampFinder final : public Stage {
 public:
  void watch(std::uint32_t thread, std::uint64_t time_ns) { stamps_[thread].try_emplace(time_ns); }

  bool needs_time() const override { return true; }
  bool consume(const Batch& batch) override {
    if (batch.time_ns) note(batch.thread, *batch.time_ns);
    for (const Event& event : batch.events) {
      if (event.kind == EventKind::time) note(batch.thread, event.value);
    }
    return true;
  }

  /// For a moment that was watched; itself if there is none.
  std::uint64_t before(std::uint32_t thread, std::uint64_t time_ns) {
    std::uint64_t latest = 0;
    for (auto at = stamps_[thread].upper_bound(time_ns); latest == 0 && at != stamps_[thread].begin();)
      latest = (--at)->second;
    return latest != 0 ? latest : time_ns;
  }

 private:
  void note(std::uint32_t thread, std::uint64_t stamp) {
    const auto next = stamps_[thread].upper_bound(stamp);
    if (next != stamps_[thread].end()) next->second = std::max(next->second, stamp);
  }

  // By thread and moment: the last since the moment before.
  ById<std::map<std::uint64_t, std::uint64_t>> stamps_;
};

}  // namespace tracedec
