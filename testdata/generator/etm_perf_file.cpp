#include "generator/etm_perf_file.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "generator/coresight_frames.h"

namespace tracedec::generator {

namespace {

/// Where an option is in TRCCONFIGR, and in the event's config.
struct OptionBits {
  bool EtmOptions::* option;
  int in_register;
  int in_event;
};

constexpr std::array<OptionBits, 4> option_bits{{{&EtmOptions::cycle_counts, 4, 12},
                                                 {&EtmOptions::context_ids, 6, 14},
                                                 {&EtmOptions::timestamps, 11, 28},
                                                 {&EtmOptions::return_stack, 12, 29}}};

constexpr std::uint64_t etmv4_magic = 0x4040404040404040;
constexpr std::uint64_t trace_id_is_unused = std::uint64_t{1} << 31;
constexpr std::uint64_t timestamps_are_virtual_time = 1;
constexpr std::uint32_t most_cpus = 48;  ///< The IDs from 0x70 on are reserved.

std::vector<std::uint64_t> describe_cpu(std::uint32_t cpu, const EtmRegisters& registers, int version) {
  const std::uint64_t trace_id = EtmStorage().trace_id(cpu) | (version < 2 ? 0 : trace_id_is_unused);
  const std::uint64_t parameters = version < 2 ? 7 : 8;
  std::vector<std::uint64_t> words{etmv4_magic,    cpu,
                                   parameters,     registers.configr,
                                   trace_id,       registers.idr0,
                                   registers.idr1, registers.idr2,
                                   registers.idr8, registers.authstatus};
  if (version >= 2) words.push_back(timestamps_are_virtual_time);
  return words;
}

}  // namespace

EtmRegisters etm_registers(const EtmOptions& options) {
  EtmRegisters registers;
  for (const OptionBits& bits : option_bits) {
    if (options.*bits.option) registers.configr |= 1U << bits.in_register;
  }
  return registers;
}

TraceSource etm_source(const EtmRegisters& registers, const PerfSetup& setup, const EtmStorage& storage) {
  const std::uint32_t cpus = std::max(setup.cpus, storage.cpus);
  if (cpus > most_cpus) throw std::runtime_error("there are trace IDs for only 48 CPUs");
  TraceSource source{
      .pmu = "cs_etm",
      .auxtrace_type = 3,
      .auxtrace_info = {static_cast<std::uint64_t>(storage.header_version),
                        std::uint64_t{PerfSetup::pmu_type} << 32 | cpus, setup.snapshot ? 1U : 0U},
      .arch = "aarch64",
      .cpuid = "0x00000000410fd030",
      .cpu_in_all_records = storage.header_version >= 2};
  for (const OptionBits& bits : option_bits) {
    source.config |= std::uint64_t{registers.configr >> bits.in_register & 1} << bits.in_event;
  }
  for (std::uint32_t cpu = 0; cpu < cpus; ++cpu) {
    for (const std::uint64_t word : describe_cpu(cpu, registers, storage.header_version))
      source.auxtrace_info.push_back(word);
  }
  return source;
}

void announce_trace_id(PerfFile& file, const Origin& origin, const EtmStorage& storage) {
  if (storage.header_version >= 2) file.aux_output_hw_id(origin, storage.trace_id(origin.cpu));
}

void add_etm_trace(PerfFile& file, const Origin& origin, ByteView packets, const EtmStorage& storage,
                   std::uint64_t flags) {
  const Bytes stored = storage.raw ? Bytes(packets.begin(), packets.end())
                                   : FrameFormatter().add(storage.trace_id(origin.cpu), packets).take();
  file.flagged_aux(origin, stored.size(), flags | (storage.raw ? aux_flag::raw : 0)).auxtrace(origin, stored);
}

}  // namespace tracedec::generator
