#pragma once

#include <cstdint>
#include <vector>

#include "core/profile.h"
#include "tracedec/gap.h"

namespace tracedec {

/// What each thread ran when, and where its gaps are. The size does not depend on the recording's.
struct Activity {
  /// Work is instructions or samples. Without time, the axis is the work of all threads so far.
  struct Column {
    std::uint32_t index = 0;
    /// In each of `functions`, and then in all others.
    std::vector<std::uint64_t> work{};
  };
  /// Gaps of one cause that lie close together.
  struct Mark {
    std::uint64_t start = 0;
    std::uint64_t end = 0;  ///< Where the flow went on after the last.
    std::uint64_t count = 0;
    Gap first{};
  };
  struct Lane {
    Profile::Thread thread{};
    std::uint32_t threads = 1;  ///< The last lane has all that are left.
    std::vector<Column> columns{};
    std::vector<Mark> marks{};
  };

  bool is_of_calls = false;  ///< Work is then nanoseconds.
  bool has_time = false;
  std::uint64_t start = 0;
  std::uint64_t column_width = 1;
  std::uint32_t column_count = 0;
  std::uint64_t untimed_work = 0;            ///< Came before its thread's first timestamp.
  std::vector<const Function*> functions{};  ///< Those with the most work.
  std::vector<Lane> lanes{};
};

}  // namespace tracedec
