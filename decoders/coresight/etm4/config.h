#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/trace.h"

namespace tracedec::etm4 {

inline constexpr auto register_names = std::to_array<std::string_view>(
    {"TRCCONFIGR", "TRCTRACEIDR", "TRCIDR0", "TRCIDR1", "TRCIDR2", "TRCIDR8", "TRCIDR9", "TRCIDR10",
     "TRCIDR11", "TRCIDR12", "TRCIDR13", "TRCDEVARCH", "profile", "arch", "tid_in", "cpu_mhz"});

/// What an ETMv4 or ETE trace unit's registers mean for its packets.
struct Config {
  enum class ThreadId : std::uint8_t { none, context_id, vmid };

  explicit Config(const TraceStream& stream);

  bool is_ete;
  bool m_profile;
  bool return_stack;

  bool q_elements;
  bool traces_waits;
  bool counts_cycles;
  bool cycle_counts_commit;
  bool transaction_start_is_p0;
  bool exception_return_is_p0;
  unsigned vmid_size;
  unsigned context_id_size;
  std::uint32_t speculation_depth;
  ThreadId thread_id;
  double cycles_per_ns;            ///< 0 unless the user says.
  std::string_view unsupported{};  ///< A feature that is on and that nothing here follows.
};

}  // namespace tracedec::etm4
