#include "symbolize/llvm_disassembler.h"

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>

#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>

namespace tracedec {
namespace {

using Disassembler = std::unique_ptr<void, decltype(&LLVMDisasmDispose)>;

Disassembler create(const char* triple) {
  // LLVM keeps its targets in a registry for the whole process.
  static std::once_flag registered;
  std::call_once(registered, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86Disassembler();
  });
  Disassembler disassembler(LLVMCreateDisasm(triple, nullptr, 0, nullptr, nullptr), LLVMDisasmDispose);
  if (disassembler) {
    LLVMSetDisasmOptions(disassembler.get(), LLVMDisassembler_Option_AsmPrinterVariant);  // Intel syntax
    LLVMSetDisasmOptions(disassembler.get(), LLVMDisassembler_Option_PrintImmHex);
  }
  return disassembler;
}

const char* triple_of(Isa isa) {
  switch (isa) {
    case Isa::x86_64: return "x86_64-unknown-linux";
    case Isa::x86_32: return "i386-unknown-linux";
    case Isa::x86_16: return "i386-unknown-linux-code16";
    default: break;
  }
  return "";
}

}  // namespace

std::optional<Disassembly> disassemble_with_llvm(Isa isa, Bytes bytes, std::uint64_t address) {
  thread_local Disassembler disassembler(nullptr, LLVMDisasmDispose);
  thread_local Isa made_for{};
  if (!disassembler || made_for != isa) disassembler = create(triple_of(isa));
  made_for = isa;
  if (!disassembler) return std::nullopt;

  std::array<std::uint8_t, 15> code{};
  const std::size_t size = std::min(bytes.size(), code.size());
  std::copy_n(bytes.begin(), size, code.begin());
  std::array<char, 160> line{};
  const std::size_t length =
      LLVMDisasmInstruction(disassembler.get(), code.data(), size, address, line.data(), line.size());
  if (length == 0) return std::nullopt;

  std::string text = line.data();
  std::ranges::replace_if(text, [](char c) { return c == '\t' || c == '\n'; }, ' ');
  text.erase(0, text.find_first_not_of(' '));
  return Disassembly{length, text};
}

}  // namespace tracedec
