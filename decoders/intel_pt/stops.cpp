#include "decoders/intel_pt/stops.h"

#include <algorithm>

#include "decoders/block_graph.h"

namespace tracedec::pt {
namespace {

Stop at_end_if(bool condition, const Block& block) {
  return condition ? Stop(block.lengths.size()) : std::nullopt;
}

bool is_filtered_out(const AtEndOfTracing& setting, std::uint64_t address) {
  const auto mapping = setting.space.find(address);
  const auto admits = [&](const AddressFilter& filter) {
    if (filter.path.empty()) return address - filter.start < filter.size;
    return mapping && setting.table.code().image(mapping->image).path == filter.path &&
           mapping->offset_of(address) - filter.start < filter.size;
  };
  return !setting.config.filters.empty() && std::ranges::none_of(setting.config.filters, admits);
}

}  // namespace

Stop at_decision(const Block& block, std::uint64_t /*address*/) {
  return at_end_if(needs_trace(block), block);
}

Stop at_indirect_branch(const Block& block, std::uint64_t /*address*/) {
  return at_end_if(block.branch != Branch::none && !block.direct, block);
}

Stop before_address(const Block& block, std::uint64_t address, std::uint64_t next_ip) {
  if (next_ip - address < block.size) {
    std::uint64_t at = address;
    std::size_t count = 0;
    while (at < next_ip) at += block.lengths[count++];
    if (at == next_ip) return count;
  }
  return at_end_if(!needs_trace(block) && taken_target(block, address) == next_ip, block);
}

Stop at_effect(const BlockTable& table, const Block& block, Effect effect) {
  if (!BlockTable::may_have(block, effect)) return std::nullopt;
  std::uint64_t offset = 0;
  for (std::size_t i = 0; i < block.lengths.size(); offset += block.lengths[i++]) {
    if (table.effect(block, offset) == effect) return i + 1;
  }
  return std::nullopt;
}

Stop AtEndOfTracing::operator()(const Block& block, std::uint64_t address) const {
  if (target == no_address) {
    if (const Stop stop = at_effect(table, block, Effect::sets_page_table)) return stop;
    if (const Stop stop = at_decision(block, address)) return stop;
  }
  if (const Stop stop = at_indirect_branch(block, address)) return stop;
  if (target != no_address) {
    const bool falls_there = block.branch == Branch::conditional && address + block.size == target;
    return at_end_if(falls_there || taken_target(block, address) == target, block);
  }
  // SKL014: a direct branch out of the filters may lose its target.
  const bool may_lack_target = config.errata.skl014 && block.direct;
  return at_end_if(may_lack_target && is_filtered_out(*this, taken_target(block, address)), block);
}

}  // namespace tracedec::pt
