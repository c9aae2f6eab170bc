#include "symbolize/disassembler.h"

#include <capstone.h>
#include <fmt/format.h>

#include "symbolize/llvm_disassembler.h"

namespace tracedec {
namespace {

cs_mode mode_of(Isa isa) {
  switch (isa) {
    case Isa::x86_64: return CS_MODE_64;
    case Isa::x86_32: return CS_MODE_32;
    case Isa::x86_16: return CS_MODE_16;
  }
  return CS_MODE_64;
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
  if (!text.empty()) return text;
  const auto newer = disassemble_with_llvm(isa, bytes, address);
  if (newer && newer->length == bytes.size()) return newer->text;
  return fmt::format(".byte {:#04x}", fmt::join(bytes, ", "));
}

}  // namespace tracedec
