#include "stages/inlined_calls.h"

namespace tracedec {

std::uint64_t InlinedCalls::shared_depths(const Scope& one, const Scope& other) {
  const Scope* a = &one;
  const Scope* b = &other;
  while (a != b && (a->is_inlined() || b->is_inlined())) {
    const Scope*& deeper = a->depth > b->depth ? a : b;
    deeper = deeper->parent;
  }
  return 2 * bit(*a) - 1;
}

void InlinedCalls::learn(BlockId id, Facts& facts) {
  const Block& block = table_[id];
  const auto parts = frames_.parts(id);
  facts.last = parts.back().location->scope;
  facts.is_cut_short = block.branch == Branch::none;
  std::uint64_t offset = block.offset;
  for (const BlockPart& part : parts) {
    for (std::size_t i = part.first; i < part.end; offset += block.lengths[i++]) {
      for (const Scope* copy : symbols_.copies_entered_at(block.image, offset)) {
        if (!is_called(*copy)) continue;
        facts.entries.push_back({copy, &part});
        facts.begun |= bit(*copy) & shared_depths(*copy, *facts.last);
      }
    }
  }
}

}  // namespace tracedec
