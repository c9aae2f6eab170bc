#pragma once

#include "core/recording.h"
#include "formats/perf/aux_buffer.h"
#include "formats/perf/cs_etm_units.h"

namespace tracedec::perf {

struct CsEtmRules {
  const TraceUnits& units;
  bool timed = false;  ///< Moments are the times of AUX records; otherwise their file offsets.
};

/// Adds a stream for each trace unit that wrote to the buffer, with a run for each AUX record.
/// `pid` is that of the buffer's thread, if it has one.
void add_cs_etm_streams(const AuxBuffer& buffer, std::int32_t pid, const CutRules& rules,
                        const CsEtmRules& cs_etm, Recording& recording);

}  // namespace tracedec::perf
