#include "stages/symbol_ranges.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace tracedec {

SymbolCounts SymbolRanges::counts() {
  SymbolCounts counts;
  std::map<const Function*, OutOfRange> cases;
  for (BlockId id = 0; id < executions_.size(); ++id) {
    const std::uint64_t executions = executions_[id];
    if (executions == 0) continue;
    const Block& block = table_[id];
    std::uint64_t offset = block.offset;
    for (const std::uint8_t length : block.lengths) {
      const Function& function = symbols_.function_at(block.image, offset);
      const std::uint64_t address = std::exchange(offset, offset + length) + function.link_bias;
      if (function.coverage != Coverage::out_of_range) {
        (function.coverage == Coverage::named ? counts.named : counts.unnamed) += executions;
        continue;
      }
      const auto& [name, start, end] = function.neighbour;
      const auto [entry, is_new] = cases.try_emplace(&function);
      OutOfRange& found = entry->second;
      if (is_new) found = {std::string(function.image), address, 0, name, start, end};
      found.address = std::min(found.address, address);
      found.instructions += executions;
      counts.out_of_range += executions;
    }
  }
  for (auto& [function, found] : cases) counts.cases.push_back(std::move(found));
  std::ranges::sort(counts.cases, {}, [](const OutOfRange& found) {
    return std::tuple(~found.instructions, std::string_view(found.image), found.address);
  });
  if (counts.cases.size() > Ledger::list_limit) counts.cases.resize(Ledger::list_limit);
  return counts;
}

}  // namespace tracedec
