#include "doctor/machine_facts.h"

#include <algorithm>
#include <charconv>
#include <fstream>

#include <fmt/core.h>

#include "core/lines.h"
#include "doctor/plain_text.h"

namespace tracedec::doctor {
namespace {

namespace fs = std::filesystem;

/// Enough for the first CPU of cpuinfo.
constexpr std::size_t longest_file = 64 << 10;

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

/// The files of procfs do not tell their size, so they are read as streams.
std::string contents(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return {};
  std::string text(longest_file, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(text.data(), static_cast<std::streamsize>(text.size()));
  text.resize(static_cast<std::size_t>(file.gcount()));
  return text;
}

std::string value_in(const fs::path& path) { return plain_text(bytes_of(contents(path))); }

/// The rest of the first line that starts with `key`.
std::string field(std::string_view text, std::string_view key) {
  for (const std::string_view line : split_lines(bytes_of(text))) {
    if (!line.starts_with(key)) continue;
    return plain_text(
        bytes_of(line.substr(std::min(line.size(), line.find_first_not_of(" \t:", key.size())))));
  }
  return {};
}

template <typename Number = std::uint64_t>
std::optional<Number> number(std::string_view text, int base = 10) {
  Number value = 0;
  const auto error = std::from_chars(text.data(), text.data() + text.size(), value, base).ec;
  return error == std::errc() ? std::optional(value) : std::nullopt;
}

std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error))
    names.push_back(plain_text(bytes_of(entry->path().filename().native())));
  std::ranges::sort(names);
  return names;
}

/// Of a list such as 0-3,8.
std::uint64_t count_cpus(std::string_view list) {
  std::uint64_t count = 0;
  while (!list.empty()) {
    const std::string_view range = list.substr(0, list.find(','));
    const auto first = number<std::uint16_t>(range);
    const auto last = number<std::uint16_t>(range.substr(range.find('-') + 1));
    if (first && last && *last >= *first) count += *last - *first + 1U;
    list.remove_prefix(std::min(list.size(), range.size() + 1));
  }
  return count;
}

void read_cpus(const fs::path& root, MachineFacts& facts) {
  const std::string cpuinfo = contents(root / "proc/cpuinfo");
  const std::string flags = fmt::format(" {} ", field(cpuinfo, "flags"));
  facts.cpu_model = field(cpuinfo, "model name");
  facts.is_arm = !field(cpuinfo, "CPU implementer").empty();
  facts.cpu_has_pt = flags.find(" intel_pt ") != std::string::npos;
  facts.online_cpus =
      std::max<std::uint64_t>(1, count_cpus(value_in(root / "sys/devices/system/cpu/online")));
  facts.offline_cpus = value_in(root / "sys/devices/system/cpu/offline");

  const std::string type = value_in(root / "sys/hypervisor/type");
  const std::string product = value_in(root / "sys/class/dmi/id/product_name");
  if (flags.find(" hypervisor ") != std::string::npos) {
    facts.hypervisor = "/proc/cpuinfo has the flag hypervisor";
  } else if (!type.empty()) {
    facts.hypervisor = "/sys/hypervisor/type is " + type;
  } else if (product.find("Virtual") != std::string::npos || product.starts_with("KVM")) {
    facts.hypervisor = "the firmware calls this machine " + product;
  }
}

void read_units(const fs::path& root, MachineFacts& facts) {
  const fs::path pmus = root / "sys/bus/event_source/devices";
  for (const std::string& name : names_in(pmus)) {
    const std::string cpus = value_in(pmus / name / "cpus");
    if (name == "cpu") facts.core_pmus.push_back(name);
    if (name != "cpu" && !cpus.empty()) facts.core_pmus.push_back(fmt::format("{} (CPUs {})", name, cpus));
  }
  facts.has_pt = is_there(pmus / "intel_pt");
  for (const std::string& name : names_in(pmus / "intel_pt/caps"))
    facts.pt_capabilities[name] = number(value_in(pmus / "intel_pt/caps" / name), 16).value_or(0);

  facts.has_cs_etm = is_there(pmus / "cs_etm");
  facts.perf_sinks = names_in(pmus / "cs_etm/sinks");
  const fs::path devices = root / "sys/bus/coresight/devices";
  for (const std::string& name : names_in(devices)) {
    // The STM is a source too, but of what software writes.
    if (is_there(devices / name / "enable_source") && name.find("stm") == std::string::npos)
      facts.coresight_sources.push_back(name);
    if (is_there(devices / name / "enable_sink") || name.starts_with("trbe"))
      facts.coresight_sinks.push_back(name);
  }
}

void read_rights(const fs::path& root, MachineFacts& facts) {
  const fs::path settings = root / "proc/sys/kernel";
  facts.has_proc = is_there(settings);
  facts.paranoid = number<std::int64_t>(value_in(settings / "perf_event_paranoid"));
  facts.kptr_restrict = number<std::int64_t>(value_in(settings / "kptr_restrict")).value_or(0);
  facts.mlock_kb = number<std::uint32_t>(value_in(settings / "perf_event_mlock_kb")).value_or(516);
  const std::string limit = field(contents(root / "proc/self/limits"), "Max locked memory");
  if (!limit.starts_with("unlimited")) facts.locked_memory = number(limit).value_or(0);

  // Capabilities within a user namespace do not count for perf.
  const std::string users = value_in(root / "proc/self/uid_map");
  if (!users.empty() && users != "0 0 4294967295") return;
  const std::uint64_t held = number(field(contents(root / "proc/self/status"), "CapEff"), 16).value_or(0);
  enum Capability : std::uint8_t { ipc_lock = 14, sys_admin = 21, syslog = 34, perfmon = 38 };
  const auto has = [held](Capability capability) { return (held >> capability & 1) != 0; };
  facts.may_monitor = has(perfmon) || has(sys_admin);
  facts.may_lock = has(ipc_lock);
  facts.may_see_kernel = has(syslog);
}

}  // namespace

MachineFacts read_machine(const fs::path& root) {
  MachineFacts facts;
  read_cpus(root, facts);
  read_units(root, facts);
  read_rights(root, facts);
  return facts;
}

}  // namespace tracedec::doctor
