#pragma once

#include <cstdint>
#include <deque>
#include <functional>

#include "decoders/coresight/etm4/packet.h"

namespace tracedec::etm4 {

/// Holds back what a trace unit sends before it knows that it happened. Such elements, the P0 ones, are
/// later committed, oldest first, or cancelled, newest first; the others share the fate of their neighbours.
class Speculation {
 public:
  /// Gets each element that really happened, and its position.
  using Receiver = std::function<void(const Packet&, std::uint64_t)>;

  Speculation(const Config& config, Receiver receive) : config_(config), receive_(std::move(receive)) {}

  /// False if the element resolves more than is held.
  bool add(const Packet& element, std::uint64_t position);

  /// Gives up all that is uncommitted, and starts over.
  void discard();

 private:
  struct Held {
    Packet element;
    std::uint64_t position;
    bool is_p0;
  };

  bool is_p0(const Packet& element) const;
  void hold(const Packet& element, std::uint64_t position);
  bool commit(std::uint64_t count);
  bool cancel(std::uint64_t count);
  bool mispredict();

  const Config& config_;
  Receiver receive_;
  std::deque<Held> held_;
  std::uint64_t depth_ = 0;   // P0 elements in `held_`.
  std::uint64_t unseen_ = 0;  // Uncommitted ones from before the sync point; older than all in `held_`.
  bool started_ = false;
};

}  // namespace tracedec::etm4
