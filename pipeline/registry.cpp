#include "pipeline/registry.h"

#include <algorithm>

#include "decoders/intel_pt/protocol.h"
#include "formats/perf/reader.h"

namespace tracedec {

Registry::Registry() {
  formats.push_back({"perf.data", perf::recognises, perf::read});

  protocols.push_back(pt::protocol());
}

const Protocol* Registry::protocol(std::string_view name) const {
  const auto found = std::ranges::find(protocols, name, &Protocol::name);
  return found != protocols.end() ? &*found : nullptr;
}

}  // namespace tracedec
