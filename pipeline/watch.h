#pragma once

#include <atomic>
#include <functional>

#include "tracedec/session.h"

namespace tracedec {

/// For a caller that may want the ledger before the work is done.
struct Watch {
  const std::atomic<bool>* wants_end = nullptr;  ///< Any thread may set it.
  /// Called when a run has ended, or has been ended, and before the stages finish.
  std::function<void(const Ledger&)> on_ledger{};

  bool has_ended() const { return wants_end != nullptr && wants_end->load(std::memory_order_relaxed); }
  void show(const Ledger& ledger) const {
    if (on_ledger) on_ledger(ledger);
  }
};

void set_watch(Session& session, Watch watch);

/// All of this process's, for one that is about to end without closing its sessions.
void remove_temporary_folders();

}  // namespace tracedec
