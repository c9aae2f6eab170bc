#include "decoders/coresight/etm4/packet.h"

#include <algorithm>
#include <cstring>
#include <string_view>

namespace tracedec::etm4 {
namespace {

/// The low four bits of an address packet's header. Q packets use the same.
enum AddressForm : std::uint8_t {
  short_arm = 5,
  short_thumb = 6,
  long_arm = 10,
  long_thumb = 11,
  full_arm = 13,
  full_thumb = 14
};

/// From letters in the order of execution.
constexpr Atoms atoms_of(std::string_view letters) {
  Atoms atoms;
  for (const char letter : letters) atoms.bits |= (letter == 'E' ? 1U : 0U) << atoms.count++;
  return atoms;
}

constexpr Atoms decode_atoms(unsigned header) {
  if (header >= 0xf8) return {header & 7, 3};
  if (header >= 0xf6) return {header & 1, 1};
  if (header == 0xf5) return atoms_of("NEEEE");
  if (header >= 0xd5 && header <= 0xd7) return atoms_of(std::array{"NNNNN", "NENEN", "ENENE"}[header - 0xd5]);
  if (header >= 0xd8 && header <= 0xdb) return {header & 3, 2};
  if (header >= 0xdc && header <= 0xdf)
    return atoms_of(std::array{"NEEE", "NNNN", "NENE", "ENEN"}[header & 3]);
  if (header < first_atom_header) return {};
  // A row of E, and then one of either kind.
  const unsigned row = (header & 0x1f) + 3;
  return {((header & 0x20) == 0 ? 2U << row : 1U << row) - 1, static_cast<std::uint8_t>(row + 1)};
}

}  // namespace

constexpr std::array<Atoms, 256> atom_table = [] {
  std::array<Atoms, 256> table{};
  for (unsigned header = 0; header < table.size(); ++header) table[header] = decode_atoms(header);
  return table;
}();

std::size_t find_sync(Bytes bytes) {
  constexpr std::array<std::uint8_t, sync_size> sync{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80};
  const void* found = bytes.empty() ? nullptr : memmem(bytes.data(), bytes.size(), sync.data(), sync.size());
  return found != nullptr ? static_cast<const std::uint8_t*>(found) - bytes.data() : bytes.size();
}

std::uint64_t PacketReader::little_endian(unsigned size) {
  std::uint64_t value = 0;
  std::memcpy(&value, at, sizeof value);
  at += size;
  return size < sizeof value ? value & ((std::uint64_t{1} << 8 * size) - 1) : value;
}

/// Seven bits a byte, for as long as the top bit is set.
std::uint32_t PacketReader::continued() {
  std::uint32_t value = 0;
  for (unsigned shift = 0; shift < 32; shift += 7) {
    const std::uint8_t part = byte();
    value |= (part & 0x7fU) << shift;
    if (part < 0x80) break;
  }
  return value;
}

bool PacketReader::parse_address(unsigned form, Address& parsed) {
  Address address{history_[0].value, form == short_thumb || form == long_thumb || form == full_thumb};
  const unsigned low = address.thumb ? 1 : 2;
  const auto replace = [&](std::uint64_t bits, unsigned width) {
    address.value = width == 64 ? bits : (address.value >> width << width) | bits;
  };
  if (form < history_.size()) {
    address = history_[form];
  } else if (form == short_arm || form == short_thumb) {
    const std::uint64_t first = byte();
    const bool more = first >= 0x80;
    replace(((first & 0x7f) | (more ? std::uint64_t{byte()} << 7 : 0)) << low, low + (more ? 15 : 7));
  } else if (form == long_arm || form == long_thumb || form == full_arm || form == full_thumb) {
    const unsigned size = form >= full_arm ? 8 : 4;
    const std::uint64_t sent = little_endian(size);
    const std::uint64_t middle = address.thumb ? sent & 0xff00 : (sent & 0x7f00) << 1;
    replace((sent & 0x7f) << low | middle | sent >> 16 << 16, is_64_bit_ ? 8 * size : 64);
  } else {
    return false;
  }
  history_ = {address, history_[0], history_[1]};
  parsed = address;
  return true;
}

[[gnu::flatten]] std::uint64_t PacketReader::next_plain_address() {
  Address address;
  parse_address(byte() & 0xfU, address);
  return address.value;
}

void PacketReader::parse_context(Packet& packet) {
  const std::uint8_t info = byte();
  packet.has_context = true;
  packet.context.exception_level = info & 3;
  packet.context.is_64_bit = is_64_bit_ = (info & 0x10) != 0;
  if ((info & 0x40) != 0) packet.context.vmid = static_cast<std::uint32_t>(little_endian(config_->vmid_size));
  if ((info & 0x80) != 0)
    packet.context.context_id = static_cast<std::uint32_t>(little_endian(config_->context_id_size));
}

void PacketReader::parse_context_and_address(std::uint8_t header, Packet& packet) {
  switch (header) {
    case 0x80: packet.kind = Kind::context; return;  // It has not changed.
    case 0x81: packet.kind = Kind::context; break;
    case 0x82:
    case 0x83:
    case 0x85:
    case 0x86:
      packet.kind = Kind::address;
      parse_address((header & 7) + 8, packet.address);
      break;
    case 0x88: packet.kind = Kind::timestamp_marker; return;
    default: return;
  }
  parse_context(packet);
  if (packet.kind == Kind::address && !is_64_bit_) packet.address.value = history_[0].value &= 0xffffffff;
}

void PacketReader::parse_q(std::uint8_t header, Packet& packet) {
  constexpr unsigned count_only = 0xc;
  constexpr unsigned nothing = 0xf;
  const unsigned form = header & 0xf;
  if (form != count_only && form != nothing && (form >= full_arm || !parse_address(form, packet.address)))
    return;
  packet.kind = Kind::q;
  if (form != nothing) packet.count = continued();
}

void PacketReader::parse_extension(Packet& packet) {
  const std::uint8_t* header = at - 1;
  const std::uint8_t type = byte();
  if (type == 3) packet.kind = Kind::discard;
  if (type == 5) packet.kind = Kind::overflow;
  if (type != 0) return;
  at = std::find_if(at, header + sync_size, [](std::uint8_t value) { return value != 0; });
  if (at == header + sync_size) {
    // More zeros than an A-Sync has: the first is padding.
    at = header + 1;
    packet.kind = Kind::ignore;
  } else if (byte() == 0x80 && at == header + sync_size) {
    packet.kind = Kind::sync;
  }
}

void PacketReader::parse_trace_info(Packet& packet) {
  const std::uint32_t sections = continued();
  std::array<std::uint32_t, 5> values{};  // Modes, key, speculation, cycle threshold, window.
  for (unsigned i = 0; i < values.size(); ++i) values[i] = (sections >> i & 1) != 0 ? continued() : 0;
  packet.kind = Kind::trace_info;
  packet.count = values[2];
  packet.value = cycle_threshold_ = values[3];
  history_.fill({0});
  timestamp_ = 0;
  is_64_bit_ = true;
}

void PacketReader::parse_timestamp(std::uint8_t header, Packet& packet) {
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const std::uint8_t part = byte();
    const bool is_top = shift == 56;
    const std::uint64_t mask = is_top ? 0xff : 0x7f;
    timestamp_ = (timestamp_ & ~(mask << shift)) | (part & mask) << shift;
    if (is_top || part < 0x80) break;
  }
  packet.kind = Kind::timestamp;
  packet.value = timestamp_;
  // These cycles are also in the next cycle count, and so must not be added.
  if ((header & 1) != 0) continued();
}

