#include "generator/pt_perf_file.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "generator/perf_format.h"

namespace tracedec::generator {

namespace {

// The event's config has the layout of the IA32_RTIT_CTL register.
constexpr std::uint64_t trace_bit = 1 << 0;
constexpr std::uint64_t cyc_bit = 1 << 1;
constexpr std::uint64_t power_bit = 1 << 4;
constexpr std::uint64_t mtc_bit = 1 << 9;
constexpr std::uint64_t tsc_bit = 1 << 10;
constexpr std::uint64_t no_return_compression_bit = 1 << 11;
constexpr std::uint64_t branch_bit = 1 << 13;
constexpr int mtc_period_shift = 14;
constexpr int cyc_thresh_shift = 19;
constexpr int psb_period_shift = 24;

std::uint64_t config(const PtOptions& options) {
  std::uint64_t bits = trace_bit | tsc_bit | branch_bit;
  if (options.cyc) bits |= cyc_bit | options.cyc_thresh << cyc_thresh_shift;
  if (options.mtc) bits |= mtc_bit | PtOptions::mtc_period << mtc_period_shift;
  if (options.power_events) bits |= power_bit;
  if (!options.return_compression) bits |= no_return_compression_bit;
  // The field counts doublings of 2 KiB.
  const std::uint64_t doublings = std::bit_width(options.psb_period / 4096);
  return bits | std::min<std::uint64_t>(doublings, 15) << psb_period_shift;
}

std::uint64_t kind_of_switch_records(const PerfSetup& setup) {
  if (!setup.per_cpu()) return 0;
  return setup.cpu_wide_switches ? 3 : 2;
}

}  // namespace

TraceSource pt_source(const PtOptions& options, const PerfSetup& setup) {
  TraceSource source{
      .pmu = "intel_pt",
      .config = config(options),
      .auxtrace_type = 1,
      .auxtrace_info =
          {
              PerfSetup::pmu_type,
              clock::time_shift,
              clock::time_mult,
              clock::time_zero,
              1,  // time_zero is valid.
              tsc_bit,
              no_return_compression_bit,
              kind_of_switch_records(setup),
              setup.snapshot ? 1U : 0U,
              setup.per_cpu() ? 1U : 0U,
              mtc_bit,
              std::uint64_t{0xf} << mtc_period_shift,
              2 * clock::ticks_per_crystal_tick,  // A ratio, as numerator
              2,                                  // and denominator.
              cyc_bit,
              clock::bus_ratio,
              setup.filter.size(),
          },
      .arch = "x86_64",
      .cpuid = "GenuineIntel,6,106,6",
  };
  Bytes filter;
  if (!setup.filter.empty()) perf_format::put_text(filter, setup.filter);
  for (std::size_t at = 0; at < filter.size(); at += 8)
    std::memcpy(&source.auxtrace_info.emplace_back(), &filter[at], 8);
  source.auxtrace_info.push_back(0);  // No event trace.
  return source;
}

}  // namespace tracedec::generator
