#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/code.h"
#include "core/recording.h"

namespace tracedec {

/// What `info` tells of a recording.
struct Description {
  struct Thread {
    std::int32_t pid;
    std::int32_t tid;
    std::string_view comm;
  };

  const Recording& recording;
  std::vector<Thread> threads{};
  std::vector<const Image*> images{};
  std::vector<std::string_view> workarounds{};
  std::optional<std::uint64_t> calls{};  ///< If they were recorded as such.
  std::uint64_t discarded_events = 0;
  std::vector<std::string> warnings{};
};

}  // namespace tracedec
