#include "pipeline/workers.h"

#include <system_error>

#include "stages/interval_sharing.h"

namespace tracedec {

Workers::Workers(const DecodeSetup& setup, unsigned threads) : setup_(setup) {
  try {
    while (threads_.size() + 1 < threads)
      threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  } catch (const std::system_error&) {
    return;  // The system allows no more threads. The result is the same with fewer.
  }
}

Workers::~Workers() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

std::shared_ptr<Workers::Job> Workers::submit(const Protocol& protocol, const Window& window) {
  auto job = std::make_shared<Job>(Job{&protocol, window});
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back(job);
  }
  submitted_.notify_one();
  return job;
}

void Workers::run_next(std::unique_lock<std::mutex>& lock, Decoders& decoders) {
  const std::shared_ptr<Job> job = std::move(queue_.front());
  queue_.pop_front();
  if (!spare_pieces_.empty()) {
    job->piece = std::move(spare_pieces_.back());
    spare_pieces_.pop_back();
  }
  lock.unlock();

  if (!job->piece) job->piece = std::make_unique<Piece>();
  job->piece->clear();
  std::unique_ptr<Decoder>& decoder = decoders[job->protocol];
  if (!decoder) decoder = job->protocol->make_decoder(setup_);
  decoder->decode(job->window, *job->piece);
  share_within(*job->piece, job->window.metering, setup_.blocks);

  lock.lock();
  job->done = true;
  finished_.notify_one();
}

void Workers::work(const std::stop_token& stop) {
  Decoders decoders;
  std::unique_lock lock(mutex_);
  while (submitted_.wait(lock, stop, [this] { return !queue_.empty(); }) && !stop.stop_requested()) {
    run_next(lock, decoders);
  }
}

std::shared_ptr<Piece> Workers::wait_for(Job& job) {
  std::unique_lock lock(mutex_);
  while (!job.done) {
    if (queue_.empty()) {
      finished_.wait(lock);
    } else {
      run_next(lock, own_decoders_);
    }
  }
  return {job.piece.release(), [this](Piece* piece) {
            const std::lock_guard returning(mutex_);
            spare_pieces_.emplace_back(piece);
          }};
}

}  // namespace tracedec
