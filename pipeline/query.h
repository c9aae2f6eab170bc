#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/period.h"

namespace tracedec::analysis {

/// What to show of the flow, and how.
struct Query {
  std::string view{};  ///< From `view_names`. Default: ranges, or calls if the input has only those.
  std::optional<Period> period{};
  bool frames = false;
  std::string by{};      ///< From `grouping_names`. The default depends on the report.
  std::string weight{};  ///< From `weight_names`, or an event's name. Default: the first that the input has.
  std::optional<std::size_t> top{};
  std::string function{};
  bool latency = false;
  std::optional<std::size_t> slowest{};
  bool html = false;
  std::string export_format{};  ///< From `export_names`.
  std::string binary{};
  std::vector<std::pair<std::string, std::string>> source_map{};  ///< Old and new prefixes.

  std::string within{};
  std::optional<std::uint32_t> depth{};
  std::uint64_t min_duration_ns = 0;
  std::optional<std::uint64_t> last{};
};

}  // namespace tracedec::analysis
