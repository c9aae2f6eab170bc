#include "formats/lttng/packets.h"

#include <algorithm>
#include <array>

namespace tracedec::lttng {
namespace {

constexpr std::uint32_t packet_magic = 0xc1fc1fc1;
constexpr std::uint32_t index_magic = 0xc1f1dcc1;

std::optional<Packet> packet_at(const File& file, std::uint64_t offset, const Metadata& metadata) {
  std::vector<std::uint8_t> header(metadata.header_size);
  if (file.read(offset, header) < header.size()) return std::nullopt;
  const auto bytes = [&](std::string_view name) {
    const Metadata::Field field = metadata.field(name);
    return Bytes(header).subspan(field.offset, field.size);
  };
  const auto number = [&](std::string_view name) {
    const Bytes field = bytes(name);
    return field.empty() ? std::nullopt : std::optional(number_in(field, metadata.is_big_endian));
  };
  const std::uint64_t bits = number("packet_size").value_or(0);
  const Packet packet{offset,
                      bits / 8,
                      number("content_size").value_or(bits),
                      number("timestamp_begin").value_or(0),
                      number("timestamp_end").value_or(0),
                      number("packet_seq_num"),
                      number("events_discarded").value_or(0),
                      number("stream_id").value_or(0),
                      number("stream_instance_id"),
                      number("cpu_id")};
  const std::string uuid(bytes("uuid").begin(), bytes("uuid").end());
  const bool is_sound = number("magic").value_or(packet_magic) == packet_magic &&
                        (uuid.empty() || metadata.uuid.empty() || uuid == metadata.uuid) && bits % 8 == 0 &&
                        packet.content_bits <= bits && packet.content_bits >= header.size() * 8 &&
                        (packet.end == 0 || packet.begin <= packet.end);
  return is_sound ? std::optional(packet) : std::nullopt;
}

std::optional<Packet> first_packet_from(const File& file, std::uint64_t offset, const Metadata& metadata) {
  std::vector<std::uint8_t> buffer(64 << 10);
  for (std::size_t size = 0; (size = file.read(offset, buffer)) >= 4; offset += size - 3) {
    for (std::size_t i = 0; i + 4 <= size; ++i) {
      if (!is_stream(Bytes(buffer).subspan(i, 4))) continue;
      if (const auto packet = packet_at(file, offset + i, metadata)) return packet;
    }
  }
  return std::nullopt;
}

/// A file that was cut between two packets looks whole, but its index goes on.
bool lists_packet_from(const File& index, std::uint64_t offset) {
  std::array<std::uint8_t, 16> header{};
  index.read(0, header);
  const std::uint64_t entry_size = number_in(Bytes(header).last(4), true);
  if (number_in(Bytes(header).first(4), true) != index_magic || entry_size < 8 ||
      index.size() < header.size() + entry_size)
    return false;
  std::array<std::uint8_t, 8> last{};
  index.read(header.size() + ((index.size() - header.size()) / entry_size - 1) * entry_size, last);
  return number_in(last, true) >= offset;
}

}  // namespace

bool is_stream(Bytes head) {
  return head.size() >= 4 &&
         (number_in(head.first(4), false) == packet_magic || number_in(head.first(4), true) == packet_magic);
}

PacketList find_packets(const File& file, const File* index, const Metadata& metadata) {
  const auto damage_at = [&](std::uint64_t offset) {
    const bool is_cut = file.size() - offset < metadata.header_size;
    return Damage{is_cut ? GapCause::file_truncated : GapCause::file_damaged, offset};
  };
  PacketList list;
  std::optional<Packet> next = packet_at(file, 0, metadata);
  if (!next && file.size() > 0) {
    list.damage_before = damage_at(0);
    next = first_packet_from(file, 1, metadata);
  }
  while (next) {
    Packet& packet = list.packets.emplace_back(*next);
    const std::uint64_t end = packet.offset + packet.size;
    next = end < file.size() ? packet_at(file, end, metadata) : std::nullopt;
    if (next || end == file.size()) continue;
    // It may be this packet's size that is wrong.
    next = first_packet_from(file, packet.offset + metadata.header_size, metadata);
    packet.size = std::min(end, next ? next->offset : file.size()) - packet.offset;
    packet.content_bits = std::min(packet.content_bits, packet.size * 8);
    packet.damage_after = damage_at(packet.offset + packet.size);
  }
  auto& last = list.packets.empty() ? list.damage_before : list.packets.back().damage_after;
  if (!last && index != nullptr && lists_packet_from(*index, file.size())) last = damage_at(file.size());
  return list;
}

std::vector<std::uint8_t> copy_packet(const File& file, const Packet& packet, const Metadata& metadata) {
  std::vector<std::uint8_t> bytes((packet.content_bits + 7) / 8);
  file.read(packet.offset, bytes);
  const auto set = [&](std::string_view name, std::uint64_t value) {
    const auto [offset, size] = metadata.field(name);
    for (std::size_t i = 0; i < size; ++i, value >>= 8)
      bytes[offset + (metadata.is_big_endian ? size - 1 - i : i)] = static_cast<std::uint8_t>(value);
  };
  set("content_size", packet.content_bits);
  set("packet_size", bytes.size() * 8);
  return bytes;
}

}  // namespace tracedec::lttng
