#include "decoders/coresight/opencsd/cycle_counter.h"

#include <utility>

namespace tracedec::opencsd {
namespace {

/// After an overflow or a halt, the count in an I-Sync packet is not to be relied on.
bool measures_break(ocsd_iSync_reason reason) {
  return reason == iSync_Periodic || reason == iSync_TraceEnable;
}

}  // namespace

CycleCounter::CycleCounter(const TraceStream& stream, const Ranges& ranges, MeterWriter& meters)
    : ranges_(ranges), meters_(meters) {
  if (!meters.counts_cycles()) return;
  protocol_ = stream.protocol == "etm3" ? Protocol::etm3
                                        : (stream.protocol == "ptm" ? Protocol::ptm : Protocol::etm4);
  // ETMv3 counts cycles before it says where execution is.
  if (protocol_ == Protocol::etm3) meters_.pause();
}

void CycleCounter::on_packet(const Packet& packet) {
  if (packet.kind != Packet::Kind::other || packet.bytes.empty()) return;
  if (protocol_ == Protocol::etm4) {
    const auto& parsed = *static_cast<const ocsd_etmv4_i_pkt*>(packet.parsed);
    if (parsed.type == ETM4_PKT_I_TRACE_INFO) threshold_ = parsed.cc_threshold;
  } else if (protocol_ == Protocol::etm3) {
    // Both packets give the length of the break before the last I-Sync.
    const auto& parsed = *static_cast<const ocsd_etmv3_pkt*>(packet.parsed);
    if (parsed.type != ETM3_PKT_CYCLE_COUNT && parsed.type != ETM3_PKT_I_SYNC_CYCLE) return;
    break_at_ = packet.position;
    if (parsed.type == ETM3_PKT_CYCLE_COUNT || measures_break(parsed.isync_info.reason))
      meters_.pass_over_cycles(parsed.cycle_count);
  } else if (protocol_ == Protocol::ptm) {
    // From the packets, since there is no element for a branch in missing code.
    const auto& parsed = *static_cast<const ocsd_ptm_pkt*>(packet.parsed);
    if (parsed.cc_valid == 0) return;
    if (parsed.type != PTM_PKT_I_SYNC) {
      in_packet_ = parsed.cycle_count;
    } else if (measures_break(parsed.i_sync_reason)) {
      meters_.pass_over_cycles(parsed.cycle_count);
    }
  }
}

void CycleCounter::after_packet() {
  if (const auto cycles = std::exchange(in_packet_, std::nullopt)) count(*cycles);
}

void CycleCounter::after_element(std::uint64_t position, const ocsd_generic_trace_elem& element) {
  if (element.has_cc == 0) return;
  if (protocol_ == Protocol::etm3 && position != break_at_) count(element.cycle_count);
  // The count on an ETMv4 timestamp is part of the next one.
  if (protocol_ == Protocol::etm4 && element.elem_type == OCSD_GEN_TRC_ELEM_CYCLE_COUNT)
    meters_.mark_cycles_over(threshold_, element.cycle_count);
}

void CycleCounter::count(std::uint64_t cycles) {
  unmarked_ += cycles;
  if (!ranges_.has_open_block()) flush();
}

void CycleCounter::before_trace_on() {
  if (protocol_ != Protocol::etm3 && protocol_ != Protocol::ptm) return;
  flush();
  // Cycles since the last instruction are part of the break, and those to come are not.
  meters_.pause();
  meters_.resume();
  flush();
}

void CycleCounter::flush() {
  if (protocol_ == Protocol::etm3 || protocol_ == Protocol::ptm)
    meters_.mark_cycles(std::exchange(unmarked_, 0));
}

}  // namespace tracedec::opencsd
