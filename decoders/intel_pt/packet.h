#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>

#include "core/files.h"
#include "decoders/intel_pt/config.h"
#include "tracedec/flow.h"

namespace tracedec::pt {

/// The packets of the Intel SDM, volume 3, chapter "Intel Processor Trace".
enum class Kind : std::uint8_t {
  pad,
  psb,
  psbend,
  tnt,
  tip,
  tip_pge,
  tip_pgd,
  fup,
  mode_exec,
  mode_tsx,
  pip,
  vmcs,
  ovf,
  stop,
  tsc,
  tma,
  mtc,
  cyc,
  cbr,
  mnt,
  ptw,
  exstop,
  mwait,
  pwre,
  pwrx,
  bbp,
  bip,
  bep,
  cfe,
  evd,
  trig,
  damaged,     ///< Spoilt by an erratum, but of known length.
  bad,         ///< No packet starts here.
  incomplete,  ///< The bytes end within the packet.
};

inline bool is_packet(Kind kind) { return kind != Kind::bad && kind != Kind::incomplete; }

struct Packet {
  Kind kind = Kind::bad;
  std::uint8_t size = 1;
  bool announces_fup = false;  ///< The next FUP gives this packet's address.
  /// An address, expanded (`no_address` if suppressed); TNT bits below a stop bit; else the payload as sent.
  std::uint64_t payload = 0;
  std::uint32_t extra = 0;  ///< TMA: the fast counter. PTW: the payload's size. EVD: the type. BIP: the id.
};

inline constexpr std::size_t psb_size = 16;
inline constexpr std::array<std::uint8_t, psb_size> psb_bytes{0x02, 0x82, 0x02, 0x82, 0x02, 0x82, 0x02, 0x82,
                                                              0x02, 0x82, 0x02, 0x82, 0x02, 0x82, 0x02, 0x82};

/// How many readable bytes must follow those given to a `PacketReader`: it loads whole words.
inline constexpr std::size_t read_slack = 16;

inline std::uint64_t load_word(const std::uint8_t* at) {
  std::uint64_t word = 0;
  std::memcpy(&word, at, sizeof word);
  return word;
}

/// Of the four packets that carry an address, by the top three bits of the first byte. 0: reserved.
inline constexpr std::array<std::uint8_t, 8> ip_packet_sizes{1, 3, 5, 7, 7, 0, 9, 0};

/// The address in a packet that has one, given the address before it.
inline std::uint64_t expand_ip(const std::uint8_t* packet, std::uint64_t last_ip) {
  static constexpr std::array<std::uint64_t, 8> sent_bits{
      0, 0xffff, 0xffff'ffff, 0xffff'ffff'ffff, 0xffff'ffff'ffff, 0, ~std::uint64_t{0}, 0};
  constexpr unsigned sign_extended = 3;
  const unsigned compression = packet[0] >> 5;
  const std::uint64_t word = load_word(packet + 1);
  const auto extension = static_cast<std::uint64_t>(static_cast<std::int64_t>(word << 16) >> 16);
  const std::uint64_t upper = compression == sign_extended ? extension : last_ip;
  return (word & sent_bits[compression]) | (upper & ~sent_bits[compression]);
}

/// None for the one reserved combination.
std::optional<Isa> isa_of(const Packet& mode_exec);

inline bool is_in_guest(const Packet& pip) { return (pip.payload & 1) != 0; }

/// Where the first PSB starts, or `bytes.size()`.
std::size_t find_psb(Bytes bytes);

/// Parses packets one after the other. Cheap to copy, for looking ahead.
class PacketReader {
 public:
  PacketReader(Bytes bytes, const Errata& errata)
      : at(bytes.data()), end(bytes.data() + bytes.size()), errata_(&errata) {}

  /// Moves past the packet, unless it is `bad` or `incomplete`.
  Packet next();

  /// Between BBP and BEP, some first bytes that are otherwise TNT start a BIP.
  bool in_block() const { return block_item_size_ != 0; }

  // Open, so that an inner loop can take over for the common packets.
  const std::uint8_t* at;
  const std::uint8_t* end;
  std::uint64_t last_ip = 0;
  /// A TIP here may have been deferred while the last TNT filled up, and be older than some of its bits.
  bool after_full_tnt = false;

 private:
  Packet parse() const;
  Packet parse_cyc() const;
  Packet parse_extended() const;
  void update_state(const Packet& packet);

  const Errata* errata_;
  std::uint8_t block_item_size_ = 0;
};

}  // namespace tracedec::pt
