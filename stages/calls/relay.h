#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <memory>
#include <mutex>

#include "stages/calls/bundle.h"

namespace tracedec::calls {

/// Plays bundles in order, at once or on a thread of its own, and uses their buffers again.
class Relay {
 public:
  Relay(Replay& replay, bool has_thread);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay();

  std::unique_ptr<Bundle> empty_bundle();
  /// Waits if too many are queued. Returns false to end the run.
  bool send(std::unique_ptr<Bundle> bundle);
  /// Waits until all has been played.
  void finish();

 private:
  void work();
  void close();

  Replay& replay_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::unique_ptr<Bundle>> queue_;
  std::vector<std::unique_ptr<Bundle>> spares_;
  bool is_open_ = true;
  bool has_all_ = false;
  std::future<void> worker_;
};

}  // namespace tracedec::calls
