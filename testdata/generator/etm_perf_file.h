#pragma once

#include "generator/etm_encoder.h"
#include "generator/perf_file.h"

namespace tracedec::generator {

/// How the kernel and perf store CoreSight trace.
struct EtmStorage {
  /// With 1, the header has each CPU's trace ID. With 2, only AUX_OUTPUT_HW_ID records have the true one.
  int header_version = 1;
  bool raw = false;        ///< No frames, as from a TRBE.
  std::uint32_t cpus = 1;  ///< How many the header describes, if the setup has fewer.

  std::uint8_t trace_id(std::uint32_t cpu) const {
    return static_cast<std::uint8_t>(header_version < 2 ? 0x10 + 2 * cpu : 1 + cpu);
  }
};

/// Flags of an AUX record.
namespace aux_flag {
constexpr std::uint64_t truncated = 0x01;
constexpr std::uint64_t overwrite = 0x02;
constexpr std::uint64_t partial = 0x04;
constexpr std::uint64_t collision = 0x08;
constexpr std::uint64_t raw = 0x100;
}  // namespace aux_flag

/// The registers that a decoder needs: a Cortex-A53's, with a wider cycle counter.
struct EtmRegisters {
  std::uint32_t configr = 1;
  std::uint32_t idr0 = 0x28000ea1;
  std::uint32_t idr1 = 0x4100f403;
  std::uint32_t idr2 = 0x10000488;
  std::uint32_t idr8 = 0;  ///< The deepest speculation.
  std::uint32_t authstatus = 0xcc;
};

EtmRegisters etm_registers(const EtmOptions& options);

/// How perf describes CPUs that all have these registers.
TraceSource etm_source(const EtmRegisters& registers, const PerfSetup& setup, const EtmStorage& storage = {});

/// A perf.data file that is ready for the output of an `EtmEncoder` with the same options.
inline PerfFile etm_perf_file(const EtmOptions& options = {}, const PerfSetup& setup = {},
                              const EtmStorage& storage = {}) {
  return {setup, etm_source(etm_registers(options), setup, storage)};
}

/// With header version 2, writes the record that gives the trace ID of the origin's CPU.
void announce_trace_id(PerfFile& file, const Origin& origin, const EtmStorage& storage);

/// Stores packets from the origin's CPU, framed or raw, as one AUX record and its bytes.
void add_etm_trace(PerfFile& file, const Origin& origin, ByteView packets, const EtmStorage& storage = {},
                   std::uint64_t flags = 0);

}  // namespace tracedec::generator
