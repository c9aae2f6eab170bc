#include "decoders/intel_pt/packet.h"

#include <algorithm>
#include <bit>

namespace tracedec::pt {
namespace {

constexpr std::uint8_t extended_opcode = 0x02;
constexpr std::uint8_t ovf_opcode = 0xf3;

/// A packet of `header` bytes and then `payload` bytes.
Packet plain(Kind kind, const std::uint8_t* at, unsigned header, unsigned payload) {
  const std::uint64_t mask = payload >= 8 ? ~std::uint64_t{0} : (std::uint64_t{1} << 8 * payload) - 1;
  return {.kind = kind,
          .size = static_cast<std::uint8_t>(header + payload),
          .payload = load_word(at + header) & mask};
}

constexpr std::size_t stretch = 128;

/// Whether any four aligned bytes of a stretch are like a PSB's. The compiler makes vector code of it.
bool may_have_psb(const std::uint8_t* at) {
  std::uint32_t found = 0;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < stretch; i += sizeof found) {
    std::uint32_t word = 0;
    std::memcpy(&word, at + i, sizeof word);
    found |= (word & 0x7f7f'7f7f) == 0x0202'0202 ? ~0U : 0U;
  }
  return found != 0;
}

Packet with_fup(Packet packet, bool announced) {
  packet.announces_fup = announced;
  return packet;
}

Packet with_extra(Packet packet, std::uint32_t extra) {
  packet.extra = extra;
  return packet;
}

Packet parse_ip(Kind kind, const std::uint8_t* at, std::uint64_t last_ip) {
  const std::uint8_t size = ip_packet_sizes[at[0] >> 5];
  if (size == 0) return {};
  return {.kind = kind, .size = size, .payload = size == 1 ? no_address : expand_ip(at, last_ip)};
}

Packet parse_mode(const std::uint8_t* at) {
  const unsigned leaf = at[1] >> 5;
  const Kind kind = leaf == 0 ? Kind::mode_exec : (leaf == 1 ? Kind::mode_tsx : Kind::bad);
  return {.kind = kind, .size = 2, .payload = at[1] & 0x1fU};
}

Packet parse_tma(const std::uint8_t* at, const Errata& errata) {
  const std::uint32_t fast_counter = at[5] | at[6] << 8;
  if (fast_counter > 0x1ff || at[4] != 0) {
    // The erratum leaves one more byte behind the spoilt packet.
    return errata.skz84 ? Packet{.kind = Kind::damaged, .size = 8} : Packet{.size = 7};
  }
  return {.kind = Kind::tma, .size = 7, .payload = load_word(at + 2) & 0xffff, .extra = fast_counter};
}

Packet parse_ptw(const std::uint8_t* at) {
  const unsigned width = at[1] >> 5 & 3;
  if (width > 1) return {.size = 2};
  const unsigned size = width == 0 ? 4 : 8;
  return with_extra(with_fup(plain(Kind::ptw, at, 2, size), (at[1] & 0x80) != 0), size);
}

}  // namespace

std::optional<Isa> isa_of(const Packet& mode_exec) {
  switch (mode_exec.payload & 3) {
    case 0: return Isa::x86_16;
    case 1: return Isa::x86_64;
    case 2: return Isa::x86_32;
    default: return std::nullopt;
  }
}

std::size_t find_psb(Bytes bytes) {
  // Any PSB covers a whole word of each eight, in one of two phases.
  const std::uint64_t even = load_word(psb_bytes.data());
  const std::uint64_t odd = std::rotr(even, 8);
  for (std::size_t probe = 0; probe + 8 <= bytes.size(); probe += 8) {
    while (probe + stretch + 8 <= bytes.size() && !may_have_psb(&bytes[probe])) probe += stretch;
    const std::uint64_t word = load_word(&bytes[probe]);
    if (word != even && word != odd) continue;
    // The packet before may end in the same pattern, so a PSB is the last 16 bytes of it.
    std::size_t end = probe + (word == even ? 8 : 7);
    while (end + 2 <= bytes.size() && bytes[end] == psb_bytes[0] && bytes[end + 1] == psb_bytes[1]) end += 2;
    if (end >= psb_size && std::ranges::equal(bytes.subspan(end - psb_size, psb_size), psb_bytes)) {
      return end - psb_size;
    }
  }
  return bytes.size();
}

Packet PacketReader::parse_cyc() const {
  Packet packet{.kind = Kind::cyc, .payload = std::uint64_t{at[0]} >> 3};
  unsigned shift = 5;
  for (bool more = (at[0] & 4) != 0; more; shift += 7) {
    if (shift >= 64) return {.size = packet.size};
    const std::uint64_t byte = at[packet.size++];
    packet.payload |= byte >> 1 << shift;
    more = (byte & 1) != 0;
  }
  // An overflow can replace the second byte of a CYC.
  if (errata_->skd007 && packet.size == 2 && end - at > 2 && at[1] == extended_opcode &&
      at[2] == ovf_opcode) {
    return {.kind = Kind::damaged};
  }
  return packet;
}

Packet PacketReader::parse_extended() const {
  const bool high_bit = (at[1] & 0x80) != 0;
  if ((at[1] & 0x1f) == 0x12) return parse_ptw(at);
  switch (at[1]) {
    case 0x82:
      return {.kind = std::equal(psb_bytes.begin(), psb_bytes.end(), at) ? Kind::psb : Kind::bad,
              .size = psb_size};
    case 0x23: return plain(Kind::psbend, at, 2, 0);
    case ovf_opcode: return plain(Kind::ovf, at, 2, 0);
    case 0x83: return plain(Kind::stop, at, 2, 0);
    case 0xa3: return plain((load_word(at + 2) << 16) != 0 ? Kind::tnt : Kind::bad, at, 2, 6);
    case 0x43: return plain(Kind::pip, at, 2, 6);
    case 0xc8: return plain(Kind::vmcs, at, 2, 5);
    case 0x03: return plain(Kind::cbr, at, 2, 2);
    case 0x73: return parse_tma(at, *errata_);
    case 0xc3: return plain(at[2] == 0x88 ? Kind::mnt : Kind::bad, at, 3, 8);
    case 0x62:
    case 0xe2: return with_fup(plain(Kind::exstop, at, 2, 0), high_bit);
    case 0xc2: return plain(Kind::mwait, at, 2, 8);
    case 0x22: return plain(Kind::pwre, at, 2, 2);
    case 0xa2: return plain(Kind::pwrx, at, 2, 5);
    case 0x63: return plain(Kind::bbp, at, 2, 1);
    case 0x33:
    case 0xb3: return with_fup(plain(Kind::bep, at, 2, 0), high_bit);
    case 0x13: return with_fup(plain(Kind::cfe, at, 2, 2), (at[2] & 0x80) != 0);
    case 0x53: return with_extra(plain(Kind::evd, at, 3, 8), at[2] & 0x3f);
    default: return {.size = 2};
  }
}

Packet PacketReader::parse() const {
  const std::uint8_t first = at[0];
  if (first == 0) return {.kind = Kind::pad};
  if (first == extended_opcode) return parse_extended();
  if (in_block() && (first & 7) == 4)
    return with_extra(plain(Kind::bip, at, 1, block_item_size_), first >> 3);
  if ((first & 1) == 0) return {.kind = Kind::tnt, .payload = std::uint64_t{first} >> 1};
  if ((first & 3) == 3) return parse_cyc();
  switch (first & 0x1f) {
    case 0x0d: return parse_ip(Kind::tip, at, last_ip);
    case 0x11: return parse_ip(Kind::tip_pge, at, last_ip);
    case 0x01: return parse_ip(Kind::tip_pgd, at, last_ip);
    case 0x1d: return parse_ip(Kind::fup, at, last_ip);
    default: break;
  }
  switch (first) {
    case 0x19: return plain(Kind::tsc, at, 1, 7);
    case 0x59: return plain(Kind::mtc, at, 1, 1);
    case 0x99: return parse_mode(at);
    case 0xd9: return with_fup(plain(Kind::trig, at, 1, (at[1] & 0x40) != 0 ? 4 : 2), (at[1] & 0x80) != 0);
    default: return {};
  }
}

void PacketReader::update_state(const Packet& packet) {
  constexpr std::uint64_t six_bits = 1 << 6;
  switch (packet.kind) {
    case Kind::tnt: after_full_tnt = packet.payload >= six_bits; break;
    case Kind::tip:
    case Kind::tip_pge:
    case Kind::tip_pgd:
    case Kind::fup:
      if (packet.size > 1) last_ip = packet.payload;
      if (packet.kind != Kind::tip) after_full_tnt = false;
      break;
    case Kind::ptw: after_full_tnt = false; break;  // Deferred TIPs are sent before it.
    case Kind::psb:
    case Kind::ovf:
      last_ip = 0;
      after_full_tnt = false;
      block_item_size_ = 0;
      break;
    case Kind::bbp: block_item_size_ = (packet.payload & 0x80) != 0 ? 4 : 8; break;
    case Kind::bep: block_item_size_ = 0; break;
    default: break;
  }
}

Packet PacketReader::next() {
  if (at == end) return {.kind = Kind::incomplete};
  const Packet packet = parse();
  if (packet.size > end - at) return {.kind = Kind::incomplete};
  if (packet.kind == Kind::bad) return packet;
  at += packet.size;
  update_state(packet);
  return packet;
}

}  // namespace tracedec::pt
