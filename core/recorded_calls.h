#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "core/calls.h"
#include "core/profile.h"
#include "core/recorded_places.h"
#include "core/sideband.h"

namespace tracedec {

/// In which thread, and when, a function was entered or left.
struct CallMoment {
  std::uint32_t thread = 0;  ///< Small and dense.
  std::int32_t pid = unknown_id;
  std::int32_t tid = unknown_id;
  std::int32_t cpu = unknown_id;
  std::string_view comm{};    ///< Lives as long as the recording.
  std::uint64_t time_ns = 0;  ///< One that is before the thread's last counts as that.
};

/// What a call ran itself, without its callees.
struct OwnWork {
  std::uint64_t instructions = 0;
  std::uint64_t cycles = 0;
};

/// Takes the calls of a recording that has no instruction flow, in each thread's order.
class CallReceiver {
 public:
  virtual ~CallReceiver() = default;

  /// `function` is any place in it. `call_site`, if known, is in the call that the frame below made.
  virtual void enter(const CallMoment& at, const RecordedPlace& function, const RecordedPlace* call_site,
                     Entry entry) = 0;
  /// The thread's top frame. Those that are never left end with their thread's last moment.
  virtual void leave(const CallMoment& at, Exit exit, const OwnWork& own) = 0;
  /// It leaves no frame by itself. A gap of no known thread has a `thread` number of its own.
  virtual void gap(const CallMoment& at, const Gap& gap, std::uint64_t discarded_events) = 0;
  /// Of an oddity that shows only in the reading.
  virtual void warn(std::string warning) = 0;

  /// False once it wants no more.
  virtual bool is_open() const = 0;
};

/// The calls of a recording, which are read again each time that they are needed.
struct CallSource {
  Measures measures{};  ///< Time, and what `OwnWork` has.
  std::function<void(CallReceiver&)> read{};
};

}  // namespace tracedec
