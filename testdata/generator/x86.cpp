#include "generator/x86.h"

#include <algorithm>
#include <array>

namespace tracedec::generator {

namespace {

bool is_prefix(std::uint8_t byte, int bits) {
  constexpr std::array<std::uint8_t, 11> legacy{0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
                                                0x66, 0x67, 0xf0, 0xf2, 0xf3};
  const bool rex = bits == 64 && byte >> 4 == 4;
  return rex || std::ranges::find(legacy, byte) != legacy.end();
}

InstructionClass direct(Branch branch, ByteView operand, std::size_t size) {
  if (operand.size() != size) return {};
  std::int64_t displacement = 0;
  for (std::size_t i = 0; i < size; ++i) displacement |= std::int64_t{operand[i]} << (8 * i);
  if (operand.back() >= 0x80) displacement -= std::int64_t{1} << (8 * size);
  return {branch, displacement};
}

InstructionClass after_0f(ByteView rest) {
  if (rest.empty()) return {};
  if (rest[0] >> 4 == 8) return direct(Branch::conditional, rest.subspan(1), 4);
  if (rest[0] == 0x05 || rest[0] == 0x34) return {Branch::system_call};  // syscall, sysenter
  return {};
}

InstructionClass after_ff(ByteView rest) {
  if (rest.empty()) return {};
  switch (rest[0] >> 3 & 7) {
    case 2: return {Branch::indirect_call};
    case 4: return {Branch::indirect_jump};
    case 3:
    case 5: return {Branch::far};
    default: return {};
  }
}

}  // namespace

InstructionClass classify_x86(ByteView instruction, int bits) {
  while (!instruction.empty() && is_prefix(instruction[0], bits)) instruction = instruction.subspan(1);
  if (instruction.empty()) return {};
  const std::uint8_t opcode = instruction[0];
  const ByteView rest = instruction.subspan(1);

  const bool loop_or_jrcxz = opcode >= 0xe0 && opcode <= 0xe3;
  if (opcode >> 4 == 7 || loop_or_jrcxz) return direct(Branch::conditional, rest, 1);
  switch (opcode) {
    case 0x0f: return after_0f(rest);
    case 0xff: return after_ff(rest);
    case 0xe8: return direct(Branch::call, rest, 4);
    case 0xe9: return direct(Branch::jump, rest, 4);
    case 0xeb: return direct(Branch::jump, rest, 1);
    case 0xc2: return {rest.size() == 2 ? Branch::ret : Branch::none};
    case 0xc3: return {Branch::ret};
    case 0x9a:                                                              // call far
    case 0xea:                                                              // jmp far
    case 0xca:                                                              // ret far, with an operand
    case 0xcb:                                                              // ret far
    case 0xcf: return {Branch::far};                                        // iret
    case 0xcc: return {Branch::system_call};                                // int3
    case 0xcd: return {rest.empty() ? Branch::none : Branch::system_call};  // int
    default: return {};
  }
}

}  // namespace tracedec::generator
