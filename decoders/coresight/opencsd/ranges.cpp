#include "decoders/coresight/opencsd/ranges.h"

#include <algorithm>
#include <cstring>

namespace tracedec::opencsd {
namespace {

/// OpenCSD reads this much even for a 16-bit instruction.
constexpr std::size_t word_size = 4;

/// RET, B.EQ or BEQ.W, as it lies in memory. All recent branches are 32 bits long, and none of them links.
std::uint32_t older_branch_like(const Block& block) {
  if (block.isa == Isa::a64) {
    const auto words = static_cast<std::uint32_t>(block.displacement / 4 + 1);
    return block.direct ? 0x54000000 | (words & 0x7ffff) << 5 : 0xd65f03c0;
  }
  const auto halfwords = static_cast<std::uint32_t>(block.displacement / 2);
  const std::uint32_t first = 0xf000 | (halfwords >> 19 & 1) << 10 | (halfwords >> 11 & 0x3f);
  const std::uint32_t second =
      0x8000 | (halfwords >> 17 & 1) << 13 | (halfwords >> 18 & 1) << 11 | (halfwords & 0x7ff);
  return second << 16 | first;
}

}  // namespace

std::optional<BlockId> Ranges::block_at(std::uint64_t address, Isa isa) {
  return graphs_.graph(flow_.space(), isa).block_at(address);
}

std::size_t Ranges::read_code(std::uint64_t address, std::optional<Isa> isa, std::span<std::uint8_t> into) {
  const auto mapping = flow_.space().find(address);
  const Bytes code = mapping ? table_.code().image(mapping->image).at(mapping->offset_of(address)) : Bytes();
  if (code.empty()) return 0;
  const std::size_t size = std::min({into.size(), code.size(), mapping->end - address});
  std::copy_n(code.data(), size, into.data());

  const auto id = isa ? block_at(address, *isa) : std::nullopt;
  if (!id) return size;
  const Block& block = table_[*id];
  const std::size_t last = block.size - block.lengths.back();
  // Only up to the branch, since OpenCSD caches what it is given.
  if (last + word_size > into.size()) return std::min(size, last);
  if (table_.effect(block, last) == Effect::recent) {
    const std::uint32_t older = older_branch_like(block);
    std::memcpy(&into[last], &older, word_size);
  }
  // The code may end with a 16-bit instruction.
  if (size < last + word_size) std::fill(&into[size], into.data() + last + word_size, 0);
  return last + word_size;
}

bool Ranges::continues_open_block(const Range& range) const {
  return has_open_block() && range.start == next_ip_ && range.isa == table_[open_].isa;
}

std::optional<std::uint64_t> Ranges::add(const Range& range) {
  if (range.end <= range.start) return range.start;
  if (!continues_open_block(range)) close_block();

  passed_.clear();
  BlockId id = open_;
  std::size_t count = open_count_;
  for (std::uint64_t address = range.start;; count = 0) {
    if (count == 0) {
      const auto next = block_at(address, range.isa);
      if (!next) return address;
      id = *next;
    }
    const Block& block = table_[id];
    while (address < range.end && count < block.lengths.size()) address += block.lengths[count++];
    if (address == range.end) break;
    if (address > range.end || block.branch != Branch::none) return address - block.lengths[count - 1];
    passed_.push_back(id);
  }

  for (const BlockId passed : passed_) flow_.add(passed);
  open_ = id;
  open_count_ = count;
  next_ip_ = range.end;
  const Block& block = table_[id];
  if (count < block.lengths.size()) return std::nullopt;
  close_block();
  if (block.branch != Branch::none && range.last_taken) {
    next_ip_ = block.direct ? taken_target(block, range.end - block.size) : no_address;
  }
  return std::nullopt;
}

void Ranges::close_block() {
  if (has_open_block()) flow_.add(table_.prefix(open_, std::exchange(open_count_, 0)));
}

void Ranges::leave() {
  close_block();
  next_ip_ = no_address;
}

}  // namespace tracedec::opencsd
