#include "decoders/coresight/opencsd/library.h"

#include <algorithm>
#include <array>
#include <mutex>

#include <fmt/core.h>

namespace tracedec::opencsd {
namespace {

using Kind = Packet::Kind;

/// Guards OpenCSD's lists of trees, decoders and error sources, and the buffers it formats text in. Decoding
/// touches none of them once the error log is off.
std::mutex& library_mutex() {
  static std::mutex mutex;
  return mutex;
}

/// A tree holds one source, so any valid trace ID will do; recordings of unframed trace often have 0.
constexpr std::uint32_t trace_id = 1;

template <typename Config>
Config with_core(const TraceStream& stream) {
  const std::uint32_t arch = register_value(stream, "arch");
  const bool is_v7 = arch == 7 || stream.protocol == "etm3" || stream.protocol == "ptm";
  Config config{};
  // A core does not run the branches that it lacks, so its newest successor does as well.
  config.arch_ver = is_m_profile(stream) ? ARCH_V8 : ARCH_AA64;
  if (is_v7) config.arch_ver = ARCH_V7;
  config.core_prof = register_value(stream, "profile") == 1 ? profile_CortexR : profile_CortexA;
  if (is_m_profile(stream)) config.core_prof = profile_CortexM;
  return config;
}

/// OpenCSD decodes ETE as ETM version 5, and the C API of 1.3 shows its packets only if it is asked for so.
ocsd_etmv4_cfg etm4_config(const TraceStream& stream) {
  auto config = with_core<ocsd_etmv4_cfg>(stream);
  config.reg_idr0 = register_value(stream, "TRCIDR0");
  config.reg_idr1 = register_value(stream, "TRCIDR1");
  config.reg_idr2 = register_value(stream, "TRCIDR2");
  // OpenCSD takes the depth of speculation for an int, and with a negative one commits what is incomplete.
  config.reg_idr8 = std::min<std::uint32_t>(register_value(stream, "TRCIDR8"), INT32_MAX);
  config.reg_configr = register_value(stream, "TRCCONFIGR");
  config.reg_traceidr = trace_id;
  if (stream.protocol == "ete") {
    const std::uint32_t revision = register_value(stream, "TRCDEVARCH") >> 16 & 0xf;
    config.reg_idr1 = (config.reg_idr1 & ~0xff0U) | ETE_ARCH_VERSION << 8 | revision << 4;
  }
  return config;
}

template <typename Config>
Config etm3_config(const TraceStream& stream) {
  auto config = with_core<Config>(stream);
  config.reg_idr = register_value(stream, "ETMIDR");
  config.reg_ctrl = register_value(stream, "ETMCR");
  config.reg_ccer = register_value(stream, "ETMCCER");
  config.reg_trc_id = trace_id;
  return config;
}

Kind kind_of(const ocsd_etmv4_i_pkt& packet, std::size_t size) {
  constexpr std::size_t sync_size = 12;
  switch (packet.type) {
    // While it looks for a sync point, OpenCSD labels the bytes that it drops with what it hopes for.
    case ETM4_PKT_I_ASYNC: return size == sync_size ? Kind::sync : Kind::unsynced;
    case ETM4_PKT_I_EXTENSION:
    case ETM4_PKT_I_NOTSYNC: return Kind::unsynced;
    case ETM4_PKT_I_BAD_SEQUENCE:
    case ETM4_PKT_I_BAD_TRACEMODE:
    case ETM4_PKT_I_RESERVED:
    case ETM4_PKT_I_RESERVED_CFG: return Kind::bad;
    case ETM4_PKT_I_OVERFLOW: return Kind::overflow;
    case ETM4_PKT_I_DISCARD: return Kind::discard;
    default: return Kind::other;
  }
}

template <typename Type>
Kind kind_of(Type type, Type sync, Type unsynced, Type first_bad) {
  if (type == sync) return Kind::sync;
  if (type == unsynced) return Kind::unsynced;
  return type >= first_bad ? Kind::bad : Kind::other;
}

Kind kind_of(ocsd_trace_protocol_t protocol, const void* packet, std::size_t size) {
  switch (protocol) {
    case OCSD_PROTOCOL_ETMV3:
      return kind_of(static_cast<const ocsd_etmv3_pkt*>(packet)->type, ETM3_PKT_A_SYNC, ETM3_PKT_NOTSYNC,
                     ETM3_PKT_BAD_SEQUENCE);
    case OCSD_PROTOCOL_PTM:
      return kind_of(static_cast<const ocsd_ptm_pkt*>(packet)->type, PTM_PKT_A_SYNC, PTM_PKT_NOTSYNC,
                     PTM_PKT_BAD_SEQUENCE);
    case OCSD_PROTOCOL_STM:
      return kind_of(static_cast<const ocsd_stm_pkt*>(packet)->type, STM_PKT_ASYNC, STM_PKT_NOTSYNC,
                     STM_PKT_BAD_SEQUENCE);
    default: return kind_of(*static_cast<const ocsd_etmv4_i_pkt*>(packet), size);
  }
}

std::string refusal_text(const TraceStream& stream, ocsd_err_t error) {
  if (error == OCSD_ERR_HW_CFG_UNSUPP) {
    return "OpenCSD does not decode trace of data, loads and stores, or conditional instructions";
  }
  std::array<char, 200> text{};
  ocsd_err_str(error, text.data(), text.size());
  return fmt::format("OpenCSD refuses this {} configuration: {}", stream.protocol, text.data());
}

}  // namespace

std::uint32_t register_value(const TraceStream& stream, std::string_view name) {
  const auto found = stream.registers.find(name);
  return found != stream.registers.end() ? static_cast<std::uint32_t>(found->second) : 0;
}

Library::Library(const TraceStream& stream, PacketClient& packets, FlowClient* flow)
    : packets_(packets), flow_(flow) {
  const std::lock_guard lock(library_mutex());
  // The log is shared by all trees and keeps its last error without a lock.
  [[maybe_unused]] static const ocsd_err_t silenced = ocsd_def_errlog_init(OCSD_ERR_SEV_NONE, 0);
  tree_ = ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);
  ocsd_err_t error = tree_ != nullptr ? create_decoder(stream) : OCSD_ERR_MEM;
  if (error == OCSD_OK) error = attach_clients();
  // A decoder that rejects its configuration is created all the same, and says so only when it is used.
  if (error == OCSD_OK && run(OCSD_OP_RESET) == OCSD_RESP_FATAL_NOT_INIT) error = OCSD_ERR_HW_CFG_UNSUPP;
  if (error != OCSD_OK) refusal_ = refusal_text(stream, error);
}

