#include "core/block_table.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

namespace tracedec {
namespace {

/// By the top bits, which are the best of a product.
std::size_t home_of(std::uint32_t hash, std::size_t slot_count) { return hash * slot_count >> 32; }

}  // namespace

BlockTable::BlockTable(const Code& code) : code_(code), pages_(page_limit) {}

std::uint32_t BlockTable::Key::hash() const {
  const std::uint64_t mixed = offset ^ std::uint64_t{image} << 32 ^ count << 48;
  return static_cast<std::uint32_t>(mixed * 0x9e3779b97f4a7c15 >> 32) | 1;
}

BlockTable::Slot& BlockTable::slot_for(const Key& key) {
  const std::uint32_t hash = key.hash();
  for (std::size_t at = home_of(hash, slots_.size());; at = (at + 1) & (slots_.size() - 1)) {
    Slot& slot = slots_[at];
    if (slot.hash == 0) return slot;
    if (slot.hash != hash) continue;
    const auto& entry = static_cast<const Entry&>((*this)[slot.id]);
    if (key == Key{entry.offset, entry.image, entry.is_prefix ? entry.lengths.size() : 0, entry.isa})
      return slot;
  }
}

BlockId BlockTable::add(const Key& key, const Entry& block) {
  if (2 * std::size_t{size_} >= slots_.size()) {
    for (const Slot& old : std::exchange(slots_, std::vector<Slot>(4 * slots_.size()))) {
      if (old.hash == 0) continue;
      std::size_t at = home_of(old.hash, slots_.size());
      while (slots_[at].hash != 0) at = (at + 1) & (slots_.size() - 1);
      slots_[at] = old;
    }
  }
  Slot& slot = slot_for(key);
  if (slot.hash == 0) slot = {key.hash(), append(block)};
  return slot.id;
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
    if (const Slot& known = slot_for(key); known.hash != 0) return known.id;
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
  return add({part.offset, part.image, count, part.isa},
             {part, static_cast<const Entry&>(whole).effects, true});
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
