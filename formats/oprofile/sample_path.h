#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/sideband.h"

namespace tracedec::oprofile {

/// What a sample file's path below `samples/current` says of it.
struct SamplePath {
  struct Code {
    enum class Kind : std::uint8_t {
      file,
      module,
      kernel,           ///< With keys from the start of its text.
      unplaced_kernel,  ///< With addresses for keys.
      anonymous,
    };
    Kind kind{};
    std::string name{};
    std::uint64_t start = 0;  ///< Of anonymous memory.
  };

  Code program{};
  Code image{};
  std::optional<Code> callee{};  ///< If it has arcs.
  std::string event{};
  std::uint64_t period = 0;
  std::uint64_t unit_mask = 0;
  std::int32_t pid = unknown_id;
  std::int32_t tid = unknown_id;
  std::int32_t cpu = unknown_id;
};

/// None if it is not that of a sample file.
std::optional<SamplePath> parse_sample_path(const std::string& path);

}  // namespace tracedec::oprofile
