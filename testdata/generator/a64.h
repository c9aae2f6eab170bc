#pragma once

#include <cstdint>

#include "generator/step.h"

namespace tracedec::generator {

/// Classifies one A64 instruction. An ISB counts as a jump to the next, since ETMv4 gives it an atom.
constexpr InstructionClass classify_a64(std::uint32_t word) {
  const auto direct = [&](Branch branch, int lowest_bit, int bits) {
    const std::int64_t words = static_cast<std::int32_t>(word << (32 - lowest_bit - bits)) >> (32 - bits);
    return InstructionClass{branch, 4 * words - 4};
  };
  if ((word & 0xfc000000) == 0x14000000) return direct(Branch::jump, 0, 26);
  if ((word & 0xfc000000) == 0x94000000) return direct(Branch::call, 0, 26);
  if ((word & 0xff000000) == 0x54000000) return direct(Branch::conditional, 5, 19);  // b.cond
  if ((word & 0x7e000000) == 0x34000000) return direct(Branch::conditional, 5, 19);  // cbz, cbnz
  if ((word & 0x7e000000) == 0x36000000) return direct(Branch::conditional, 5, 14);  // tbz, tbnz
  // With pointer authentication or without.
  if ((word & 0xfeff0000) == 0xd61f0000) return {Branch::indirect_jump};
  if ((word & 0xfeff0000) == 0xd63f0000) return {Branch::indirect_call};
  if ((word & 0xffff0000) == 0xd65f0000) return {Branch::ret};
  if ((word & 0xffe0001f) == 0xd4000001) return {Branch::system_call};
  if ((word & 0xfffff0ff) == 0xd50330df) return {Branch::jump, 0};
  return {};
}

}  // namespace tracedec::generator