Library::~Library() {
  const std::lock_guard lock(library_mutex());
  ocsd_destroy_dcd_tree(tree_);
}

bool Library::is_older_than(unsigned major, unsigned minor, unsigned patch) {
  return ocsd_get_version() < (major << 16 | minor << 8 | patch);
}

ocsd_err_t Library::create_decoder(const TraceStream& stream) {
  int flags = flow_ != nullptr ? OCSD_CREATE_FLG_FULL_DECODER : OCSD_CREATE_FLG_PACKET_PROC;
  const auto create = [&](ocsd_trace_protocol_t protocol, const char* name, const auto& config) {
    protocol_ = protocol;
    return ocsd_dt_create_decoder(tree_, name, flags, &config, &id_);
  };
  if (stream.protocol == "etm4" || stream.protocol == "ete") {
    // Ends a range at each branch that a source address skips, so that no right range runs over one.
    flags |= ETE_OPFLG_PKTDEC_SRCADDR_N_ATOMS;
    // Otherwise it resets itself without a word, and goes on with elements that it has freed.
    flags |= OCSD_OPFLG_PKTDEC_HALT_BAD_PKTS;
    return create(OCSD_PROTOCOL_ETMV4I, OCSD_BUILTIN_DCD_ETMV4I, etm4_config(stream));
  }
  if (stream.protocol == "etm3") {
    return create(OCSD_PROTOCOL_ETMV3, OCSD_BUILTIN_DCD_ETMV3, etm3_config<ocsd_etmv3_cfg>(stream));
  }
  if (stream.protocol == "ptm") {
    return create(OCSD_PROTOCOL_PTM, OCSD_BUILTIN_DCD_PTM, etm3_config<ocsd_ptm_cfg>(stream));
  }
  if (stream.protocol != "stm") return OCSD_ERR_NO_PROTOCOL;
  ocsd_stm_cfg config{};
  config.reg_tcsr = (register_value(stream, "STMTCSR") & 0xffff) | trace_id << 16;
  return create(OCSD_PROTOCOL_STM, OCSD_BUILTIN_DCD_STM, config);
}

