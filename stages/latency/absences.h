#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/threads.h"

namespace tracedec {

/// When each thread was on no CPU, by the context switches.
class Absences {
 public:
  struct Sum {
    std::uint64_t count = 0;
    std::uint64_t time_ns = 0;
  };

  explicit Absences(const Sideband& sideband);

  /// None if the recording does not tell.
  std::optional<Sum> between(std::optional<std::int32_t> tid, std::uint64_t from_ns,
                             std::uint64_t to_ns) const;

 private:
  bool is_known_;
  std::map<std::int32_t, std::vector<TimeRange>> by_tid_;  // In order.
};

}  // namespace tracedec
