#include "doctor/machine.h"

#include <algorithm>
#include <array>
#include <bit>

#include <fmt/core.h>

#include "doctor/wording.h"

namespace tracedec::doctor {
namespace {

/// Debian's and Ubuntu's kernels have levels above 2, which shut users out.
bool needs_sudo(const MachineFacts& facts) { return facts.paranoid > 2 && !facts.may_monitor; }

/// A TRBE is chosen by the kernel, and has an empty name here. An ETR writes to memory; an ETF or an ETB
/// holds a few KiB. A TPIU leads off the chip.
std::optional<std::string> best_sink(const MachineFacts& facts) {
  for (const std::string_view kind : {"trbe", "etr", "smb", "etf", "etb"}) {
    for (const std::string& name : facts.perf_sinks) {
      if (name.find(kind) != std::string::npos) return kind == "trbe" ? "" : name;
    }
  }
  return std::nullopt;
}

bool has_etm(const MachineFacts& facts) { return facts.has_cs_etm && !facts.coresight_sources.empty(); }

bool traces(const MachineFacts& facts) { return facts.has_pt || (has_etm(facts) && best_sink(facts)); }

bool has_memory_limit(const MachineFacts& facts) {
  return facts.locked_memory && !facts.may_lock && facts.paranoid > -1 && !needs_sudo(facts);
}

/// A user may lock perf_event_mlock_kb for each online CPU, and the process's limit on top of it.
std::uint64_t buffer_that_fits(const MachineFacts& facts) {
  constexpr std::uint64_t sideband_buffer = (256 + 4) << 10;
  if (!has_memory_limit(facts)) return usual_buffer;
  const std::uint64_t share =
      facts.mlock_kb * 1024 + std::min(*facts.locked_memory / facts.online_cpus, largest_buffer);
  return std::clamp<std::uint64_t>(std::bit_floor(share - std::min(share, sideband_buffer)), 8 << 10,
                                   usual_buffer);
}

std::uint64_t capability(const MachineFacts& facts, std::string_view name) {
  const auto found = facts.pt_capabilities.find(name);
  return found != facts.pt_capabilities.end() ? found->second : 0;
}

void describe_pt(const MachineFacts& facts, Sign& sign) {
  constexpr auto features =
      std::to_array<std::pair<const char*, const char*>>({{"psb_cyc", "cycle counts"},
                                                          {"mtc", "fine time"},
                                                          {"ptwrite", "PTWRITE"},
                                                          {"power_event_trace", "power events"}});
  std::vector<std::string> present;
  std::vector<std::string> absent;
  for (const auto& [name, words] : features)
    (capability(facts, name) != 0 ? present : absent).emplace_back(words);
  const std::uint64_t ranges = capability(facts, "num_address_ranges");
  (ranges != 0 ? present : absent)
      .push_back(ranges != 0 ? counted(ranges, "address filter") : "address filters");
  if (!present.empty()) sign.evidence.push_back("Intel PT, with " + listed(present, present.size()));
  if (!absent.empty()) sign.evidence.push_back("Intel PT, without " + listed(absent, absent.size()));
  sign.values["event"] = capability(facts, "psb_cyc") != 0 ? "intel_pt/cyc/u" : "intel_pt//u";
}

void describe_coresight(const MachineFacts& facts, Sign& sign) {
  sign.evidence.push_back("CoreSight sources: " + listed(facts.coresight_sources, 8));
  sign.evidence.push_back("sinks: " + listed(facts.perf_sinks, 8));
  const std::string sink = *best_sink(facts);
  sign.values["event"] = fmt::format("cs_etm/{}{}/u", sink.empty() ? "" : "@", sink);
}

std::string lack_of_rights(const MachineFacts& facts) {
  return fmt::format("perf_event_paranoid is {}, and this process lacks CAP_PERFMON",
                     facts.paranoid.value_or(0));
}

void describe_rights(const MachineFacts& facts, Sign& sign) {
  sign.evidence.push_back(fmt::format("perf_event_paranoid is {}{}", *facts.paranoid,
                                      facts.may_monitor ? ", and this process is privileged" : ""));
  if (needs_sudo(facts)) sign.values["sudo"];
}

}  // namespace

namespace checks {

std::optional<Sign> no_perf_events(const MachineFacts& facts) {
  return sign_if(!facts.paranoid, "there is no /proc/sys/kernel/perf_event_paranoid");
}

std::optional<Sign> perf_forbidden(const MachineFacts& facts) {
  return sign_if(needs_sudo(facts), lack_of_rights(facts));
}

std::optional<Sign> user_only(const MachineFacts& facts) {
  return sign_if(facts.paranoid > 0 && !facts.may_monitor, lack_of_rights(facts));
}

std::optional<Sign> hypervisor(const MachineFacts& facts) {
  if (facts.hypervisor.empty() || traces(facts)) return std::nullopt;
  return Sign{{facts.hypervisor, "the kernel offers no trace unit"}};
}

std::optional<Sign> no_trace_unit(const MachineFacts& facts) {
  if (facts.has_pt || has_etm(facts)) return std::nullopt;
  Sign sign{{facts.has_cs_etm ? "/sys/bus/coresight/devices has no source of instruction trace"
                              : "/sys/bus/event_source/devices has neither intel_pt nor cs_etm"}};
  if (!facts.cpu_model.empty()) sign.evidence.push_back("the CPU is " + facts.cpu_model);
  if (facts.cpu_has_pt)
    sign.evidence.emplace_back("/proc/cpuinfo has the flag intel_pt, so the kernel lacks the driver");
  if (!facts.is_arm) sign.values["not_arm"];
  return sign;
}

std::optional<Sign> no_sink(const MachineFacts& facts) {
  if (!has_etm(facts) || best_sink(facts)) return std::nullopt;
  return Sign{{"CoreSight sources: " + listed(facts.coresight_sources),
               "sinks: " + (facts.coresight_sinks.empty() ? "none" : listed(facts.coresight_sinks)),
               "cs_etm/sinks lists none that keeps trace in memory"}};
}

std::optional<Sign> little_locked_memory(const MachineFacts& facts) {
  if (!traces(facts) || buffer_that_fits(facts) == usual_buffer) return std::nullopt;
  return Sign{{fmt::format("perf_event_mlock_kb is {}, and ulimit -l is {}", facts.mlock_kb,
                           *facts.locked_memory >> 10),
               fmt::format("with {}, that leaves {} of trace for each", counted(facts.online_cpus, "CPU"),
                           size_argument(buffer_that_fits(facts)))}};
}

std::optional<Sign> kernel_hidden(const MachineFacts& facts) {
  return sign_if(facts.kptr_restrict >= 2 || (facts.kptr_restrict == 1 && !facts.may_see_kernel),
                 fmt::format("kptr_restrict is {}", facts.kptr_restrict));
}

std::optional<Sign> offline_cpus(const MachineFacts& facts) {
  return sign_if(!facts.offline_cpus.empty(), fmt::format("offline: {}; {} online", facts.offline_cpus,
                                                          counted(facts.online_cpus, "CPU")));
}

std::optional<Sign> hybrid_cpus(const MachineFacts& facts) {
  return sign_if(facts.core_pmus.size() > 1, listed(facts.core_pmus));
}

std::optional<Sign> can_trace(const MachineFacts& facts) {
  if (!facts.paranoid || !traces(facts)) return std::nullopt;
  Sign sign;
  (facts.has_pt ? describe_pt : describe_coresight)(facts, sign);
  if (!facts.hypervisor.empty()) sign.evidence.push_back("in a virtual machine: " + facts.hypervisor);
  describe_rights(facts, sign);
  sign.values["buffer"] = size_argument(buffer_that_fits(facts));
  if (has_memory_limit(facts)) sign.values["limited"];
  return sign;
}

std::optional<Sign> can_sample(const MachineFacts& facts) {
  if (!facts.paranoid || traces(facts)) return std::nullopt;
  const bool has_counters = !facts.core_pmus.empty();
  Sign sign{{has_counters ? "hardware counters: " + listed(facts.core_pmus)
                          : "no hardware counters, so a timer takes the samples"}};
  describe_rights(facts, sign);
  sign.values["event"] = has_counters ? "cycles:u" : "cpu-clock:u";
  return sign;
}

}  // namespace checks

Diagnosis diagnose_machine(const MachineFacts& facts, std::string_view name) {
  const auto look = [&](const Rule& rule) {
    return rule.machine != nullptr ? rule.machine(facts) : std::nullopt;
  };
  std::string_view ability = facts.has_pt ? "can record Intel PT" : "can record CoreSight trace";
  if (!traces(facts)) ability = "cannot trace instructions, but can take samples";
  if (!facts.paranoid) ability = "cannot record with perf";
  return {"machine", fmt::format("{} {}{}.", name, ability, needs_sudo(facts) ? ", with sudo" : ""),
          apply_rules(look, {})};
}

}  // namespace tracedec::doctor
