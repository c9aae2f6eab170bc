#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

#include "generator/bytes.h"

namespace tracedec::generator {

/// How much of an A64 address a packet carries. The rest is that of the latest address.
enum class AddressForm : std::uint8_t {
  low9,
  low17,
  low32,
  full,
  shortest,  ///< The least that the last three addresses allow, which may be an exact match.
};

enum class EtmException : std::uint8_t {
  call = 2,
  trap = 3,
  instruction_fault = 11,
  data_fault = 12,
  irq = 14,
  fiq = 15,
};

struct EtmContext {
  std::optional<std::uint32_t> id{};
  std::optional<std::uint8_t> vmid{};
  std::uint8_t exception_level = 0;
  bool aarch64 = true;
  bool secure = false;

  bool operator==(const EtmContext&) const = default;
};

/// Writes ETMv4 instruction trace packets exactly as told, whether or not they make sense together:
///
///     EtmPackets().async().trace_info().trace_on().address_with_context(0x1000).atoms("EEN").take()
class EtmPackets {
 public:
  EtmPackets& async();
  /// A threshold switches cycle counts on. Empties the address history.
  EtmPackets& trace_info(std::uint32_t cycle_threshold = 0, std::uint32_t speculation_depth = 0);
  EtmPackets& trace_on();
  EtmPackets& overflow();
  EtmPackets& discard();

  /// Takes an `E` or an `N` for each atom, oldest first. Each packet holds as many as any format can.
  EtmPackets& atoms(std::string_view outcomes);

  EtmPackets& address(std::uint64_t ip, AddressForm form = AddressForm::shortest);
  /// Repeats one of the last three addresses; 0 is the latest.
  EtmPackets& exact_match(std::size_t index);
  /// Has only the two long forms.
  EtmPackets& address_with_context(std::uint64_t ip, const EtmContext& context = {},
                                   AddressForm form = AddressForm::shortest);
  EtmPackets& context(const EtmContext& context = {});
  EtmPackets& same_context();

  /// The preferred return address must follow. With `at_target`, it is also the target of the last branch.
  EtmPackets& exception(EtmException type, bool at_target = false);
  EtmPackets& exception_return();

  /// Leaves out the high bits that have not changed, except in the first after a Trace Info.
  EtmPackets& timestamp(std::uint64_t ticks, std::optional<std::uint32_t> cycles = {});

  /// These take the cycles above the threshold. `commits` is for units whose TRCIDR0.COMMOPT is 0.
  /// The first picks the shortest format for a unit where it is 1.
  EtmPackets& cycle_count(std::uint32_t excess);
  /// With no `excess`, the count is unknown.
  EtmPackets& cycle_count_1(std::optional<std::uint32_t> excess, std::optional<std::uint32_t> commits = {});
  EtmPackets& cycle_count_2(std::uint32_t excess, std::uint32_t commits = 1);
  EtmPackets& cycle_count_3(std::uint32_t excess, std::uint32_t commits = 1);

  EtmPackets& commit(std::uint32_t count);
  EtmPackets& cancel(std::uint32_t count, bool mispredict = false);
  /// The one-byte formats, which also mispredict: 1 element after "", "E", "EE" or "N", or 2 to 5 after
  /// "" or "E".
  EtmPackets& short_cancel(std::uint32_t count, std::string_view atoms_before = "");
  /// After "", "E", "EE" or "N".
  EtmPackets& mispredict(std::string_view atoms_before = "");

  EtmPackets& raw(std::initializer_list<std::uint8_t> bytes);

  const Bytes& bytes() const { return bytes_; }
  /// Hands over the bytes so far. Later packets are still compressed against earlier ones.
  Bytes take() { return std::exchange(bytes_, {}); }

 private:
  EtmPackets& byte(std::uint64_t value);
  EtmPackets& field(std::uint32_t value);
  EtmPackets& long_address(std::uint64_t ip, AddressForm form);
  EtmPackets& context_payload(const EtmContext& context);
  EtmPackets& remember(std::uint64_t ip);
  AddressForm shortest_form(std::uint64_t ip) const;

  Bytes bytes_;
  std::array<std::uint64_t, 3> history_{};
  std::optional<std::uint64_t> last_timestamp_;
};

}  // namespace tracedec::generator
