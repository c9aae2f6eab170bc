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
};

/// The one thread that a stream's trace belongs to, or `unknown_id`.
inline std::int32_t thread_of(const TraceStream& stream) {
  return stream.cpu == unknown_id && !stream.runs.empty() ? stream.runs.front().tid : unknown_id;
}

}  // namespace tracedec
