#include "decoders/intel_pt/reference_input.h"

#include <algorithm>

namespace tracedec::pt {
namespace {

constexpr std::uint8_t fup_with_full_ip = 0xdd;

std::uint8_t mode_bits(Isa isa) { return isa == Isa::x86_64 ? 1 : (isa == Isa::x86_32 ? 2 : 0); }

void append(std::vector<std::uint8_t>& bytes, std::initializer_list<std::uint8_t> opcode,
            std::uint64_t payload = 0, unsigned payload_size = 0) {
  for (const std::uint8_t byte : opcode) bytes.push_back(byte);
  for (unsigned i = 0; i < payload_size; ++i) bytes.push_back(static_cast<std::uint8_t>(payload >> 8 * i));
}

}  // namespace

ReferenceInput::ReferenceInput(const Segment& segment)
    : segment_(segment), bytes_(room_for_header + segment.bytes.size()) {
  std::ranges::copy(segment.bytes, bytes_.begin() + room_for_header);
  if (segment.next.ip != no_address) {
    append(bytes_, {fup_with_full_ip}, segment.next.ip, 8);
    append(bytes_, {0x01});  // TIP.PGD
  } else if (!segment.last) {
    append(bytes_, {0x02, 0xc3, 0x88}, 0, 8);  // MNT: libipt refuses a header that nothing follows.
  }
}

void ReferenceInput::restart(const std::uint8_t* rest, std::uint64_t ip, Isa isa, const Clock& clock) {
  std::vector<std::uint8_t> header(psb_bytes.begin(), psb_bytes.end());
  if (const auto anchor = clock.anchor()) {
    append(header, {0x19}, anchor->tsc, 7);                                            // TSC
    if (anchor->ctc) append(header, {0x02, 0x73}, *anchor->ctc, 5);                    // TMA
    if (anchor->core_ratio != 0) append(header, {0x02, 0x03}, anchor->core_ratio, 2);  // CBR
  }
  append(header, {0x99, mode_bits(isa)});  // MODE.Exec
  if (ip != no_address) append(header, {fup_with_full_ip}, ip, 8);
  append(header, {0x02, 0x23});  // PSBEND

  rest_ = room_for_header + (rest - segment_.bytes.data());
  start_ = rest_ - header.size();
  std::ranges::copy(header, &bytes_[start_]);
}

const std::uint8_t* ReferenceInput::origin_of(std::uint64_t offset) const {
  return segment_.bytes.data() +
         std::min(std::max(start_ + offset, rest_) - room_for_header, segment_.bytes.size());
}

}  // namespace tracedec::pt
