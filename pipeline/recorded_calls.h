#pragma once

#include "pipeline/session_state.h"
#include "stages/recorded/call_walker.h"

namespace tracedec {

/// Whether the recording is of calls, and so has no flow.
inline bool has_recorded_calls(const SessionState& state) {
  return state.recording.call_source.read != nullptr;
}

/// Runs the selected calls through a listener.
Ledger walk_calls(SessionState& state, recorded::Listener& listener);

/// What a recording without flow lost outside its calls, and the images that its places need and lack.
void add_recorded_losses(const SessionState& state, Ledger& ledger);

/// What reading the calls shows, without symbols.
struct CallCensus {
  std::uint64_t calls = 0;
  std::uint64_t gaps = 0;
  std::uint64_t discarded_events = 0;
  std::vector<CallMoment> threads{};  ///< The last moment of each that has a call.
  std::vector<std::string> warnings{};
  std::uint64_t traced_ns = 0;
};

/// With `is_peek`, reads only until there is anything.
CallCensus take_census(const CallSource& source, bool is_peek = false);

}  // namespace tracedec
