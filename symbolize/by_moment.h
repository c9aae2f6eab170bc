#pragma once

#include <algorithm>
#include <vector>

namespace tracedec {

/// Side-band records in the order in which they took effect; those of one moment stay in file order.
template <typename Record>
std::vector<const Record*> by_moment(const std::vector<Record>& records) {
  std::vector<const Record*> sorted;
  sorted.reserve(records.size());
  for (const Record& record : records) sorted.push_back(&record);
  std::ranges::stable_sort(sorted, {}, &Record::moment);
  return sorted;
}

}  // namespace tracedec