ocsd_err_t Library::attach_clients() {
  const FnDefPktDataMon on_packet = [](const void* context, ocsd_datapath_op_t operation,
                                       ocsd_trc_index_t index, const void* parsed, std::uint32_t size,
                                       const std::uint8_t* bytes) {
    if (operation != OCSD_OP_DATA) return;
    const auto& self = *static_cast<const Library*>(context);
    self.packets_.on_packet(
        {kind_of(self.protocol_, parsed, size), self.position_of(index), {bytes, size}, parsed});
  };
  const FnTraceElemIn on_element = [](const void* context, ocsd_trc_index_t index, std::uint8_t,
                                      const ocsd_generic_trace_elem* element) {
    const auto& self = *static_cast<const Library*>(context);
    self.flow_->on_element(self.position_of(index), *element);
    return OCSD_RESP_CONT;
  };
  ocsd_err_t error = ocsd_dt_attach_packet_callback(tree_, id_, OCSD_C_API_CB_PKT_MON,
                                                    reinterpret_cast<void*>(on_packet), this);
  if (error != OCSD_OK || flow_ == nullptr) return error;
  error = ocsd_dt_set_gen_elem_outfn(tree_, on_element, this);
  return error == OCSD_OK ? attach_code() : error;
}

ocsd_err_t Library::attach_code() {
  const Fn_MemAcc_CB read = [](const void* context, ocsd_vaddr_t address, ocsd_mem_space_acc_t,
                               std::uint32_t size, std::uint8_t* into) {
    const auto& self = *static_cast<const Library*>(context);
    return static_cast<std::uint32_t>(self.flow_->read_code(address, {into, size}));
  };
  // OpenCSD's cache takes a read whose end wraps to 0 for a hit, and copies from outside itself.
  constexpr ocsd_vaddr_t last_address = OCSD_VA_MASK - sizeof(std::uint32_t);
  return ocsd_dt_add_callback_mem_acc(tree_, 0, last_address, OCSD_MEM_SPACE_ANY, read, this);
}

void Library::forget_code() {
  // The C API has no other way to empty the cache.
  ocsd_dt_remove_mem_acc(tree_, 0, OCSD_MEM_SPACE_ANY);
  attach_code();
}

bool Library::feed(std::uint64_t position, std::uint8_t byte) {
  position_ = position;
  std::uint32_t used = 0;
  const auto index = static_cast<ocsd_trc_index_t>(position);
  return ocsd_dt_process_data(tree_, OCSD_OP_DATA, index, 1, &byte, &used) == OCSD_RESP_CONT;
}

ocsd_datapath_resp_t Library::run(ocsd_datapath_op_t operation) {
  std::uint32_t used = 0;
  return ocsd_dt_process_data(tree_, operation, 0, 0, nullptr, &used);
}

/// OpenCSD's indices have 32 bits.
std::uint64_t Library::position_of(ocsd_trc_index_t index) const {
  const auto back = static_cast<std::int32_t>(position_ - index);
  return back > 0 && static_cast<std::uint64_t>(back) <= position_ ? position_ - back : position_;
}

std::string Library::text_of(const Packet& packet) const {
  std::array<char, 400> text{};
  const std::lock_guard lock(library_mutex());
  ocsd_pkt_str(protocol_, packet.parsed, text.data(), text.size());
  return text.data();
}

}  // namespace tracedec::opencsd
