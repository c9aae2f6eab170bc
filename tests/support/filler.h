#pragma once

#include "generator/pt_packets.h"

namespace tracedec::test {

/// So many bytes of packets that mean nothing. PAD alone would pass for a zeroed stretch.
inline generator::PtPackets& fill(generator::PtPackets& packets, std::size_t count) {
  constexpr std::size_t step = 64;
  constexpr std::size_t mnt_size = 11;
  for (; count >= step; count -= step) packets.mnt(~std::uint64_t{0}).pad(step - mnt_size);
  return packets.pad(count);
}

}  // namespace tracedec::test
