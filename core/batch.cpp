#include "core/address_space.h"
#include "core/block_table.h"
#include "tracedec/flow.h"

namespace tracedec {

const Block& Batch::block(BlockId id) const { return (*table)[id]; }

std::uint64_t Batch::address(BlockId id) const { return space->address_of(block(id)); }

std::string_view Batch::image_path(BlockId id) const { return table->code().image(block(id).image).path; }

}  // namespace tracedec
