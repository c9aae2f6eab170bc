#include "decoders/intel_pt/protocol.h"

#include "decoders/intel_pt/decoder.h"
#include "decoders/intel_pt/packet.h"
#include "decoders/intel_pt/packet_list.h"
#include "decoders/intel_pt/stopwatch.h"

namespace tracedec::pt {

Protocol protocol() {
  return {.name = "pt",
          .register_names = register_names,
          .recognises = [](Bytes head) { return find_psb(head) < head.size(); },
          .make_decoder = make_decoder,
          .list_packets = list_packets,
          .workarounds = [](const TraceStream& stream) { return Config(stream).errata.names(); },
          .cycle_source = cycle_source,
          .splits_runs = [](const TraceStream&, Engine) { return true; }};
}

}  // namespace tracedec::pt
