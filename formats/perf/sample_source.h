#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/recorded_samples.h"
#include "formats/perf/events.h"
#include "formats/perf/parts.h"

namespace tracedec::perf {

/// `sampled` has the places of the events with samples. `timed` is as in `Sideband`.
SampleSource make_sample_source(const Parts& parts, const Events& events,
                                const std::vector<std::string>& names, const std::set<std::size_t>& sampled,
                                bool timed);

}  // namespace tracedec::perf
