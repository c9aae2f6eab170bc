// The floor under any Intel PT decoder: it finds where each packet ends, and does nothing else.
// Prints how many there are, in a recording whose AUXTRACE records each have whole packets.

#include <array>
#include <cstdio>
#include <stdexcept>

#include "perf_records.h"

namespace {

using namespace tracedec::bench;

constexpr std::size_t longest_packet = 16;

/// Of a packet that starts with 02, by its second byte.
std::size_t extended_size(std::uint8_t second) {
  switch (second) {
    case 0x82: return longest_packet;  // PSB
    case 0x43:                         // PIP
    case 0xa3: return 8;               // Long TNT
    case 0x73: return 7;               // TMA
    case 0x03: return 4;               // CBR
    case 0x23:                         // PSBEND
    case 0xf3: return 2;               // OVF
    default: throw std::runtime_error("a packet that simulated traces do not have");
  }
}

std::size_t size_of(const std::uint8_t* packet) {
  constexpr std::array<std::uint8_t, 8> with_address{1, 3, 5, 7, 7, 1, 9, 1};
  const std::uint8_t first = packet[0];
  if ((first & 1) == 0) return first == 2 ? extended_size(packet[1]) : 1;
  if ((first & 3) == 3) {
    std::size_t size = 1;
    for (bool more = (first & 4) != 0; more; ++size) more = (packet[size] & 1) != 0;
    return size;
  }
  if ((first & 0x1f) == 0x19) return first == 0x19 ? 8 : 2;  // TSC; MTC or MODE
  return with_address[first >> 5];
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: packets-count PERF_DATA\n", stderr);
    return 2;
  }
  try {
    std::uint64_t packets = 0;
    Bytes trace;
    for (PerfRecords records(argv[1]); records.next();) {
      if (records.type() != auxtrace_record) continue;
      records.read_trace(trace, 0);
      const std::size_t size = trace.size();
      trace.resize(size + longest_packet);
      for (std::size_t at = 0; at < size; at += size_of(&trace[at])) ++packets;
    }
    std::printf("%lu\n", packets);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "packets-count: %s\n", error.what());
    return 1;
  }
}
