#pragma once

#include <cstdint>
#include <optional>
#include <string>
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
  bool in_place =
      false;  ///< `path` is part of the recording, such as a memory dump: no other place is tried.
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

/// What the operating system said while the trace was taken. Each list is in file order.
struct Sideband {
  bool timed = false;
  std::vector<MappingRecord> mappings{};
  std::vector<TaskRecord> tasks{};
  std::vector<SwitchRecord> switches{};
};

}  // namespace tracedec
