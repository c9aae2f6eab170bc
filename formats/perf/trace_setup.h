#pragma once

#include <string>
#include <vector>

#include "core/files.h"
#include "core/trace.h"
#include "formats/perf/clock.h"
#include "formats/perf/events.h"
#include "formats/perf/features.h"

namespace tracedec::perf {

/// How the trace unit was set up, in terms that hold for every kind.
struct TraceSetup {
  std::string type = "unknown";  ///< perf's name for the kind of trace.
  std::string protocol = "unknown";
  Registers registers{};
  std::vector<AddressFilter> filters{};
  Bytes sync_marker{};  ///< The bytes that every sync point starts with, if there are such.
  ClockTerms clock{};
  bool has_timestamps = false;  ///< In the ticks that the time conversion takes.
  bool snapshot = false;
  /// Where units differ and may share a buffer: each one's stream, without runs.
  std::vector<TraceStream> units{};
  std::string warning{};
};

/// Interprets the body of an AUXTRACE_INFO record, which is empty if there was none.
TraceSetup read_trace_setup(Bytes info, const Events& events, const Features& features);

}  // namespace tracedec::perf
