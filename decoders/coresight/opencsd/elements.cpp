#include "decoders/coresight/opencsd/elements.h"

#include <cstring>

#include <fmt/core.h>

namespace tracedec::opencsd {
namespace {

constexpr std::uint32_t tid_in_context_id = 1;
constexpr std::uint32_t tid_in_vmid = 2;

/// On the M profile, the return address of an exception that follows another with no instruction between.
constexpr std::uint64_t tail_chain = 0xfffffffe;

std::optional<Isa> isa_of(ocsd_isa isa) {
  switch (isa) {
    case ocsd_isa_aarch64: return Isa::a64;
    case ocsd_isa_arm: return Isa::a32;
    case ocsd_isa_thumb2: return Isa::t32;
    default: return std::nullopt;
  }
}

}  // namespace

Elements::Elements(const TraceStream& stream, BlockTable& table, GraphCache& graphs, FlowBuilder& flow)
    : flow_(flow),
      ranges_(table, graphs, flow),
      cycles_(stream, ranges_, flow.meters()),
      cycles_per_ns_(register_value(stream, "cpu_mhz") / 1000.0),
      m_profile_(is_m_profile(stream)),
      tid_in_(register_value(stream, "tid_in")) {}

std::size_t Elements::read_code(std::uint64_t address, std::span<std::uint8_t> into) {
  // OpenCSD does not say whether it wants A32 or T32, but only the M profile has added branches to either.
  std::optional<Isa> isa;
  if (aarch64_) isa = Isa::a64;
  if (m_profile_) isa = Isa::t32;
  return ranges_.read_code(address, isa, into);
}

void Elements::on_element(std::uint64_t position, const ocsd_generic_trace_elem& element) {
  const ocsd_gen_trc_elem_t type = element.elem_type;
  const bool is_walk = type == OCSD_GEN_TRC_ELEM_INSTR_RANGE || type == OCSD_GEN_TRC_ELEM_ADDR_NACC;
  if (position != position_ || (!is_walk && type != OCSD_GEN_TRC_ELEM_EXCEPTION)) take_held();
  if (astray_) return;
  position_ = position;
  flow_.set_position(position);
  switch (type) {
    case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
    case OCSD_GEN_TRC_ELEM_ADDR_NACC: held_.push_back(element); break;
    case OCSD_GEN_TRC_ELEM_EXCEPTION: take_exception(element); break;
    case OCSD_GEN_TRC_ELEM_PE_CONTEXT: take_context(element.context); break;
    case OCSD_GEN_TRC_ELEM_TIMESTAMP: take_time(element.timestamp); break;
    case OCSD_GEN_TRC_ELEM_MEMTRANS: take_transaction(element.mem_trans); break;
    case OCSD_GEN_TRC_ELEM_SWTRACE: take_software_trace(element); break;
    case OCSD_GEN_TRC_ELEM_TRACE_ON:
      if (element.trace_on_reason == TRACE_ON_OVERFLOW)
        gap(GapCause::overflow, "the trace unit dropped packets");
      ranges_.leave();
      cycles_.before_trace_on();
      flow_.restart();
      flow_.event(EventKind::trace_on, no_address);
      break;
    case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
      gap(GapCause::unsupported, fmt::format("a Q packet gives no path for {} instructions from {:x} to {:x}",
                                             element.num_instr_range, element.st_addr, element.en_addr));
      break;
    case OCSD_GEN_TRC_ELEM_UNKNOWN: gap(GapCause::unsupported, "Jazelle or ThumbEE code"); break;
    default: break;
  }
  if (!is_walk) cycles_.after_element(position, element);
}

bool Elements::settle() {
  take_held();
  cycles_.after_packet();
  return !std::exchange(astray_, false);
}

void Elements::take_held() {
  for (const auto& element : held_) {
    take_range(element, false);
    cycles_.after_element(position_, element);
  }
  held_.clear();
}

void Elements::take_range(const ocsd_generic_trace_elem& element, bool before_exception) {
  if (astray_) return;
  if (element.elem_type == OCSD_GEN_TRC_ELEM_ADDR_NACC) {
    ranges_.leave();
    cycles_.flush();
    flow_.code_gap(element.st_addr);
    return;
  }
  const auto isa = isa_of(element.isa);
  if (!isa) {
    gap(GapCause::unsupported, "Jazelle or ThumbEE code");
    astray_ = true;
    return;
  }
  const auto fault = ranges_.add({element.st_addr, element.en_addr, *isa, element.last_instr_exec != 0});
  if (!fault) return;
  if (before_exception) {
    gap(GapCause::code_mismatch,
        fmt::format("the trace has no atom for the branch at {:x} before an exception", *fault));
  } else {
    gap(GapCause::unsupported,
        fmt::format("OpenCSD {} does not know the branch at {:x}", ocsd_get_version_str(), *fault));
    astray_ = true;
  }
}

void Elements::take_exception(const ocsd_generic_trace_elem& element) {
  if (element.excep_data_marker != 0) return;
  std::uint64_t ip = element.excep_ret_addr != 0 ? element.en_addr : ranges_.next_ip();
  // Old versions look for a return address that is not ahead by walking to the end of the code.
  if (m_profile_ && ip == tail_chain) {
    ip = no_address;
  } else if (held_.empty() || held_.front().st_addr < ip) {
    for (const auto& range : held_) take_range(range, true);
  } else if (held_.front().elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE) {
    gap(GapCause::code_mismatch,
        fmt::format("an exception at {:x}, though the flow is at {:x}", ip, held_.front().st_addr));
  }
  ranges_.leave();
  for (const auto& range : held_) cycles_.after_element(position_, range);
  held_.clear();
  flow_.event(EventKind::interrupt, ip, no_address);
}

void Elements::take_context(const ocsd_pe_context& context) {
  aarch64_ = context.bits64 != 0;
  std::optional<std::uint32_t> tid = tid_;
  if (tid_in_ == tid_in_context_id && context.ctxt_id_valid != 0) tid = context.context_id;
  if (tid_in_ == tid_in_vmid && context.vmid_valid != 0) tid = context.vmid;
  if (tid_in_ == tid_in_vmid && context.el_valid != 0) flow_.set_exception_level(context.exception_level);
  if (tid && tid != tid_) {
    tid_ = tid;
    ranges_.close_block();
    flow_.set_thread(static_cast<std::int32_t>(*tid), ranges_.next_ip());
  } else if (!ranges_.has_open_block()) {
    flow_.check_context(ranges_.next_ip());
  }
}

void Elements::take_time(std::uint64_t ticks) {
  flow_.mark_time(ticks, cycles_per_ns_);
  flow_.stamp(ticks);
  if (flow_.space_has_expired() && !ranges_.has_open_block()) flow_.check_context(ranges_.next_ip());
}

void Elements::take_transaction(trace_memtrans_t change) {
  ranges_.close_block();
  if (change == OCSD_MEM_TRANS_START) flow_.event(EventKind::transaction_begin, ranges_.next_ip());
  if (change == OCSD_MEM_TRANS_COMMIT) flow_.event(EventKind::transaction_commit, ranges_.next_ip());
  if (change != OCSD_MEM_TRANS_FAIL) return;
  flow_.event(EventKind::transaction_abort, ranges_.next_ip());
  flow_.event(EventKind::interrupt, ranges_.next_ip(), no_address);
  ranges_.leave();
}

void Elements::take_software_trace(const ocsd_generic_trace_elem& element) {
  const ocsd_swt_info_t& info = element.sw_trace_info;
  if (info.swt_has_timestamp != 0) take_time(element.timestamp);
  if (info.swt_master_err != 0 || info.swt_global_err != 0) {
    gap(GapCause::overflow, "the STM dropped data");
  } else if (info.swt_payload_num_packets != 0 && info.swt_trigger_event == 0 && info.swt_frequency == 0) {
    std::uint64_t value = 0;
    std::memcpy(&value, element.ptr_extended_data, (info.swt_payload_pkt_bitsize + 7) / 8);
    instrumentation(std::uint64_t{info.swt_master_id} << 16 | info.swt_channel_id, value);
  }
}

void Elements::instrumentation(std::uint64_t channel, std::uint64_t value) {
  ranges_.close_block();
  flow_.event(EventKind::instrumentation, channel, value);
}

void Elements::gap(std::uint64_t position, GapCause cause, std::string detail) {
  flow_.set_position(position);
  gap(cause, std::move(detail));
}

void Elements::gap(GapCause cause, std::string detail) {
  ranges_.close_block();
  cycles_.flush();
  flow_.gap(cause, ranges_.next_ip(), std::move(detail));
  ranges_.leave();
}

void Elements::end() {
  ranges_.close_block();
  cycles_.flush();
  flow_.end(ranges_.next_ip());
}

}  // namespace tracedec::opencsd
