#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "generator/bytes.h"

namespace tracedec::generator {

/// How much of an address a packet carries. The values are those of the IPBytes field.
enum class IpForm : std::uint8_t {
  suppressed = 0,
  low16 = 1,
  low32 = 2,
  extended48 = 3,
  low48 = 4,
  full = 6,
  shortest,  ///< The least that the last address allows.
};

/// Writes Intel PT packets exactly as told, whether or not they make sense together:
///
///     PtPackets().psb().psbend().mode_exec(64).tip_pge(0x1000).tnt("ttn").tip_pgd().take()
class PtPackets {
 public:
  static constexpr int short_tnt_capacity = 6;
  static constexpr int long_tnt_capacity = 47;

  PtPackets& pad(std::size_t count = 1);
  PtPackets& psb();
  PtPackets& psbend();
  PtPackets& ovf();
  PtPackets& trace_stop();

  /// Takes a `t` or an `n` for each branch, oldest first, and writes a long packet if they need one.
  PtPackets& tnt(std::string_view outcomes);
  /// The oldest of the `count` branches is the highest bit.
  PtPackets& short_tnt(std::uint64_t bits, int count);
  PtPackets& long_tnt(std::uint64_t bits, int count);

  PtPackets& tip(std::uint64_t ip, IpForm form = IpForm::shortest);
  PtPackets& tip_pge(std::uint64_t ip, IpForm form = IpForm::shortest);
  PtPackets& tip_pgd(std::uint64_t ip, IpForm form = IpForm::shortest);
  PtPackets& tip_pgd() { return tip_pgd(0, IpForm::suppressed); }
  PtPackets& fup(std::uint64_t ip, IpForm form = IpForm::shortest);

  PtPackets& mode_exec(int bits);
  PtPackets& mode_tsx(bool in_transaction, bool aborted = false);
  PtPackets& pip(std::uint64_t cr3, bool in_guest = false);
  PtPackets& vmcs(std::uint64_t address);

  PtPackets& tsc(std::uint64_t ticks);
  PtPackets& tma(std::uint64_t crystal_ticks, std::uint64_t fast_counter);
  PtPackets& mtc(std::uint64_t payload);
  PtPackets& cyc(std::uint64_t cycles);
  PtPackets& cbr(std::uint8_t ratio);

  /// `size` is 4 or 8.
  PtPackets& ptw(std::uint64_t payload, std::size_t size, bool fup_follows = false);
  PtPackets& exstop(bool fup_follows = false);
  PtPackets& mwait(std::uint32_t hints, std::uint32_t extensions);
  PtPackets& pwre(std::uint8_t state, std::uint8_t sub_state);
  PtPackets& pwrx(std::uint8_t last_state, std::uint8_t deepest_state, std::uint8_t wake_reason);
  PtPackets& mnt(std::uint64_t payload);

  PtPackets& raw(std::initializer_list<std::uint8_t> bytes);

  const Bytes& bytes() const { return bytes_; }
  /// Hands over the bytes so far. Later addresses are still compressed against earlier ones.
  Bytes take() { return std::exchange(bytes_, {}); }

 private:
  PtPackets& payload(std::uint64_t value, std::size_t size);
  PtPackets& ip_packet(std::uint8_t opcode, std::uint64_t ip, IpForm form);
  IpForm shortest_form(std::uint64_t ip) const;

  Bytes bytes_;
  std::uint64_t last_ip_ = 0;
  bool last_ip_known_ = true;
};

}  // namespace tracedec::generator
