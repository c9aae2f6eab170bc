#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tracedec {

/// How often the lines, functions and branches of one source file ran. Those that have code but never ran
/// are there too.
struct FileCoverage {
  /// A conditional branch instruction.
  struct Decision {
    std::uint64_t executions = 0;
    std::uint64_t taken = 0;
    std::uint64_t not_taken = 0;
  };

  std::map<std::uint32_t, std::uint64_t> lines{};
  std::map<std::pair<std::uint32_t, std::string_view>, std::uint64_t> calls{};  ///< By line and name.
  std::map<std::uint32_t, std::vector<Decision>> decisions{};                   ///< By line.
};

/// By path.
using LineCoverage = std::map<std::string, FileCoverage>;

}  // namespace tracedec
