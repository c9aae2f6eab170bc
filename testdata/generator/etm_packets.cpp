#include "generator/etm_packets.h"

#include <algorithm>
#include <stdexcept>

namespace tracedec::generator {

namespace {

constexpr std::uint8_t more_follows = 0x80;

struct AtomPacket {
  std::size_t header = 0;
  std::size_t atoms = 0;
};

AtomPacket longest_atom_packet(std::string_view outcomes) {
  // Format 6: 3 to 23 E atoms, and one more of either kind.
  const std::size_t run = std::min({outcomes.find('N'), outcomes.size() - 1, std::size_t{23}});
  if (run >= 3) return {(outcomes[run] == 'E' ? 0xc0 : 0xe0) + run - 3, run + 1};

  // Formats 5 and 4.
  constexpr std::array<std::string_view, 8> patterns{"NEEEE", "NNNNN", "NENEN", "ENENE",
                                                     "NEEE",  "NNNN",  "NENE",  "ENEN"};
  constexpr std::array<std::uint8_t, 8> pattern_headers{0xf5, 0xd5, 0xd6, 0xd7, 0xdc, 0xdd, 0xde, 0xdf};
  for (std::size_t i = 0; i < patterns.size(); ++i) {
    if (outcomes.starts_with(patterns[i])) return {pattern_headers[i], patterns[i].size()};
  }

  // Formats 1 to 3: a bit for each atom.
  constexpr std::array<std::uint8_t, 3> headers{0xf6, 0xd8, 0xf8};
  const std::size_t count = std::min(outcomes.size(), headers.size());
  AtomPacket packet{headers[count - 1], count};
  for (std::size_t i = 0; i < count; ++i) packet.header |= outcomes[i] == 'E' ? 1U << i : 0;
  return packet;
}

void require(bool fits) {
  if (!fits) throw std::runtime_error("that does not fit in the ETMv4 packet");
}

std::size_t atom_code(std::string_view atoms) {
  constexpr std::array<std::string_view, 4> choices{"", "E", "EE", "N"};
  const std::size_t code = std::ranges::find(choices, atoms) - choices.begin();
  require(code < choices.size());
  return code;
}

}  // namespace

EtmPackets& EtmPackets::async() {
  bytes_.resize(bytes_.size() + 11);
  return byte(0x80);
}

EtmPackets& EtmPackets::trace_info(std::uint32_t cycle_threshold, std::uint32_t speculation_depth) {
  history_ = {};
  last_timestamp_.reset();
  byte(0x01).byte(1 | (speculation_depth != 0 ? 4 : 0) | (cycle_threshold != 0 ? 8 : 0));
  field(cycle_threshold != 0 ? 1 : 0);
  if (speculation_depth != 0) field(speculation_depth);
  if (cycle_threshold != 0) field(cycle_threshold);
  return *this;
}

EtmPackets& EtmPackets::trace_on() { return byte(0x04); }
EtmPackets& EtmPackets::overflow() { return raw({0x00, 0x05}); }
EtmPackets& EtmPackets::discard() { return raw({0x00, 0x03}); }

EtmPackets& EtmPackets::atoms(std::string_view outcomes) {
  require(outcomes.find_first_not_of("EN") == std::string_view::npos);
  while (!outcomes.empty()) {
    const AtomPacket packet = longest_atom_packet(outcomes);
    byte(packet.header);
    outcomes.remove_prefix(packet.atoms);
  }
  return *this;
}

EtmPackets& EtmPackets::address(std::uint64_t ip, AddressForm form) {
  if (form == AddressForm::shortest) {
    const std::size_t index = std::ranges::find(history_, ip) - history_.begin();
    if (index < history_.size()) return exact_match(index);
    form = shortest_form(ip);
  }
  if (form == AddressForm::low9) return byte(0x95).byte(ip >> 2 & 0x7f).remember(ip);
  if (form == AddressForm::low17) return byte(0x95).byte(ip >> 2 | more_follows).byte(ip >> 9).remember(ip);
  return byte(form == AddressForm::full ? 0x9d : 0x9a).long_address(ip, form);
}

EtmPackets& EtmPackets::exact_match(std::size_t index) {
  return remember(history_.at(index)).byte(0x90 + index);
}

EtmPackets& EtmPackets::address_with_context(std::uint64_t ip, const EtmContext& context, AddressForm form) {
  if (form == AddressForm::shortest) form = std::max(shortest_form(ip), AddressForm::low32);
  require(form >= AddressForm::low32);
  return byte(form == AddressForm::full ? 0x85 : 0x82).long_address(ip, form).context_payload(context);
}

EtmPackets& EtmPackets::context(const EtmContext& context) { return byte(0x81).context_payload(context); }
EtmPackets& EtmPackets::same_context() { return byte(0x80); }

EtmPackets& EtmPackets::exception(EtmException type, bool at_target) {
  return byte(0x06).byte(static_cast<unsigned>(type) << 1 | (at_target ? 0x40 : 0x01));
}

EtmPackets& EtmPackets::exception_return() { return byte(0x07); }

EtmPackets& EtmPackets::timestamp(std::uint64_t ticks, std::optional<std::uint32_t> cycles) {
  const std::uint64_t changed = last_timestamp_ ? ticks ^ *last_timestamp_ : UINT64_MAX;
  last_timestamp_ = ticks;
  byte(cycles ? 0x03 : 0x02);
  int shift = 0;
  for (; shift < 56 && changed >> (shift + 7) != 0; shift += 7) byte(ticks >> shift | more_follows);
  // A ninth byte is always the last, so all its bits are payload.
  byte(shift == 56 ? ticks >> shift : ticks >> shift & 0x7f);
  return cycles ? field(*cycles) : *this;
}

EtmPackets& EtmPackets::cycle_count(std::uint32_t excess) {
  if (excess < 4) return cycle_count_3(excess);
  return excess < 16 ? cycle_count_2(excess) : cycle_count_1(excess);
}

EtmPackets& EtmPackets::cycle_count_1(std::optional<std::uint32_t> excess,
                                      std::optional<std::uint32_t> commits) {
  byte(excess ? 0x0e : 0x0f);
  if (commits) field(*commits);
  return excess ? field(*excess) : *this;
}

EtmPackets& EtmPackets::cycle_count_2(std::uint32_t excess, std::uint32_t commits) {
  require(excess < 16 && commits - 1 < 16);
  return byte(0x0c).byte((commits - 1) << 4 | excess);
}

EtmPackets& EtmPackets::cycle_count_3(std::uint32_t excess, std::uint32_t commits) {
  require(excess < 4 && commits - 1 < 4);
  return byte(0x10 | (commits - 1) << 2 | excess);
}

EtmPackets& EtmPackets::commit(std::uint32_t count) { return byte(0x2d).field(count); }

EtmPackets& EtmPackets::cancel(std::uint32_t count, bool mispredict) {
  return byte(mispredict ? 0x2f : 0x2e).field(count);
}

EtmPackets& EtmPackets::short_cancel(std::uint32_t count, std::string_view atoms_before) {
  const std::size_t code = atom_code(atoms_before);
  if (count == 1) return byte(0x34 | code);
  require(count - 2 < 4 && code < 2);
  return byte(0x38 | (count - 2) << 1 | code);
}

EtmPackets& EtmPackets::mispredict(std::string_view atoms_before) {
  return byte(0x30 | atom_code(atoms_before));
}

EtmPackets& EtmPackets::raw(std::initializer_list<std::uint8_t> bytes) {
  for (const std::uint8_t value : bytes) byte(value);
  return *this;
}

EtmPackets& EtmPackets::byte(std::uint64_t value) {
  bytes_.push_back(static_cast<std::uint8_t>(value));
  return *this;
}

EtmPackets& EtmPackets::field(std::uint32_t value) {
  for (; value >= more_follows; value >>= 7) byte(value | more_follows);
  return byte(value);
}

EtmPackets& EtmPackets::long_address(std::uint64_t ip, AddressForm form) {
  byte(ip >> 2 & 0x7f).byte(ip >> 9 & 0x7f);
  put(bytes_, ip >> 16, form == AddressForm::full ? 6 : 2);
  return remember(ip);
}

EtmPackets& EtmPackets::context_payload(const EtmContext& context) {
  byte(context.exception_level | (context.aarch64 ? 0x10 : 0) | (context.secure ? 0 : 0x20) |
       (context.vmid ? 0x40 : 0) | (context.id ? 0x80 : 0));
  if (context.vmid) byte(*context.vmid);
  if (context.id) put(bytes_, *context.id, 4);
  return *this;
}

EtmPackets& EtmPackets::remember(std::uint64_t ip) {
  history_ = {ip, history_[0], history_[1]};
  return *this;
}

AddressForm EtmPackets::shortest_form(std::uint64_t ip) const {
  const std::uint64_t changed = ip ^ history_[0];
  if (changed >> 9 == 0) return AddressForm::low9;
  if (changed >> 17 == 0) return AddressForm::low17;
  return changed >> 32 == 0 ? AddressForm::low32 : AddressForm::full;
}

}  // namespace tracedec::generator
