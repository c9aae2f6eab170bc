#include "core/block_table.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace tracedec {

BlockTable::BlockTable(const Code& code) : code_(code), pages_(page_limit) {}

BlockId BlockTable::add(const Key& key, const Entry& block) {
  const auto [entry, is_new] = ids_.try_emplace(key, size_);
  return is_new ? append(block) : entry->second;
}

BlockId BlockTable::adopt(const Block& block) {
  const std::lock_guard lock(mutex_);
  return append({block});
}

BlockId BlockTable::append(const Entry& block) {
  const BlockId id = size_++;
  Entry*& page = pages_.at(id / page_size);
  if (page == nullptr) page = std::pmr::polymorphic_allocator<Entry>(&arena_).allocate(page_size);
  std::construct_at(&page[id % page_size], block);
  return id;
}

std::optional<BlockId> BlockTable::block_at(ImageId image, std::uint64_t offset, Isa isa) {
  const Key key{offset, image, 0, isa};
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = ids_.find(key); known != ids_.end()) return known->second;
  }

  // Decoded without the lock: two workers may do it twice, but neither waits.
  const Bytes bytes = code_.image(image).at(offset);
  Entry block{{.offset = offset, .image = image, .isa = isa}};
  std::array<std::uint8_t, longest_block> lengths;
  std::size_t count = 0;
  while (count < longest_block && block.branch == Branch::none && block.size < bytes.size()) {
    const auto instruction = code_.instruction(isa, bytes.subspan(block.size));
    if (!instruction) break;
    lengths[count++] = instruction->length;
    block.size += instruction->length;
    block.effects |= static_cast<std::uint8_t>(1U << static_cast<unsigned>(instruction->effect));
    block.branch = instruction->branch;
    block.direct = instruction->direct;
    block.changes_isa = instruction->changes_isa;
    block.displacement = instruction->displacement;
    if (instruction->effect == Effect::barrier || instruction->effect == Effect::wait) break;
  }
  if (count == 0) return std::nullopt;

  const std::lock_guard lock(mutex_);
  auto* kept = static_cast<std::uint8_t*>(arena_.allocate(count, 1));
  std::copy_n(lengths.begin(), count, kept);
  block.lengths = {kept, count};
  return add(key, block);
}

BlockId BlockTable::prefix(BlockId id, std::size_t count) {
  const Block& whole = (*this)[id];
  if (count >= whole.lengths.size()) return id;
  Block part{
      .offset = whole.offset, .image = whole.image, .lengths = whole.lengths.first(count), .isa = whole.isa};
  part.size = std::accumulate(part.lengths.begin(), part.lengths.end(), std::uint32_t{0});
  const std::lock_guard lock(mutex_);
  return add({part.offset, part.image, static_cast<std::uint16_t>(count), part.isa},
             {part, static_cast<const Entry&>(whole).effects});
}

std::optional<BlockId> BlockTable::joined(BlockId first, BlockId second) {
  const Block& head = (*this)[first];
  const Block& tail = (*this)[second];
  if (head.branch != Branch::none || head.image != tail.image || head.isa != tail.isa ||
      head.offset + head.size != tail.offset) {
    return std::nullopt;
  }
  const auto whole = block_at(head.image, head.offset, head.isa);
  const std::size_t count = head.lengths.size() + tail.lengths.size();
  if (!whole || count > (*this)[*whole].lengths.size()) return std::nullopt;
  return prefix(*whole, count);
}

Effect BlockTable::effect(const Block& block, std::uint64_t offset_in_block) const {
  const Bytes bytes = code_.image(block.image).at(block.offset + offset_in_block);
  return code_.instruction(block.isa, bytes).value_or(Instruction{}).effect;
}

}  // namespace tracedec
