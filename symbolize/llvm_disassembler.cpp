#include "symbolize/llvm_disassembler.h"

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>

#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>

#include "core/block_table.h"

namespace tracedec {
namespace {

struct Dispose {
  void operator()(void* context) const { LLVMDisasmDispose(context); }
};
using Disassembler = std::unique_ptr<void, Dispose>;

struct Dialect {
  Isa isa;
  const char* triple;
  const char* features = "";
};

constexpr const char* aarch32_features = "+crypto,+crc,+fullfp16,+fp16fml,+dotprod,+bf16,+i8mm,+ras,+sb";

/// Code does not say which profile it is for, so T32 has two, tried in this order.
constexpr auto dialects = std::to_array<Dialect>({
    {Isa::x86_64, "x86_64-unknown-linux"},
    {Isa::x86_32, "i386-unknown-linux"},
    {Isa::x86_16, "i386-unknown-linux-code16"},
    {Isa::a64, "aarch64-none-elf", "+all"},
    {Isa::a32, "armv8.9a-none-eabi", aarch32_features},
    {Isa::t32, "thumbv8.1m.main-none-eabi", "+mve.fp,+fp64,+pacbti"},
    {Isa::t32, "thumbv8.9a-none-eabi", aarch32_features},
});

void register_targets() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86Disassembler();
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64Disassembler();
  LLVMInitializeARMTargetInfo();
  LLVMInitializeARMTargetMC();
  LLVMInitializeARMDisassembler();
}

Disassembler create(const Dialect& dialect) {
  // LLVM keeps its targets in a registry for the whole process.
  static std::once_flag registered;
  std::call_once(registered, register_targets);
  Disassembler disassembler(
      LLVMCreateDisasmCPUFeatures(dialect.triple, "", dialect.features, nullptr, 0, nullptr, nullptr));
  if (!disassembler) return disassembler;
  if (!is_arm(dialect.isa)) {
    LLVMSetDisasmOptions(disassembler.get(), LLVMDisassembler_Option_AsmPrinterVariant);  // Intel syntax
  }
  LLVMSetDisasmOptions(disassembler.get(), LLVMDisassembler_Option_PrintImmHex);
  return disassembler;
}

std::optional<Disassembly> disassemble(const Disassembler& disassembler, Bytes bytes, std::uint64_t address) {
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

}  // namespace

std::optional<Disassembly> disassemble_with_llvm(Isa isa, Bytes bytes, std::uint64_t address) {
  thread_local std::array<Disassembler, dialects.size()> disassemblers;
  for (std::size_t i = 0; i < dialects.size(); ++i) {
    if (dialects[i].isa != isa) continue;
    Disassembler& disassembler = disassemblers[i];
    if (!disassembler) disassembler = create(dialects[i]);
    auto result = disassembler ? disassemble(disassembler, bytes, address) : std::nullopt;
    if (!result) continue;
    // LLVM would put the conditions of IT and VPT on whichever instructions it is given next.
    const std::string& text = result->text;
    if (isa == Isa::t32 && (text.starts_with("it") || text.starts_with("vpt") || text.starts_with("vpst"))) {
      disassembler.reset();
    }
    return result;
  }
  return std::nullopt;
}

}  // namespace tracedec
