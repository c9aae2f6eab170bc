#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/profile.h"

namespace tracedec {

enum class Grouping : std::uint8_t { function, inlined, line, image, thread };
inline constexpr auto grouping_names =
    std::to_array<std::string_view>({"function", "inline", "line", "image", "thread"});

/// A profile, added up by one key.
struct Report {
  struct Caller {
    std::string_view name{};
    std::string_view image{};
    std::uint64_t samples = 0;
  };
  struct Row {
    std::string name{};
    std::string_view image{};
    const Function* function = nullptr;  ///< The real one that the row is about, if any.
    std::string_view file{};             ///< By line.
    std::uint32_t line = 0;
    Profile::Thread thread{};  ///< By thread.
    std::uint64_t calls = 0;
    Weights self{};
    Weights total{};                ///< With all that ran below it. Recursion counts once.
    std::vector<Caller> callers{};  ///< By the profile's arcs, the most frequent first.
  };

  Grouping by{};
  Weight weight{};
  Measures measures{};
  Weights sum{};
  std::vector<Row> rows{};  ///< By self weight, then by name.
};

}  // namespace tracedec
