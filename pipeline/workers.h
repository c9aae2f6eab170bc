#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "core/protocol.h"

namespace tracedec {

/// Decodes windows on several threads. The thread that waits for a result is one of them, so with one
/// thread none is started.
class Workers {
 public:
  struct Job {
    const Protocol* protocol = nullptr;
    Window window{};
    std::unique_ptr<Piece> piece{};
    bool done = false;
  };

  Workers(const DecodeSetup& setup, unsigned threads);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  std::shared_ptr<Job> submit(const Protocol& protocol, const Window& window);

  /// The piece must not outlive the workers, which use its buffers again.
  std::shared_ptr<Piece> wait_for(Job& job);

 private:
  using Decoders = std::map<const Protocol*, std::unique_ptr<Decoder>>;

  void work(const std::stop_token& stop);
  void run_next(std::unique_lock<std::mutex>& lock, Decoders& decoders);

  const DecodeSetup& setup_;
  std::mutex mutex_;
  std::condition_variable_any submitted_;
  std::condition_variable finished_;
  std::deque<std::shared_ptr<Job>> queue_;
  std::vector<std::unique_ptr<Piece>> spare_pieces_;
  Decoders own_decoders_;
  std::vector<std::jthread> threads_;
};

}  // namespace tracedec
