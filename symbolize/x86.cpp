#include "symbolize/x86.h"

#include <algorithm>
#include <array>

#include <Zydis/Decoder.h>

#include "symbolize/llvm_disassembler.h"

namespace tracedec::x86 {
namespace {

ZydisDecoder make_decoder(ZydisMachineMode mode, ZydisStackWidth width) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, mode, width);
  ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
  return decoder;
}

const ZydisDecoder& decoder_for(Isa isa) {
  static const std::array decoders{make_decoder(ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64),
                                   make_decoder(ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32),
                                   make_decoder(ZYDIS_MACHINE_MODE_LEGACY_16, ZYDIS_STACK_WIDTH_16)};
  return decoders[static_cast<std::size_t>(isa)];
}

/// For opcode FF, by the reg field of its ModRM byte.
Branch indirect_branch(unsigned reg) {
  switch (reg) {
    case 2: return Branch::call;
    case 3: return Branch::far_call;
    case 4: return Branch::jump;
    case 5: return Branch::far_jump;
    default: return Branch::none;
  }
}

Branch one_byte_branch(unsigned opcode, unsigned reg) {
  if ((opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0) return Branch::conditional;  // jcc, loop, jcxz
  switch (opcode) {
    case 0xe8: return Branch::call;
    case 0xe9:
    case 0xeb: return Branch::jump;
    case 0xc2:
    case 0xc3: return Branch::ret;
    case 0x9a:  // call far
    case 0xcc:  // int3
    case 0xcd:  // int
    case 0xf1:  // int1
      return Branch::far_call;
    case 0xca:  // retf
    case 0xcb:
    case 0xcf:  // iret
      return Branch::far_return;
    case 0xea: return Branch::far_jump;
    case 0xff: return indirect_branch(reg);
    default: return Branch::none;
  }
}

void classify_two_byte(const ZydisDecodedInstruction& decoded, Instruction& instruction) {
  if ((decoded.opcode & 0xf0) == 0x80) instruction.branch = Branch::conditional;
  switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_VMCALL: instruction.branch = Branch::far_call; break;
    case ZYDIS_MNEMONIC_SYSRET:
    case ZYDIS_MNEMONIC_SYSEXIT:
    case ZYDIS_MNEMONIC_UIRET: instruction.branch = Branch::far_return; break;
    case ZYDIS_MNEMONIC_VMLAUNCH:
    case ZYDIS_MNEMONIC_VMRESUME:
      instruction.branch = Branch::far_return;
      instruction.effect = Effect::enters_guest;
      break;
    case ZYDIS_MNEMONIC_PTWRITE: instruction.effect = Effect::ptwrite; break;
    case ZYDIS_MNEMONIC_MOV:
      if (decoded.opcode == 0x22 && decoded.raw.modrm.reg == 3 && decoded.raw.rex.R == 0) {
        instruction.effect = Effect::sets_page_table;
      }
      break;
    default: break;
  }
}

Instruction classify(const ZydisDecodedInstruction& decoded) {
  Instruction instruction{.length = decoded.length};
  if (decoded.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY) return instruction;
  if (decoded.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT) {
    instruction.branch = one_byte_branch(decoded.opcode, decoded.raw.modrm.reg);
  } else if (decoded.opcode_map == ZYDIS_OPCODE_MAP_0F) {
    classify_two_byte(decoded, instruction);
  }
  if (instruction.branch != Branch::none && decoded.raw.imm[0].is_relative != 0) {
    instruction.direct = true;
    instruction.displacement = decoded.raw.imm[0].value.s;
  }
  return instruction;
}

/// What Zydis 4.0 does not know: FRED's returns, APX and the latest vector extensions.
std::optional<Instruction> decode_newer(Isa isa, Bytes bytes) {
  const auto disassembly = disassemble_with_llvm(isa, bytes, 0);
  if (!disassembly) return std::nullopt;
  Instruction instruction{.length = static_cast<std::uint8_t>(disassembly->length), .effect = Effect::recent};
  std::string_view text = disassembly->text;
  if (text.starts_with("notrack ")) text.remove_prefix(text.find_first_not_of(' ', text.find(' ')));
  // All of APX's new branches are indirect; PT reports the target of jmpabs too.
  if (text.starts_with("eret")) instruction.branch = Branch::far_return;
  if (text.starts_with("jmp")) instruction.branch = Branch::jump;
  if (text.starts_with("call")) instruction.branch = Branch::call;
  if (text.starts_with("ptwrite")) instruction.effect = Effect::ptwrite;
  // LLVM takes prefixes that fit nothing after them for an instruction of their own.
  if (after_prefixes(bytes.first(instruction.length)).empty()) return std::nullopt;
  return instruction;
}

}  // namespace

Bytes after_prefixes(Bytes bytes) {
  constexpr auto legacy =
      std::to_array<std::uint8_t>({0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf0, 0xf2, 0xf3});
  const auto is_prefix = [&](std::uint8_t byte) {
    return (byte & 0xf0) == 0x40 || std::ranges::count(legacy, byte) != 0;
  };
  return {std::ranges::find_if_not(bytes, is_prefix), bytes.end()};
}

std::optional<Instruction> decode(Isa isa, Bytes bytes) {
  ZydisDecodedInstruction decoded;
  const ZyanStatus status =
      ZydisDecoderDecodeInstruction(&decoder_for(isa), nullptr, bytes.data(), bytes.size(), &decoded);
  if (ZYAN_SUCCESS(status)) return classify(decoded);
  // LLVM lets any instruction have a lock prefix.
  return status != ZYDIS_STATUS_ILLEGAL_LOCK ? decode_newer(isa, bytes) : std::nullopt;
}

}  // namespace tracedec::x86
