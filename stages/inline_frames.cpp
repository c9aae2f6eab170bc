#include "stages/inline_frames.h"

namespace tracedec {

const Location& InlineFrames::coarse(const Location& location) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): locations live as long as the session
  if (detail_ == Detail::line) return location;
  if (const Location* known = by_scope_[location.scope->id]) return *known;
  const Scope* scope = location.scope;
  while (detail_ == Detail::function && scope->is_inlined()) scope = scope->parent;
  if (by_scope_[scope->id] == nullptr)
    by_scope_[scope->id] = &coarse_.emplace_back(Location{scope->id, scope});
  const Location* shared = by_scope_[scope->id];
  by_scope_[location.scope->id] = shared;
  return *shared;
}

const std::vector<BlockPart>& InlineFrames::divide(BlockId id) {
  const Block& block = table_[id];
  std::vector<BlockPart>& parts = parts_[id];
  std::uint32_t offset = 0;
  for (std::uint32_t i = 0; i < block.lengths.size(); offset += block.lengths[i++]) {
    const Location* location = &coarse(symbols_.locate(block.image, block.offset + offset));
    if (parts.empty() || parts.back().location != location) parts.push_back({location, i, i, offset});
    ++parts.back().end;
    parts.back().last_offset = offset;
  }
  return parts;
}

}  // namespace tracedec
