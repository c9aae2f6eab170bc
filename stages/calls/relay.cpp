#include "stages/calls/relay.h"

#include <system_error>

namespace tracedec::calls {

Relay::Relay(Replay& replay, bool has_thread) : replay_(replay) {
  const auto guarded_work = [this] {
    // However it ends, the sender must stop waiting for it.
    const std::unique_ptr<Relay, void (*)(Relay*)> closer(this, [](Relay* relay) { relay->close(); });
    work();
  };
  try {
    if (has_thread) worker_ = std::async(std::launch::async, guarded_work);
  } catch (const std::system_error&) {
    return;  // The system allows no more threads. The result is the same without.
  }
}

Relay::~Relay() { close(); }

void Relay::close() {
  const std::lock_guard lock(mutex_);
  is_open_ = false;
  changed_.notify_all();
}

std::unique_ptr<Bundle> Relay::empty_bundle() {
  const std::lock_guard lock(mutex_);
  if (spares_.empty()) return std::make_unique<Bundle>();
  std::unique_ptr<Bundle> bundle = std::move(spares_.back());
  spares_.pop_back();
  bundle->clear();
  return bundle;
}

bool Relay::send(std::unique_ptr<Bundle> bundle) {
  // Enough to outlast a time slice where there are more threads than CPUs.
  constexpr std::size_t queue_limit = 32;
  if (!worker_.valid()) {
    is_open_ = is_open_ && bundle->play(replay_);
    spares_.push_back(std::move(bundle));
    return is_open_;
  }
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return queue_.size() < queue_limit || !is_open_; });
  if (is_open_) queue_.push_back(std::move(bundle));
  changed_.notify_all();
  return is_open_;
}

void Relay::work() {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [&] { return !queue_.empty() || has_all_ || !is_open_; });
    if (queue_.empty() || !is_open_) return;
    std::unique_ptr<Bundle> bundle = std::move(queue_.front());
    queue_.pop_front();
    changed_.notify_all();
    lock.unlock();
    if (!bundle->play(replay_)) return;
    lock.lock();
    spares_.push_back(std::move(bundle));
  }
}

void Relay::finish() {
  if (!worker_.valid()) return;
  {
    const std::lock_guard lock(mutex_);
    has_all_ = true;
    changed_.notify_all();
  }
  worker_.get();
}

}  // namespace tracedec::calls
