#include "decoders/coresight/etm4/protocol.h"

#include "decoders/coresight/etm4/config.h"
#include "decoders/coresight/etm4/decoder.h"
#include "decoders/coresight/etm4/packet_list.h"

namespace tracedec::etm4 {

Protocol protocol(std::string_view name) {
  return {.name = name,
          .register_names = register_names,
          // Arm's protocols share their sync pattern, so content cannot tell them apart.
          .recognises = [](Bytes) { return false; },
          .make_decoder = make_decoder,
          .list_packets = list_packets,
          .workarounds = [](const TraceStream&) { return std::vector<std::string_view>(); },
          .cycle_source = cycle_source,
          .splits_runs = splits_runs};
}

}  // namespace tracedec::etm4
