#pragma once

#include <optional>
#include <vector>

#include "formats/lttng/metadata.h"
#include "tracedec/gap.h"

namespace tracedec::lttng {

struct Damage {
  GapCause cause{};
  std::uint64_t offset = 0;
};

struct Packet {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint64_t content_bits = 0;
  std::uint64_t begin = 0;  ///< In the clock's cycles.
  std::uint64_t end = 0;    ///< 0 if the packet was never closed.
  std::optional<std::uint64_t> number{};
  std::uint64_t discarded = 0;  ///< Events, from the start of the stream to the end of this packet.
  std::uint64_t channel = 0;
  std::optional<std::uint64_t> instance{};
  std::optional<std::uint64_t> cpu{};
  std::optional<Damage> damage_after{};  ///< Sizes are those of what is left before it.
};

struct PacketList {
  std::optional<Damage> damage_before{};
  std::vector<Packet> packets{};
};

bool is_stream(Bytes head);

/// libbabeltrace2 refuses a whole trace for one bad packet and tells no offsets, so it is given only packets
/// that were found here. `index` is LTTng's index of the file, or null.
PacketList find_packets(const File& file, const File* index, const Metadata& metadata);

/// Without its padding, and with sizes to match.
std::vector<std::uint8_t> copy_packet(const File& file, const Packet& packet, const Metadata& metadata);

}  // namespace tracedec::lttng
