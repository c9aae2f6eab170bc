#include "core/batch.h"

#include <numeric>

#include "core/address_space.h"
#include "core/block_names.h"

namespace tracedec {

const Block& Batch::block(BlockId id) const { return (*table)[id]; }

std::uint64_t Batch::address(BlockId id) const { return space->address_of(block(id)); }

std::string_view Batch::image_path(BlockId id) const { return table->code().image(block(id).image).path; }

std::string_view Batch::function(BlockId id) const { return names->function(id).name; }

std::vector<SourceLine> Batch::source(BlockId id, std::size_t instruction) const {
  const Block& whole = block(id);
  if (instruction >= whole.lengths.size()) return {};
  const auto before = whole.lengths.first(instruction);
  const Location& location =
      names->symbols().locate(whole.image, std::accumulate(before.begin(), before.end(), whole.offset));
  std::vector<SourceLine> lines{{location.scope->name, location.file, location.line}};
  for (const Scope* scope = location.scope; scope->is_inlined(); scope = scope->parent)
    lines.push_back({scope->parent->name, scope->call_file, scope->call_line});
  return lines;
}

std::uint64_t reached_before(const Batch& batch, std::size_t event) {
  const std::size_t position = batch.events[event].position;
  for (; event < batch.events.size() && batch.events[event].position == position; ++event) {
    if (batch.events[event].kind != EventKind::time) return batch.events[event].ip;
  }
  return position < batch.blocks.size() ? batch.address(batch.blocks[position]) : batch.next_ip;
}

}  // namespace tracedec
