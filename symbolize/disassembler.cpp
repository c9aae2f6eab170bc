#include "symbolize/disassembler.h"

#include <algorithm>
#include <array>

#include <capstone.h>
#include <fmt/format.h>

#include "symbolize/llvm_disassembler.h"
#include "symbolize/x86.h"

namespace tracedec {
namespace {

cs_mode mode_of(Isa isa) {
  switch (isa) {
    case Isa::x86_64: return CS_MODE_64;
    case Isa::x86_32: return CS_MODE_32;
    case Isa::x86_16: return CS_MODE_16;
    default: break;
  }
  return CS_MODE_64;
}

/// In these opcode groups, new instructions are old ones with a prefix, or former no-ops. Capstone 4 gives
/// the old meaning: xsave for ptwrite, rdseed for rdpid.
bool misleads_capstone(Bytes bytes) {
  constexpr auto groups = std::to_array<std::uint8_t>({0x01, 0x09, 0x18, 0x1c, 0xae, 0xc7});
  const Bytes opcode = x86::after_prefixes(bytes);
  return opcode.size() >= 2 && opcode[0] == 0x0f && std::ranges::count(groups, opcode[1]) != 0;
}

}  // namespace

Disassembler::~Disassembler() {
  for (auto& [isa, handle] : handles_) cs_close(&handle);
}

std::string Disassembler::text(Isa isa, Bytes bytes, std::uint64_t address) {
  const auto [entry, is_new] = handles_.try_emplace(isa);
  if (is_new) cs_open(CS_ARCH_X86, mode_of(isa), &entry->second);

  std::string text;
  cs_insn* decoded = nullptr;
  if (cs_disasm(entry->second, bytes.data(), bytes.size(), address, 1, &decoded) == 1) {
    // Another length means that Capstone took it for some older instruction.
    if (decoded->size == bytes.size()) {
      text = decoded->op_str[0] == '\0' ? decoded->mnemonic
                                        : fmt::format("{} {}", decoded->mnemonic, decoded->op_str);
    }
    cs_free(decoded, 1);
  }
  if (!text.empty() && !misleads_capstone(bytes)) return text;
  const auto newer = disassemble_with_llvm(isa, bytes, address);
  if (newer && newer->length == bytes.size()) return newer->text;
  return !text.empty() ? text : fmt::format(".byte {:#04x}", fmt::join(bytes, ", "));
}

}  // namespace tracedec
