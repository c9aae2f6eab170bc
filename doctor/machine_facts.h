#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tracedec::doctor {

/// What sysfs and procfs say of recording, for this process. Its texts have no control characters.
struct MachineFacts {
  bool has_proc = false;
  std::string cpu_model{};
  bool is_arm = false;
  bool cpu_has_pt = false;
  std::string hypervisor{};  ///< What shows that there is one.
  std::string offline_cpus{};
  std::uint64_t online_cpus = 1;
  std::vector<std::string> core_pmus{};  ///< One for each kind of core, with its CPUs.

  bool has_pt = false;
  std::map<std::string, std::uint64_t, std::less<>> pt_capabilities{};
  bool has_cs_etm = false;
  std::vector<std::string> coresight_sources{};
  std::vector<std::string> coresight_sinks{};
  std::vector<std::string> perf_sinks{};  ///< Those that perf can name.

  std::optional<std::int64_t> paranoid{};
  std::int64_t kptr_restrict = 0;
  std::uint64_t mlock_kb = 0;
  std::optional<std::uint64_t> locked_memory{};  ///< In bytes; none if it has no limit.
  bool may_monitor = false;                      ///< CAP_PERFMON or CAP_SYS_ADMIN.
  bool may_lock = false;                         ///< CAP_IPC_LOCK.
  bool may_see_kernel = false;                   ///< CAP_SYSLOG.
};

/// Only reads, and only below `root`/sys and `root`/proc.
MachineFacts read_machine(const std::filesystem::path& root);

}  // namespace tracedec::doctor
