// What a plain user of OpenCSD would write: one decode tree with the code in memory, on one thread.
// Prints how many instructions ran, or with --list the thread and address of each. It takes A64 code in one
// address space, on ETMv4 units that are all alike.

#include <cstdio>
#include <map>
#include <memory>
#include <set>
#include <span>

#include <opencsd/c_api/opencsd_c_api.h>

#include "perf_records.h"

namespace {

using namespace tracedec::bench;

struct AuxRecord {
  std::uint64_t offset;
  std::uint64_t size;
  std::uint64_t flags;
  std::uint32_t tid;
  std::uint64_t buffer;
};

struct Recording {
  ocsd_etmv4_cfg unit{};
  std::set<std::uint32_t> trace_ids;
  std::map<std::uint64_t, Bytes> code;  ///< By address.
  std::map<std::uint64_t, Bytes> buffers;
  std::vector<AuxRecord> records;
};

void read_units(const PerfRecords& info, Recording& recording) {
  const auto low_half = [&](std::size_t index) { return static_cast<std::uint32_t>(info.word(index)); };
  const std::uint64_t version = info.word(1);
  if (low_half(0) != 3 || version == 0) throw std::runtime_error("not cs_etm with header version 1 or 2");
  for (std::size_t at = 4; at < info.words(); at += 3 + info.word(at + 2)) {
    recording.unit = {.reg_idr0 = low_half(at + 5),
                      .reg_idr1 = low_half(at + 6),
                      .reg_idr2 = low_half(at + 7),
                      .reg_idr8 = low_half(at + 8),
                      .reg_configr = low_half(at + 3),
                      .arch_ver = ARCH_V8,
                      .core_prof = profile_CortexA};
    if (version == 1) recording.trace_ids.insert(low_half(at + 4));
  }
}

Bytes read_code(const Section& section, const std::string& symfs) {
  std::ifstream file(symfs + section.path, std::ios::binary);
  if (!file) throw std::runtime_error("no code for " + section.path);
  Bytes code(section.size);
  file.seekg(static_cast<std::streamoff>(section.offset));
  file.read(reinterpret_cast<char*>(code.data()), std::ssize(code));
  return code;
}

Recording read_recording(const char* path, const std::string& symfs) {
  Recording recording;
  std::map<std::uint64_t, std::uint64_t> buffer_of_event;
  for (PerfRecords records(path); records.next();) {
    switch (records.type()) {
      case id_index_record:
        for (std::size_t i = 0; i < records.word(0); ++i)
          buffer_of_event[records.word(1 + 4 * i)] = records.word(2 + 4 * i);
        break;
      case auxtrace_info_record: read_units(records, recording); break;
      case auxtrace_record: records.read_trace(recording.buffers[records.word(3) & UINT32_MAX]); break;
      case PERF_RECORD_AUX_OUTPUT_HW_ID: recording.trace_ids.insert(records.word(0) & 0xff); break;
      case PERF_RECORD_MMAP2: recording.code[records.word(1)] = read_code(records.section(), symfs); break;
      case PERF_RECORD_AUX:
        recording.records.push_back({records.word(0), records.word(1), records.word(2),
                                     static_cast<std::uint32_t>(records.word(3) >> 32),
                                     buffer_of_event[records.word(records.words() - 1)]});
        break;
      default: break;
    }
  }
  return recording;
}

struct Tally {
  bool list = false;
  std::uint32_t tid = 0;
  std::uint64_t instructions = 0;
  std::uint64_t errors = 0;
};

ocsd_datapath_resp_t on_element(const void* context, ocsd_trc_index_t /*index*/, std::uint8_t /*trace_id*/,
                                const ocsd_generic_trace_elem* element) {
  Tally& tally = *static_cast<Tally*>(const_cast<void*>(context));
  if (element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE) {
    tally.instructions += element->num_instr_range;
    for (std::uint64_t ip = element->st_addr; tally.list && ip < element->en_addr; ip += 4)
      std::printf("%u %lx\n", tally.tid, ip);
  } else if (element->elem_type == OCSD_GEN_TRC_ELEM_PE_CONTEXT && element->context.ctxt_id_valid) {
    tally.tid = element->context.context_id;
  } else if (element->elem_type == OCSD_GEN_TRC_ELEM_ADDR_NACC) {
    ++tally.errors;
  }
  return OCSD_RESP_CONT;
}

using Tree = std::unique_ptr<void, decltype(&ocsd_destroy_dcd_tree)>;

Tree make_tree(const Recording& recording, bool raw, Tally& tally) {
  Tree tree(ocsd_create_dcd_tree(raw ? OCSD_TRC_SRC_SINGLE : OCSD_TRC_SRC_FRAME_FORMATTED,
                                 OCSD_DFRMTR_FRAME_MEM_ALIGN | OCSD_DFRMTR_RESET_ON_4X_FSYNC),
            ocsd_destroy_dcd_tree);
  const auto check = [](ocsd_err_t error) {
    if (error != OCSD_OK) throw std::runtime_error("cannot set up OpenCSD: error " + std::to_string(error));
  };
  for (const std::uint32_t id : recording.trace_ids) {
    ocsd_etmv4_cfg unit = recording.unit;
    unit.reg_traceidr = id;
    unsigned char assigned = 0;
    check(ocsd_dt_create_decoder(tree.get(), OCSD_BUILTIN_DCD_ETMV4I, OCSD_CREATE_FLG_FULL_DECODER, &unit,
                                 &assigned));
    if (raw) break;
  }
  for (const auto& [address, code] : recording.code) {
    check(ocsd_dt_add_buffer_mem_acc(tree.get(), address, OCSD_MEM_SPACE_ANY, code.data(),
                                     static_cast<std::uint32_t>(code.size())));
  }
  check(ocsd_dt_set_gen_elem_outfn(tree.get(), on_element, &tally));
  return tree;
}

/// Returns whether all went well.
bool decode(const Tree& tree, std::span<const std::uint8_t> trace) {
  const auto send = [&](ocsd_datapath_op_t operation) {
    std::uint32_t used = 0;
    const auto response = ocsd_dt_process_data(tree.get(), operation, 0,
                                               static_cast<std::uint32_t>(trace.size()), trace.data(), &used);
    trace = trace.subspan(used);
    return OCSD_DATA_RESP_IS_CONT(response);
  };
  bool well = send(OCSD_OP_RESET);
  while (well && !trace.empty()) well = send(OCSD_OP_DATA);
  return well && send(OCSD_OP_EOT);
}

void count(const Recording& recording, Tally& tally) {
  const Tree framed = make_tree(recording, false, tally);
  const Tree raw = make_tree(recording, true, tally);
  for (const AuxRecord& record : recording.records) {
    const Bytes& buffer = recording.buffers.at(record.buffer);
    if (record.offset + record.size > buffer.size())
      throw std::runtime_error("an AUX record lies beyond the trace");
    tally.tid = record.tid;
    const bool is_raw = (record.flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW) != 0;
    if (!decode(is_raw ? raw : framed, std::span(buffer).subspan(record.offset, record.size))) ++tally.errors;
  }
}

}  // namespace

int main(int argc, char** argv) {
  Tally tally{.list = argc == 4 && std::string_view(argv[3]) == "--list"};
  if (argc != 3 && !tally.list) {
    std::fputs("usage: opencsd-count PERF_DATA SYMFS [--list]\n", stderr);
    return 2;
  }
  try {
    count(read_recording(argv[1], argv[2]), tally);
    if (!tally.list) std::printf("%lu\n", tally.instructions);
    if (tally.errors == 0) return 0;
    std::fprintf(stderr, "opencsd-count: %lu decoding errors\n", tally.errors);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "opencsd-count: %s\n", error.what());
  }
  return 1;
}