void PacketReader::parse_exception(Packet& packet) {
  constexpr unsigned reset = 0;
  constexpr unsigned transaction_failure = 0x18;
  const std::uint8_t info = byte();
  packet.kind = Kind::exception;
  packet.flag = (info & 0x41) == 0x40;
  packet.value = info >> 1 & 0x1f;
  if (info >= 0x80) packet.value |= (byte() & 0x1fU) << 5;
  if (config_->is_ete && (packet.value == reset || packet.value == transaction_failure) &&
      *at == ignore_header) {
    // In place of an address, which is unknown.
    ++at;
    packet.count = 1;
    history_ = {Address{0}, history_[0], history_[1]};
  }
  if (config_->is_ete && packet.value == transaction_failure) packet.kind = Kind::transaction_fail;
}

void PacketReader::parse_cycle_count(std::uint8_t header, Packet& packet) {
  packet.kind = Kind::cycle_count;
  std::uint32_t commits = 0;
  if (header >= 0x10) {
    commits = (header >> 2 & 3) + 1;
    packet.value = cycle_threshold_ + (header & 3);
  } else if (header >= 0x0e) {
    if (config_->cycle_counts_commit) commits = continued();
    if (header == 0x0e) packet.value = cycle_threshold_ + continued();
  } else {
    const std::uint8_t payload = byte();
    const std::int64_t least = header == 0x0d ? std::int64_t{config_->speculation_depth} - 15 : 1;
    commits = static_cast<std::uint32_t>(std::max<std::int64_t>(0, least + (payload >> 4)));
    packet.value = cycle_threshold_ + (payload & 0xf);
  }
  if (config_->cycle_counts_commit) packet.count = commits;
}

