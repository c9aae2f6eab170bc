#include "decoders/coresight/etm4/config.h"

#include <algorithm>

namespace tracedec::etm4 {
namespace {

std::uint64_t field(const TraceStream& stream, std::string_view name, unsigned low = 0, unsigned width = 32) {
  const auto found = stream.registers.find(name);
  return found != stream.registers.end() ? found->second >> low & ((std::uint64_t{1} << width) - 1) : 0;
}

bool flag(const TraceStream& stream, std::string_view name, unsigned bit) {
  return field(stream, name, bit, 1) != 0;
}

}  // namespace

Config::Config(const TraceStream& stream)
    : is_ete(stream.protocol == "ete"),
      m_profile(field(stream, "profile") == 2),
      return_stack(flag(stream, "TRCCONFIGR", 12)),

      q_elements(field(stream, "TRCCONFIGR", 13, 2) != 0),
      traces_waits(flag(stream, "TRCIDR2", 31)),
      counts_cycles(flag(stream, "TRCCONFIGR", 4)),
      cycle_counts_commit(!flag(stream, "TRCIDR0", 29)),
      transaction_start_is_p0(!flag(stream, "TRCIDR0", 30)),
      exception_return_is_p0(m_profile && field(stream, "arch") == 7),
      vmid_size(std::min(4U, static_cast<unsigned>(field(stream, "TRCIDR2", 10, 5)))),
      context_id_size(std::min(4U, static_cast<unsigned>(field(stream, "TRCIDR2", 5, 5)))),
      speculation_depth(static_cast<std::uint32_t>(field(stream, "TRCIDR8"))),
      thread_id(static_cast<ThreadId>(field(stream, "tid_in", 0, 2))),
      cycles_per_ns(static_cast<double>(field(stream, "cpu_mhz")) / 1000) {
  if (is_ete) return;
  if (field(stream, "TRCCONFIGR", 1, 2) != 0 || field(stream, "TRCCONFIGR", 16, 2) != 0)
    unsupported = "data trace";
  if (field(stream, "TRCCONFIGR", 8, 3) != 0) unsupported = "trace of conditional instructions";
}

}  // namespace tracedec::etm4
