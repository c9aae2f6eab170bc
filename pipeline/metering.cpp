#include "pipeline/metering.h"

#include <algorithm>

namespace tracedec {

CycleSource cycle_source_of(const SessionState& session, const TraceStream& stream) {
  const Protocol* protocol = session.registry.protocol(stream.protocol);
  if (protocol == nullptr || protocol->cycle_source == nullptr) return CycleSource::none;
  const CycleSource source = protocol->cycle_source(stream);
  return source == CycleSource::estimated && !session.recording.time_conversion ? CycleSource::none : source;
}

Metering metering_for(const SessionState& session, const TraceStream& stream) {
  const bool needs_cycles = std::ranges::any_of(session.stages, &Stage::needs_cycles);
  const bool durations =
      session.recording.time_conversion && std::ranges::any_of(session.stages, &Stage::needs_durations);
  if (!needs_cycles && !durations) return {};
  const CycleSource source = cycle_source_of(session, stream);
  return {.cycles = needs_cycles ? source : CycleSource::none,
          .durations = durations,
          .has_counts = source == CycleSource::counted};
}

}  // namespace tracedec