void PacketReader::parse_resolution(std::uint8_t header, Packet& packet) {
  constexpr std::array first_atoms{atoms_of(""), atoms_of("E"), atoms_of("EE"), atoms_of("N")};
  if (header < 0x2d) return;
  packet.kind = header == 0x2d ? Kind::commit : Kind::cancel;
  packet.flag = header >= 0x2f;
  if (header < 0x30) {
    packet.count = continued();
  } else if (header < 0x38) {
    packet.atoms = first_atoms[header & 3];
    packet.count = header >> 2 & 1;
    if (packet.count == 0) packet.kind = Kind::mispredict;
  } else {
    packet.atoms = first_atoms[header & 1];
    packet.count = (header >> 1 & 3) + 2;
  }
}

void PacketReader::parse(Packet& packet) {
  const std::uint8_t header = byte();
  const auto only_in_ete = [&](Kind kind) { packet.kind = config_->is_ete ? kind : Kind::bad; };
  switch (header >> 4) {
    case 0x0: break;
    case 0x1: return parse_cycle_count(header, packet);
    case 0x2:
    case 0x3: return parse_resolution(header, packet);
    case 0x4:
    case 0x5:
    case 0x6: return;  // Conditional instructions.
    case 0x7:
      packet.kind = header == ignore_header ? Kind::ignore : Kind::event;
      packet.value = header & 0xf;
      return;
    case 0x8: return parse_context_and_address(header, packet);
    case 0x9:
      if (parse_address(header & 0xf, packet.address)) packet.kind = Kind::address;
      return;
    case 0xa: return parse_q(header, packet);
    case 0xb: {
      constexpr std::array<std::uint8_t, 16> forms{
          0, 1, 2, 3, short_arm, short_thumb, long_arm, long_thumb, full_arm, full_thumb, 3, 3, 3, 3, 3, 3};
      if (parse_address(forms[header & 0xf], packet.address)) only_in_ete(Kind::source_address);
      return;
    }
    default:
      packet.kind = Kind::atoms;
      packet.atoms = atom_table[header];
      return;
  }
  switch (header) {
    case 0x00: return parse_extension(packet);
    case 0x01: return parse_trace_info(packet);
    case 0x02:
    case 0x03: return parse_timestamp(header, packet);
    case 0x04: packet.kind = Kind::trace_on; return;
    case 0x05: packet.kind = config_->m_profile ? Kind::function_return : Kind::bad; return;
    case 0x06: return parse_exception(packet);
    case 0x07: packet.kind = Kind::exception_return; return;
    case 0x08: return;
    case 0x09:
      packet.count = byte();
      packet.value = little_endian(8);
      return only_in_ete(Kind::instrumentation);
    case 0x0a: return only_in_ete(Kind::transaction_start);
    case 0x0b: return only_in_ete(Kind::transaction_commit);
    default: return parse_cycle_count(header, packet);
  }
}

Packet PacketReader::next() {
  Packet packet;
  const std::uint8_t* start = at;
  parse(packet);
  if (at > end) packet.kind = Kind::incomplete;
  if (packet.kind == Kind::bad || packet.kind == Kind::incomplete) at = start;
  return packet;
}

Packet PacketReader::next_element() {
  const std::uint8_t* start = at;
  Packet element = next();
  const bool is_exception = element.kind == Kind::exception || element.kind == Kind::transaction_fail;
  if (is_exception ? element.count != 0 : element.kind != Kind::q || element.address.value != no_address)
    return element;
  for (;;) {
    const Packet part = next();
    if (part.kind != Kind::address && part.kind != Kind::context) {
      at = start;
      return {.kind = part.kind == Kind::incomplete ? Kind::incomplete : Kind::bad};
    }
    if (part.has_context) {
      element.has_context = true;
      element.context = part.context;
    }
    element.address = part.address;
    if (part.kind == Kind::address) return element;
  }
}

}  // namespace tracedec::etm4
