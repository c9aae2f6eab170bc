#include "symbolize/disassembler.h"

#include <algorithm>
#include <array>

#include <capstone.h>
#include <fmt/format.h>

#include "core/block_table.h"
#include "core/late_library.h"
#include "symbolize/llvm_disassembler.h"
#include "symbolize/x86.h"

namespace tracedec {
namespace {

struct Capstone : LateLibrary {
  Capstone() : LateLibrary(CAPSTONE_SONAME) {}

  decltype(&cs_open) open = find<decltype(cs_open)>("cs_open");
  decltype(&cs_close) close = find<decltype(cs_close)>("cs_close");
  decltype(&cs_disasm) disassemble = find<decltype(cs_disasm)>("cs_disasm");
  decltype(&cs_free) free = find<decltype(cs_free)>("cs_free");
};

const Capstone& capstone() {
  static const Capstone library;
  return library;
}

void open_capstone(Isa isa, csh* handle) {
  switch (isa) {
    case Isa::x86_64: capstone().open(CS_ARCH_X86, CS_MODE_64, handle); break;
    case Isa::x86_32: capstone().open(CS_ARCH_X86, CS_MODE_32, handle); break;
    case Isa::x86_16: capstone().open(CS_ARCH_X86, CS_MODE_16, handle); break;
    case Isa::a64: capstone().open(CS_ARCH_ARM64, CS_MODE_ARM, handle); break;
    case Isa::a32: capstone().open(CS_ARCH_ARM, CS_MODE_ARM, handle); break;
    case Isa::t32: capstone().open(CS_ARCH_ARM, CS_MODE_THUMB, handle); break;
  }
}

/// In these opcode groups, new instructions are old ones with a prefix, or former no-ops. Capstone 4 gives
/// the old meaning: xsave for ptwrite, rdseed for rdpid.
bool x86_misleads_capstone(Bytes bytes) {
  constexpr auto groups = std::to_array<std::uint8_t>({0x01, 0x09, 0x18, 0x1c, 0xae, 0xc7});
  const Bytes opcode = x86::after_prefixes(bytes);
  return opcode.size() >= 2 && opcode[0] == 0x0f && std::ranges::count(groups, opcode[1]) != 0;
}

/// Likewise for the M profile, which gives meanings to what the A profile leaves unpredictable.
bool t32_misleads_capstone(Bytes bytes) {
  struct Encoding {
    std::uint32_t mask;
    std::uint32_t value;
  };
  constexpr auto m_profile = std::to_array<Encoding>({
      {0xff07'0000, 0x4704'0000},  // BXNS, BLXNS
      {0xffff'ffff, 0xe97f'e97f},  // SG
      {0xfff0'f03f, 0xe840'f000},  // TT
      {0xffff'0000, 0xe89f'0000},  // CLRM
      {0xfff0'c000, 0xea50'8000},  // CSEL and its kin
      {0xfff0'800d, 0xea50'000d},  // Long shifts
      {0xf800'c001, 0xf000'c001},  // Loops and branch futures
      {0xffff'ff00, 0xf3af'8000},  // PAC, AUT, BTI
      {0xfff0'0fe0, 0xfb50'0f00},  // AUTG, BXAUT
      {0xffbf'0e00, 0xec9f'0a00},  // VSCCLRM
      {0xffe0'0f00, 0xec20'0a00},  // VLLDM, VLSTM
  });
  std::uint32_t word = bytes[1] << 24 | bytes[0] << 16;
  if (bytes.size() == 4) word |= bytes[3] << 8 | bytes[2];
  return std::ranges::any_of(m_profile, [&](Encoding one) { return (word & one.mask) == one.value; });
}

bool starts_with_any(std::string_view text, std::span<const std::string_view> mnemonics) {
  return std::ranges::any_of(mnemonics,
                             [&](std::string_view mnemonic) { return text.starts_with(mnemonic); });
}

bool misleads_capstone(Isa isa, Bytes bytes, std::string_view text) {
  if (!is_arm(isa)) return x86_misleads_capstone(bytes);
  // New hints, barriers and system registers, which Capstone gives by number or by an older name.
  constexpr auto open_ended = std::to_array<std::string_view>({"hint", "sys", "mrs", "msr", "dsb"});
  if (isa == Isa::a64) return starts_with_any(text, open_ended);
  // Armv8 has few coprocessor instructions, and puts vector instructions in the space of the others.
  constexpr auto reused =
      std::to_array<std::string_view>({"hint", "cdp", "ldc", "stc", "mcr", "mrc", "mrrc"});
  return starts_with_any(text, reused) || (isa == Isa::t32 && t32_misleads_capstone(bytes));
}

}  // namespace

Disassembler::~Disassembler() {
  for (auto& [isa, handle] : handles_) capstone().close(&handle);
}

std::string Disassembler::capstone_text(Isa isa, Bytes bytes, std::uint64_t address) {
  if (!capstone().is_whole()) return {};
  const auto [entry, is_new] = handles_.try_emplace(isa);
  if (is_new) open_capstone(isa, &entry->second);

  cs_insn* decoded = nullptr;
  if (capstone().disassemble(entry->second, bytes.data(), bytes.size(), address, 1, &decoded) != 1) return {};
  std::string text;
  // Another length means that Capstone took it for some older instruction.
  if (decoded->size == bytes.size())
    text = decoded->op_str[0] == '\0' ? decoded->mnemonic
                                      : fmt::format("{} {}", decoded->mnemonic, decoded->op_str);
  capstone().free(decoded, 1);
  return text;
}

std::string Disassembler::text(Isa isa, Bytes bytes, std::uint64_t address) {
  std::string text = capstone_text(isa, bytes, address);
  if (!text.empty() && !misleads_capstone(isa, bytes, text)) return text;
  const auto newer = disassemble_with_llvm(isa, bytes, address);
  if (newer && newer->length == bytes.size()) return newer->text;
  return !text.empty() ? text : fmt::format(".byte {:#04x}", fmt::join(bytes, ", "));
}

}  // namespace tracedec
