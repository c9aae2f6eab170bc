#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tracedec {

/// Stands for a pid, tid or CPU that the recording does not give.
inline constexpr std::int32_t unknown_id = -1;

inline std::optional<std::int32_t> known(std::int32_t id) {
  return id != unknown_id ? std::optional(id) : std::nullopt;
}

/// When a side-band record took effect: nanoseconds if `Sideband::timed`, else its place in the file.
/// What was there before the recording began has moment 0.
using Moment = std::uint64_t;

/// The kernel's path. Its mapping has the name of a symbol appended, and that symbol's address for an offset.
inline constexpr std::string_view kernel_image = "[kernel.kallsyms]";

/// Executable memory. Data mappings are left out.
struct MappingRecord {
  Moment moment = 0;
  std::int32_t pid = unknown_id;  ///< `unknown_id`: in every address space, as the kernel is.
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  std::uint64_t file_offset = 0;
  std::string path{};
  std::string build_id{};  ///< Lower-case hex; empty if none was recorded.
  bool kernel = false;
  bool in_place = false;  ///< `path` is in the recording's folder, as a memory dump is.
};

struct TaskRecord {
  enum class Kind : std::uint8_t {
    rename,
    exec,  ///< Also renames.
    fork,  ///< A new thread, and a new process if `pid != parent_pid`.
  };
  Kind kind{};
  Moment moment = 0;
  std::int32_t pid = unknown_id;
  std::int32_t tid = unknown_id;
  std::int32_t parent_pid = unknown_id;
  std::int32_t parent_tid = unknown_id;
  std::string comm{};
};

/// From `time_ns` on, `cpu` runs this thread; with `tid == unknown_id`, some thread that is not named.
struct SwitchRecord {
  std::uint64_t time_ns = 0;
  std::int32_t cpu = unknown_id;
  std::int32_t pid = unknown_id;
  std::int32_t tid = unknown_id;
};

/// Kernel code that is in no file, such as a BPF program or a trampoline.
struct KernelSymbolRecord {
  Moment moment = 0;
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  std::string name{};
  std::vector<std::uint8_t> code{};  ///< Empty unless the recording has it.
  bool is_bpf = false;
  bool is_removed = false;
};

/// The kernel changed its own code. Either side is empty where there was, or is, none.
struct PatchRecord {
  Moment moment = 0;
  std::uint64_t address = 0;
  std::vector<std::uint8_t> before{};
  std::vector<std::uint8_t> after{};
};

/// What the operating system said while the trace was taken. Each list is in file order.
struct Sideband {
  bool timed = false;
  bool has_all_switches = false;
  std::vector<MappingRecord> mappings{};
  std::vector<TaskRecord> tasks{};
  std::vector<SwitchRecord> switches{};
  std::vector<KernelSymbolRecord> kernel_symbols{};
  std::vector<PatchRecord> patches{};
  std::string kernel_release{};
  std::string kernel_folder{};  ///< With `kcore` and `kallsyms` from when the recording began.
  /// Turns a JIT's timestamps into moments, given whether they are the CPU's counter. None if it cannot.
  std::function<std::optional<Moment>(std::uint64_t stamp, bool is_counter)> jit_moment{};
};

}  // namespace tracedec
