#include "stages/block_counter.h"

#include "core/batch.h"

namespace tracedec {

Measures BlockCounts::measures() const {
  Measures measures{.common = {Weight::instructions}, .stacks = false};
  if (metered.cycles > 0) measures.common.insert(Weight::cycles);
  if (metered.time > 0) measures.common.insert(Weight::time);
  return measures;
}

bool BlockCounter::consume(const Batch& batch) {
  std::size_t done = 0;
  for (std::size_t i = 0; i < batch.events.size(); ++i) {
    const std::size_t position = batch.events[i].position;
    if (position > done) count(batch, done, position, reached_before(batch, i));
    done = position;
  }
  count(batch, done, batch.blocks.size(), batch.next_ip);
  return true;
}

void BlockCounter::count(const Batch& batch, std::size_t first, std::size_t end, std::uint64_t next_ip) {
  std::uint64_t instructions = 0;
  for (std::size_t i = end; i-- > first;) {
    const BlockId id = batch.blocks[i];
    Entry& entry = entries_[id];
    if (entry.space != batch.space) [[unlikely]] {
      entry.space = batch.space;
      entry.start = batch.address(id);
      entry.end = entry.start + table_[id].size;
      entry.instructions = table_[id].lengths.size();
    }
    ++entry.executions;
    if (!batch.cycles.empty()) entry.cycles += batch.cycles[i];
    if (!batch.durations.empty()) entry.duration_ns += batch.durations[i];
    entry.fallen_through += next_ip == entry.end ? 1 : 0;
    entry.undecided += next_ip == no_address ? 1 : 0;
    instructions += entry.instructions;
    next_ip = entry.start;
  }
  if (!batch.cycles.empty()) metered_.cycles += instructions;
  if (!batch.durations.empty()) metered_.time += instructions;
}

BlockCounts BlockCounter::counts() {
  BlockCounts counts{.metered = metered_};
  for (BlockId id = 0; id < entries_.size(); ++id) {
    if (const BlockSums& sums = entries_[id]; sums.executions > 0) counts.blocks.emplace_back(id, sums);
  }
  return counts;
}

}  // namespace tracedec
