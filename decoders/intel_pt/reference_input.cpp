#include "decoders/intel_pt/reference_input.h"

#include <algorithm>

namespace tracedec::pt {
namespace {

constexpr std::uint8_t fup_with_full_ip = 0xdd;

std::uint8_t mode_bits(Isa isa) { return isa == Isa::x86_64 ? 1 : (isa == Isa::x86_32 ? 2 : 0); }

}  // namespace

ReferenceInput::ReferenceInput(const Segment& segment)
    : segment_(segment), has_made_up_end_(segment.next.ip != no_address) {
  append_rest(segment.bytes.data());
}

void ReferenceInput::append(std::initializer_list<std::uint8_t> opcode, std::uint64_t payload,
                            unsigned payload_size) {
  for (const std::uint8_t byte : opcode) bytes_.push_back(byte);
  for (unsigned i = 0; i < payload_size; ++i) bytes_.push_back(static_cast<std::uint8_t>(payload >> 8 * i));
}

void ReferenceInput::append_rest(const std::uint8_t* rest) {
  rest_ = rest;
  header_size_ = bytes_.size();
  bytes_.insert(bytes_.end(), rest, segment_.bytes.data() + segment_.bytes.size());
  if (has_made_up_end_) {
    append({fup_with_full_ip}, segment_.next.ip, 8);
    append({0x01});  // TIP.PGD
  } else {
    // libipt refuses a header that nothing follows.
    if (!segment_.last) append({0x02, 0xc3, 0x88}, 0, 8);  // MNT
  }
}

void ReferenceInput::restart(const std::uint8_t* rest, std::uint64_t ip, Isa isa, const Clock& clock) {
  bytes_.assign(psb_bytes.begin(), psb_bytes.end());
  if (const auto anchor = clock.anchor()) {
    append({0x19}, anchor->tsc, 7);                                            // TSC
    if (anchor->ctc) append({0x02, 0x73}, *anchor->ctc, 5);                    // TMA
    if (anchor->core_ratio != 0) append({0x02, 0x03}, anchor->core_ratio, 2);  // CBR
  }
  append({0x99, mode_bits(isa)});  // MODE.Exec
  if (ip != no_address) append({fup_with_full_ip}, ip, 8);
  append({0x02, 0x23});  // PSBEND
  append_rest(rest);
}

const std::uint8_t* ReferenceInput::origin_of(std::uint64_t offset) const {
  const std::size_t left = segment_.bytes.data() + segment_.bytes.size() - rest_;
  return rest_ + std::min(std::max(offset, header_size_) - header_size_, left);
}

}  // namespace tracedec::pt
