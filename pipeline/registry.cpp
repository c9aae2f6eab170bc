#include "pipeline/registry.h"

#include <algorithm>

#include "decoders/coresight/etm4/protocol.h"
#include "decoders/coresight/opencsd/protocols.h"
#include "decoders/intel_pt/protocol.h"
#include "formats/coresight/snapshot.h"
#include "formats/perf/reader.h"

namespace tracedec {

Registry::Registry() {
  formats.push_back({"perf.data", perf::recognises, perf::read, "data"});
  formats.push_back({"snapshot", coresight::recognises_snapshot, coresight::read_snapshot, "snapshot.ini"});

  protocols.push_back(pt::protocol());
  protocols.push_back(etm4::protocol("etm4"));
  protocols.push_back(etm4::protocol("ete"));
  std::ranges::copy(opencsd::protocols(), std::back_inserter(protocols));
}

const Protocol* Registry::protocol(std::string_view name) const {
  const auto found = std::ranges::find(protocols, name, &Protocol::name);
  return found != protocols.end() ? &*found : nullptr;
}

}  // namespace tracedec
