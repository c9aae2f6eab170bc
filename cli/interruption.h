#pragma once

#include <functional>
#include <mutex>
#include <string>

#include <sys/types.h>

#include "pipeline/watch.h"

/// What happens on SIGINT, SIGTERM and SIGHUP: the run ends, the ledger so far is shown, temporary files go,
/// and the signal then ends the process, as the shell expects.
namespace tracedec::cli::interruption {

/// Leaves alone the signals that the process was told to ignore.
void install();

/// While one exists, an interruption waits a moment for the session's ledger, and calls `show` on another
/// thread: with null if there is none yet.
class Witness {
 public:
  Witness(Session& session, std::function<void(const Ledger*)> show);
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness();
};

/// As write(2), but an interruption ends the wait for a reader, with ECANCELED.
ssize_t write(int descriptor, std::string_view text);

/// If it is still there by then.
void remove_when_interrupted(std::string path);

/// For steps that must not be torn apart. Never returns once the process is ending.
std::unique_lock<std::recursive_mutex> hold_off();

}  // namespace tracedec::cli::interruption
