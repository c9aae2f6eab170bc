#pragma once

#include <cstdint>

#include "core/profile.h"

namespace tracedec {

/// The distance between synthesized samples.
struct Period {
  Weight unit{};  ///< Instructions, cycles or time.
  std::uint64_t length = 1;
};

}  // namespace tracedec
