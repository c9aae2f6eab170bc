#include "generator/pt_packets.h"

#include <stdexcept>

namespace tracedec::generator {

namespace {

constexpr std::uint8_t extended = 0x02;
constexpr std::uint8_t mode = 0x99;
constexpr std::uint8_t fup_bit = 0x80;

std::uint64_t sign_extend48(std::uint64_t ip) { return static_cast<std::int64_t>(ip << 16) >> 16; }

std::size_t payload_size(IpForm form) {
  switch (form) {
    case IpForm::suppressed: return 0;
    case IpForm::low16: return 2;
    case IpForm::low32: return 4;
    case IpForm::full: return 8;
    default: return 6;
  }
}

std::uint64_t with_stop_bit(std::uint64_t bits, int count, int capacity) {
  if (count > capacity) throw std::runtime_error("too many branches for a TNT packet");
  return std::uint64_t{1} << count | bits;
}

}  // namespace

PtPackets& PtPackets::pad(std::size_t count) {
  bytes_.resize(bytes_.size() + count);
  return *this;
}

PtPackets& PtPackets::psb() {
  for (int i = 0; i < 8; ++i) raw({extended, 0x82});
  last_ip_ = 0;
  last_ip_known_ = true;
  return *this;
}

PtPackets& PtPackets::psbend() { return raw({extended, 0x23}); }

PtPackets& PtPackets::ovf() {
  last_ip_known_ = false;
  return raw({extended, 0xf3});
}

PtPackets& PtPackets::trace_stop() { return raw({extended, 0x83}); }

PtPackets& PtPackets::tnt(std::string_view outcomes) {
  if (outcomes.find_first_not_of("tn") != std::string_view::npos) {
    throw std::runtime_error("the outcome of a branch is t or n");
  }
  std::uint64_t bits = 0;
  for (const char outcome : outcomes) bits = bits << 1 | (outcome == 't' ? 1 : 0);
  const auto count = static_cast<int>(outcomes.size());
  return count <= short_tnt_capacity ? short_tnt(bits, count) : long_tnt(bits, count);
}

PtPackets& PtPackets::short_tnt(std::uint64_t bits, int count) {
  return payload(with_stop_bit(bits, count, short_tnt_capacity) << 1, 1);
}

PtPackets& PtPackets::long_tnt(std::uint64_t bits, int count) {
  return raw({extended, 0xa3}).payload(with_stop_bit(bits, count, long_tnt_capacity), 6);
}

PtPackets& PtPackets::tip(std::uint64_t ip, IpForm form) { return ip_packet(0x0d, ip, form); }
PtPackets& PtPackets::tip_pge(std::uint64_t ip, IpForm form) { return ip_packet(0x11, ip, form); }
PtPackets& PtPackets::tip_pgd(std::uint64_t ip, IpForm form) { return ip_packet(0x01, ip, form); }
PtPackets& PtPackets::fup(std::uint64_t ip, IpForm form) { return ip_packet(0x1d, ip, form); }

PtPackets& PtPackets::mode_exec(int bits) {
  return raw({mode}).payload((bits == 64 ? 1 : 0) | (bits == 32 ? 2 : 0), 1);
}

PtPackets& PtPackets::mode_tsx(bool in_transaction, bool aborted) {
  return raw({mode}).payload(0x20 | (in_transaction ? 1 : 0) | (aborted ? 2 : 0), 1);
}

PtPackets& PtPackets::pip(std::uint64_t cr3, bool in_guest) {
  return raw({extended, 0x43}).payload(cr3 >> 5 << 1 | (in_guest ? 1 : 0), 6);
}

PtPackets& PtPackets::vmcs(std::uint64_t address) { return raw({extended, 0xc8}).payload(address >> 12, 5); }

PtPackets& PtPackets::tsc(std::uint64_t ticks) { return raw({0x19}).payload(ticks, 7); }

PtPackets& PtPackets::tma(std::uint64_t crystal_ticks, std::uint64_t fast_counter) {
  return raw({extended, 0x73}).payload(crystal_ticks, 2).pad().payload(fast_counter & 0x1ff, 2);
}

PtPackets& PtPackets::mtc(std::uint64_t payload) { return raw({0x59}).payload(payload, 1); }

PtPackets& PtPackets::cyc(std::uint64_t cycles) {
  std::uint64_t rest = cycles >> 5;
  payload(cycles << 3 | (rest != 0 ? 4 : 0) | 3, 1);
  for (; rest != 0; rest >>= 7) payload(rest << 1 | (rest >> 7 != 0 ? 1 : 0), 1);
  return *this;
}

PtPackets& PtPackets::cbr(std::uint8_t ratio) { return raw({extended, 0x03, ratio, 0}); }

PtPackets& PtPackets::ptw(std::uint64_t payload, std::size_t size, bool fup_follows) {
  const unsigned opcode = 0x12 | (size == 8 ? 0x20 : 0) | (fup_follows ? fup_bit : 0);
  return raw({extended}).payload(opcode, 1).payload(payload, size);
}

PtPackets& PtPackets::exstop(bool fup_follows) {
  return raw({extended}).payload(0x62 | (fup_follows ? fup_bit : 0), 1);
}

PtPackets& PtPackets::mwait(std::uint32_t hints, std::uint32_t extensions) {
  return raw({extended, 0xc2}).payload(hints, 4).payload(extensions, 4);
}

PtPackets& PtPackets::pwre(std::uint8_t state, std::uint8_t sub_state) {
  return raw({extended, 0x22, 0}).payload(state << 4 | sub_state, 1);
}

PtPackets& PtPackets::pwrx(std::uint8_t last_state, std::uint8_t deepest_state, std::uint8_t wake_reason) {
  return raw({extended, 0xa2}).payload(wake_reason << 8 | last_state << 4 | deepest_state, 5);
}

PtPackets& PtPackets::mnt(std::uint64_t payload) { return raw({extended, 0xc3, 0x88}).payload(payload, 8); }

PtPackets& PtPackets::raw(std::initializer_list<std::uint8_t> bytes) {
  for (const std::uint8_t byte : bytes) bytes_.push_back(byte);
  return *this;
}

PtPackets& PtPackets::payload(std::uint64_t value, std::size_t size) {
  put(bytes_, value, size);
  return *this;
}

PtPackets& PtPackets::ip_packet(std::uint8_t opcode, std::uint64_t ip, IpForm form) {
  if (form == IpForm::shortest) form = shortest_form(ip);
  if (form != IpForm::suppressed) {
    last_ip_ = ip;
    last_ip_known_ = true;
  }
  return payload(static_cast<unsigned>(form) << 5 | opcode, 1).payload(ip, payload_size(form));
}

IpForm PtPackets::shortest_form(std::uint64_t ip) const {
  const std::uint64_t changed = last_ip_known_ ? ip ^ last_ip_ : ~std::uint64_t{0};
  if (changed >> 16 == 0) return IpForm::low16;
  if (changed >> 32 == 0) return IpForm::low32;
  return sign_extend48(ip) == ip ? IpForm::extended48 : IpForm::full;
}

}  // namespace tracedec::generator
