#include "stages/annotation/block_counter.h"

#include "core/batch.h"
#include "core/calls.h"

namespace tracedec {

bool BlockCounter::consume(const Batch& batch) {
  if (!batch.cycles.empty()) measures_.common.insert(Weight::cycles);
  if (!batch.durations.empty()) measures_.common.insert(Weight::time);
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
  for (std::size_t i = end; i-- > first;) {
    const BlockId id = batch.blocks[i];
    Counts& counts = counts_[id];
    if (counts.space != batch.space) [[unlikely]] {
      counts.space = batch.space;
      counts.start = batch.address(id);
      counts.end = counts.start + table_[id].size;
    }
    ++counts.executions;
    if (!batch.cycles.empty()) counts.cycles += batch.cycles[i];
    if (!batch.durations.empty()) counts.duration_ns += batch.durations[i];
    counts.fallen_through += next_ip == counts.end ? 1 : 0;
    counts.undecided += next_ip == no_address ? 1 : 0;
    next_ip = counts.start;
  }
}

void BlockCounter::add_to(Annotator& annotator) {
  for (BlockId id = 0; id < counts_.size(); ++id) {
    const Counts& counts = counts_[id];
    if (counts.executions == 0) continue;
    const Block& block = table_[id];
    const std::size_t size = block.lengths.size();
    const bool may_have_condition = block.isa == Isa::a32 || block.isa == Isa::t32;
    const bool has_condition =
        block.branch == Branch::conditional ||
        (may_have_condition && block.branch != Branch::none && counts.fallen_through > 0);
    Annotator::Place place{block.image, block.offset, block.isa};
    for (std::size_t i = 0; i < size; place.offset += block.lengths[i++]) {
      const auto share = [&](std::uint64_t whole) {
        return share_of(whole, i + 1, size) - share_of(whole, i, size);
      };
      Weights self;
      self.add(Weight::instructions, counts.executions);
      self.add(Weight::cycles, share(counts.cycles));
      self.add(Weight::time, share(counts.duration_ns));
      if (i + 1 < size || !has_condition) {
        annotator.add(place, self);
      } else {
        annotator.add(place, self, counts.executions - counts.undecided - counts.fallen_through,
                      counts.fallen_through);
      }
    }
  }
}

}  // namespace tracedec
