#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "core/files.h"
#include "decoders/coresight/etm4/config.h"
#include "tracedec/flow.h"

namespace tracedec::etm4 {

/// The instruction trace packets of Arm IHI 0064 (ETMv4) and of the Arm ARM's chapters on ETE.
enum class Kind : std::uint8_t {
  atoms,
  address,
  context,
  source_address,
  q,
  exception,
  exception_return,
  function_return,
  sync,
  trace_info,
  trace_on,
  overflow,
  discard,
  commit,
  cancel,
  mispredict,
  timestamp,
  timestamp_marker,
  cycle_count,
  event,
  ignore,
  instrumentation,
  transaction_start,
  transaction_commit,
  transaction_fail,
  bad,         ///< No packet starts here.
  incomplete,  ///< The bytes end within the packet.
};

/// Outcomes of branches, the oldest in the lowest bit; 1 is E, taken.
struct Atoms {
  std::uint32_t bits = 0;
  std::uint8_t count = 0;
};

struct Address {
  std::uint64_t value = no_address;
  bool thumb = false;
};

struct PeContext {
  std::uint8_t exception_level = 0;
  bool is_64_bit = true;
  std::optional<std::uint32_t> vmid{};  ///< Only where the packet has them.
  std::optional<std::uint32_t> context_id{};
};

struct Packet {
  Kind kind = Kind::bad;
  bool has_context = false;  ///< An address packet may have one too.
  bool flag = false;  ///< Exception: its address is also the last branch's target. Cancel: and mispredict.
  Atoms atoms{};
  /// How many elements are committed or cancelled, or uncommitted at a Trace Info; instructions in a Q; the
  /// exception level of instrumentation; 1 for an exception that no address packet follows.
  std::uint32_t count = 0;
  /// A timestamp, cycles or a Trace Info's threshold for them, an exception's type, events, or what software
  /// wrote.
  std::uint64_t value = 0;
  Address address{};
  PeContext context{};
};

inline constexpr std::size_t sync_size = 12;
inline constexpr std::uint8_t ignore_header = 0x70;

/// How many readable bytes must follow those given to a `PacketReader`: it checks a packet's end afterwards.
inline constexpr std::size_t read_slack = 64;

/// Where the first A-Sync starts, or `bytes.size()`.
std::size_t find_sync(Bytes bytes);

inline constexpr std::uint8_t first_atom_header = 0xc0;

/// By the packet's one byte.
extern const std::array<Atoms, 256> atom_table;

/// Parses packets one after the other.
class PacketReader {
 public:
  PacketReader(Bytes bytes, const Config& config)
      : at(bytes.data()), end(bytes.data() + bytes.size()), config_(&config) {}

  /// Moves past the packet, unless it is `bad` or `incomplete`.
  Packet next();

  /// As `next`, but an exception or Q comes together with the address packet that belongs to it.
  Packet next_element();

  /// Whether a whole address packet for A64 code, with no context, is at `packet`.
  bool is_plain_address(const std::uint8_t* packet) const {
    constexpr unsigned a64_forms = 0b10'0100'0010'0111;
    const unsigned form = *packet - 0x90U;
    return form < 16 && (a64_forms >> form & 1) != 0 && end - packet > 8 &&
           (form > 2 || !history_[form].thumb);
  }
  /// Moves past such a packet.
  std::uint64_t next_plain_address();

  const std::uint8_t* at;
  const std::uint8_t* end;

 private:
  std::uint8_t byte() { return *at++; }
  std::uint64_t little_endian(unsigned size);
  std::uint32_t continued();

  void parse(Packet& packet);
  void parse_extension(Packet& packet);
  void parse_trace_info(Packet& packet);
  void parse_timestamp(std::uint8_t header, Packet& packet);
  void parse_exception(Packet& packet);
  void parse_cycle_count(std::uint8_t header, Packet& packet);
  void parse_resolution(std::uint8_t header, Packet& packet);
  void parse_context(Packet& packet);
  void parse_context_and_address(std::uint8_t header, Packet& packet);
  void parse_q(std::uint8_t header, Packet& packet);
  bool parse_address(unsigned form, Address& parsed);

  const Config* config_;
  std::array<Address, 3> history_{Address{0}, Address{0}, Address{0}};
  bool is_64_bit_ = true;
  std::uint64_t timestamp_ = 0;
  std::uint32_t cycle_threshold_ = 0;
};

}  // namespace tracedec::etm4
