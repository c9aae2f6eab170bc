#include "core/batch.h"

#include "core/address_space.h"
#include "core/block_table.h"

namespace tracedec {

const Block& Batch::block(BlockId id) const { return (*table)[id]; }

std::uint64_t Batch::address(BlockId id) const { return space->address_of(block(id)); }

std::string_view Batch::image_path(BlockId id) const { return table->code().image(block(id).image).path; }

std::uint64_t reached_before(const Batch& batch, std::size_t event) {
  const std::size_t position = batch.events[event].position;
  for (; event < batch.events.size() && batch.events[event].position == position; ++event) {
    if (batch.events[event].kind != EventKind::time) return batch.events[event].ip;
  }
  return position < batch.blocks.size() ? batch.address(batch.blocks[position]) : batch.next_ip;
}

}  // namespace tracedec
