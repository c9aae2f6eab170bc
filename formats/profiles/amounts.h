#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "core/profile.h"
#include "formats/listing/spelling.h"
#include "formats/text/text.h"
#include "tracedec/ledger.h"

/// How the reports word what they have measured.
namespace tracedec {

/// The common ones, and then the counters.
inline std::vector<Weight> weights_in(const Measures& measures) {
  std::vector<Weight> weights(measures.common.begin(), measures.common.end());
  for (std::size_t i = 0; i < measures.counters.size(); ++i) weights.push_back(counter_weight(i));
  return weights;
}

inline double per_cent(std::uint64_t part, std::uint64_t whole) {
  return 100 * static_cast<double>(part) / static_cast<double>(std::max<std::uint64_t>(whole, 1));
}

inline std::string amount(Weight weight, std::uint64_t value) {
  return weight == Weight::time ? text::duration(value) : text::grouped(value);
}

/// These two are not for counters.
inline std::string_view unit_name(Weight weight) {
  return weight == Weight::time ? "ns" : weight_names[static_cast<std::size_t>(weight)];
}
inline std::string amount_with_unit(Weight weight, std::uint64_t value) {
  return amount(weight, value) + (weight == Weight::time ? "" : ' ' + std::string(unit_name(weight)));
}

inline std::string json_counters(const Weights& weights, const Measures& measures,
                                 const listing::Spelling& json) {
  std::string object = "{";
  for (std::size_t i = 0; i < measures.counters.size(); ++i) {
    if (i > 0) object += ',';
    object += json.text(measures.counters[i]) + ':' + std::to_string(weights[counter_weight(i)]);
  }
  return object + '}';
}

inline std::uint64_t gap_count(const Ledger& ledger) {
  std::uint64_t gaps = 0;
  for (const auto& [cause, count] : ledger.gap_counts) gaps += count;
  return gaps;
}

/// The last line of a table that was cut short; empty if it was not.
inline std::string more_rows(std::size_t count) {
  return count > 0 ? "# and " + text::counted(count, "more row") + "; --top 0 lists all\n" : "";
}

}  // namespace tracedec
