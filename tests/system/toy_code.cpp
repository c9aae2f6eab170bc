#include "toy_code.h"

#include "support/shell.h"

namespace tracedec::test {

using generator::Branch;
using generator::Bytes;

void ToyCode::add(Branch branch, const Bytes& x86, std::uint32_t arm) {
  instructions.push_back({bytes.size(), arch == Arch::x86 ? x86.size() : 4, branch});
  if (arch == Arch::x86) {
    generator::put(bytes, x86);
  } else {
    generator::put(bytes, arm, 4);
  }
}

void ToyCode::add_piece(char piece, std::mt19937_64& random) {
  constexpr std::uint32_t arm_nop = 0xd503201f;
  const std::vector<Bytes> nops{{0x90}, {0x66, 0x90}, {0x0f, 0x1f, 0x00}, {0x0f, 0x1f, 0x44, 0x00, 0x00}};
  if (piece == 'w') {
    const std::size_t start = instructions.size();
    for (std::uint64_t count = 1 + random() % 6; count > 0; --count)
      add(Branch::none, nops[random() % nops.size()], arm_nop);
    const std::uint64_t back = instructions[start].offset - bytes.size();
    add(Branch::conditional, {0x75, static_cast<std::uint8_t>(back - 2)},
        0x54000001 | static_cast<std::uint32_t>(back / 4 & 0x7ffff) << 5);
    instructions.back().loop_start = start;
  }
  if (piece == 'p') add(Branch::none, nops.back(), arm_nop);
  if (piece == 'c') add(Branch::indirect_call, {0xff, 0xd0}, 0xd63f0000);
  if (piece == 'd') add(Branch::call, {0xe8, 0, 0, 0, 0}, 0x94000000);
  if (piece == 'j') add(Branch::indirect_jump, {0xff, 0xe0}, 0xd61f0000);
  if (piece == 'r') add(Branch::ret, {0xc3}, 0xd65f03c0);
  if (piece == 's') add(Branch::system_call, {0x0f, 0x05}, 0xd4000001);
  if (piece == 'i') add(Branch::far, {0x48, 0xcf}, 0xd69f03e0);
}

ToyCode::ToyCode(Arch for_arch, std::uint64_t load_address, std::string_view text, std::uint64_t seed)
    : arch(for_arch), base(load_address) {
  std::mt19937_64 random(seed);
  for (const std::string& word : split(text, ' ')) {
    Function& function = functions[word.substr(0, word.find(':'))];
    function = {.offset = bytes.size(), .legs = {instructions.size()}};
    std::vector<std::uint64_t> direct_calls;
    for (const char piece : word.substr(word.find(':') + 1)) {
      if (piece == 'p' || piece == 'd') function.patch_sites.push_back(bytes.size());
      if (piece == 'd') direct_calls.push_back(bytes.size());
      add_piece(piece, random);
      if (piece != 'w' && piece != 'p') function.legs.push_back(instructions.size());
    }
    function.size = bytes.size() - function.offset;
    for (const std::uint64_t call : direct_calls) {
      const std::uint64_t distance = bytes.size() - call;
      bytes[arch == Arch::x86 ? call + 1 : call] =
          static_cast<std::uint8_t>(arch == Arch::x86 ? distance - 5 : distance / 4);
    }
  }
}

generator::ByteView ToyCode::bytes_of(const std::string& function) const {
  return generator::ByteView(bytes).subspan(functions.at(function).offset, functions.at(function).size);
}

}  // namespace tracedec::test
