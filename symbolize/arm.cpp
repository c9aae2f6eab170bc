// Encodings are from the Arm Architecture Reference Manuals for the A and M profiles, written as there: the
// highest bit first, with x for any value.

#include "symbolize/arm.h"

#include <cstring>
#include <string_view>

namespace tracedec::arm {
namespace {

class Pattern {
 public:
  /// A pattern of 16 bits is for the upper half of a word.
  consteval Pattern(const char* bits) {
    std::uint32_t bit = 1U << 31;
    for (const char digit : std::string_view(bits)) {
      if (digit == ' ') continue;
      if (digit != 'x') mask_ |= bit;
      if (digit == '1') value_ |= bit;
      bit >>= 1;
    }
  }
  bool fits(std::uint32_t word) const { return (word & mask_) == value_; }

 private:
  std::uint32_t mask_ = 0;
  std::uint32_t value_ = 0;
};

/// An instruction word. A T32 instruction has its first halfword on top.
struct Word {
  std::uint32_t value;

  bool is(Pattern pattern) const { return pattern.fits(value); }
  std::int64_t bits(unsigned high, unsigned low) const {
    return value >> low & ((1U << (high - low + 1)) - 1);
  }
  std::int64_t bit(unsigned at) const { return bits(at, at); }
};

std::int64_t sign_extended(std::int64_t value, unsigned width) {
  return (value ^ 1LL << (width - 1)) - (1LL << (width - 1));
}

Instruction indirect(Branch branch) { return {.branch = branch}; }
Instruction having(Effect effect) { return {.effect = effect}; }

/// `distance` is from the instruction's own address, until `decode` corrects it.
Instruction direct(Branch branch, std::int64_t distance, bool changes_isa = false) {
  return {.branch = branch, .direct = true, .changes_isa = changes_isa, .displacement = distance};
}

Instruction recent(Instruction instruction) {
  instruction.effect = Effect::recent;
  return instruction;
}

Instruction a64_register_branch(Word word) {
  if (word.is("1101011 0 010 11111 00001x 11111") && word.bits(4, 0) != 31) {
    return recent(indirect(Branch::ret));  // RETAASPPCR
  }
  if (word.is("1101011 x 000 11111 0000")) return indirect(Branch::jump);        // BR, BRAA and so on
  if (word.is("1101011 x 001 11111 0000")) return indirect(Branch::call);        // BLR, BLRAA and so on
  if (word.is("1101011 0 010 11111 0000")) return indirect(Branch::ret);         // RET, RETAA
  if (word.is("1101011 0 100 11111 0000")) return indirect(Branch::far_return);  // ERET, ERETAA
  if (word.is("1101011 0 111 11111 00000x 11111 00000"))
    return recent(indirect(Branch::far_return));  // TEXIT
  return {};
}

Instruction classify_a64(Word word) {
  if (!word.is("xxx101")) return {};  // Not in the group of branches and system instructions.
  const auto to = [&](Branch branch, unsigned high, unsigned low) {
    return direct(branch, 4 * sign_extended(word.bits(high, low), high - low + 1));
  };
  if (word.is("000101")) return to(Branch::jump, 25, 0);
  if (word.is("100101")) return to(Branch::call, 25, 0);
  if (word.is("01010100") || word.is("x011010")) return to(Branch::conditional, 23, 5);  // B.cc, BC.cc, CBZ
  if (word.is("x011011")) return to(Branch::conditional, 18, 5);                         // TBZ
  if (word.is("x111010")) return recent(to(Branch::conditional, 13, 5));                 // CBcc, CBBcc, CBHcc
  if (word.is("1101011")) return a64_register_branch(word);
  if (word.is("01010101 00x xxxxxxxxxxxxxxxx 11111")) return recent(indirect(Branch::ret));  // RETAASPPC
  if (word.is("11010101 00000011 0011 xxxx 110 11111") ||                                    // ISB
      word.is("11010101 00100011 0011 0000 011")) {                                          // TSTART
    return having(Effect::barrier);
  }
  if (word.is("11010101 00000011 0010 0000 01x 11111") || word.is("11010101 00000011 0001 0000 00x")) {
    return having(Effect::wait);  // WFE, WFI, WFET, WFIT
  }
  return {};
}

Instruction classify_a32_unconditional(Word word) {
  if (word.is("1111 101")) {
    return direct(Branch::call, 8 + 4 * sign_extended(word.bits(23, 0), 24) + 2 * word.bit(24), true);  // BLX
  }
  if (word.is("1111 100 xx0x1")) return indirect(Branch::far_return);                 // RFE
  if (word.is("1111 0101 0111 xxxx xxxx xxxx 0110")) return having(Effect::barrier);  // ISB
  return {};
}

/// Data processing with the PC as its destination.
Instruction classify_a32_arithmetic(Word word) {
  const bool sets_nothing = word.is("xxxx 00x 10");  // Comparisons, and what shares their space.
  const bool multiply_or_load = word.is("xxxx 000 xxxxx xxxx xxxx xxxx 1xx1");
  if (sets_nothing || multiply_or_load || word.bits(15, 12) != 15) return {};
  if (word.bit(20) != 0) return indirect(Branch::far_return);
  return indirect(word.is("xxxx 0001101 0 0000 1111 00000000 1110") ? Branch::ret : Branch::jump);
}

Instruction classify_a32(Word word) {
  if (word.is("1111")) return classify_a32_unconditional(word);
  if (word.is("xxxx 101")) {
    const Branch plain = word.is("1110") ? Branch::jump : Branch::conditional;
    return direct(word.bit(24) != 0 ? Branch::call : plain, 8 + 4 * sign_extended(word.bits(23, 0), 24));
  }
  if (word.is("xxxx 00010010 xxxxxxxxxxxx 0011")) return indirect(Branch::call);      // BLX
  if (word.is("xxxx 00010010 xxxxxxxxxxxx 0001 1110")) return indirect(Branch::ret);  // BX LR
  if (word.is("xxxx 00010010 xxxxxxxxxxxx 0001") || word.is("xxxx 00010010 xxxxxxxxxxxx 0010")) {
    return indirect(Branch::jump);  // BX, BXJ
  }
  if (word.is("xxxx 00010110 xxxxxxxxxxxx 0110")) return indirect(Branch::far_return);  // ERET
  if (word.is("xxxx 00110010 0000 1111 0000 0000 001")) return having(Effect::wait);
  if (word.is("xxxx 1110 0000 0111 xxxx 1111 1001 0101"))
    return having(Effect::barrier);                                          // ISB, through CP15
  const Branch load = word.bits(19, 16) == 13 ? Branch::ret : Branch::jump;  // From the stack?
  if (word.is("xxxx 100 xxxx1 xxxx 1"))
    return indirect(word.bit(22) != 0 ? Branch::far_return : load);  // LDM
  if (word.is("xxxx 010 xx0x1 xxxx 1111") || word.is("xxxx 011 xx0x1 xxxx 1111 xxxxxxx 0"))
    return indirect(load);  // LDR
  return word.is("xxxx 00") ? classify_a32_arithmetic(word) : Instruction{};
}

Instruction classify_t16(Word word) {
  if (word.is("1101") && !word.is("1101 111"))
    return direct(Branch::conditional, 4 + 2 * sign_extended(word.bits(23, 16), 8));
  if (word.is("11100")) return direct(Branch::jump, 4 + 2 * sign_extended(word.bits(26, 16), 11));
  if (word.is("1011 x0x1"))
    return direct(Branch::conditional, 4 + 64 * word.bit(25) + 2 * word.bits(23, 19));  // CBZ
  if (word.is("01000111 1")) return indirect(Branch::call);                             // BLX
  if (word.is("01000111 0 1110") || word.is("10111101") || word.is("01000110 1 1110 111")) {
    return indirect(Branch::ret);  // BX LR; POP; MOV PC, LR
  }
  if (word.is("01000111 0") || word.is("010001x0 1 xxxx 111")) return indirect(Branch::jump);  // BX, MOV, ADD
  return word.is("10111111 001x 0000") ? having(Effect::wait) : Instruction{};
}

/// The space of BLX that has the lowest bit set, which Armv8.1-M uses for loops.
Instruction classify_t32_loop(Word word) {
  const std::int64_t distance = 4 * word.bits(10, 1) + 2 * word.bit(11);
  if (word.is("11110 00000xx 1111 1100") && word.bits(21, 20) != 3)
    return recent(direct(Branch::conditional, 4 - distance));  // LE
  if (word.is("11110 0000100 xxxx 1100") || word.is("11110 00000xx xxxx 1100")) {
    return recent(direct(Branch::conditional, 4 + distance));  // WLS, WLSTP
  }
  return {};
}

Instruction classify_t32_control(Word word) {
  const std::int64_t sign = word.bit(26);
  if (word.bit(14) != 0 || word.bit(12) != 0) {
    const bool exchanges = word.bit(12) == 0;
    if (exchanges && word.bit(0) != 0) return classify_t32_loop(word);
    const std::int64_t halfwords = sign << 23 | (word.bit(13) ^ sign ^ 1) << 22 |
                                   (word.bit(11) ^ sign ^ 1) << 21 | word.bits(25, 16) << 11 |
                                   word.bits(10, 0);
    return direct(word.bit(14) != 0 ? Branch::call : Branch::jump, 4 + 2 * sign_extended(halfwords, 24),
                  exchanges);
  }
  if (!word.is("11110 x 111")) {
    const std::int64_t halfwords =
        sign << 19 | word.bit(11) << 18 | word.bit(13) << 17 | word.bits(21, 16) << 11 | word.bits(10, 0);
    return direct(Branch::conditional, 4 + 2 * sign_extended(halfwords, 20));
  }
  if (word.is("11110 0111100")) return indirect(Branch::jump);        // BXJ
  if (word.is("11110 0111101")) return indirect(Branch::far_return);  // SUBS PC, LR; ERET
  if (word.is("11110 0111011 1111 10001111 0110")) return having(Effect::barrier);
  return word.is("11110 0111010 1111 10000000 0000001") ? having(Effect::wait) : Instruction{};
}

Instruction classify_t32(Word word) {
  if (word.is("11110 xxxxxxxxxxx 1")) return classify_t32_control(word);
  if (word.is("11101000 1101 xxxx 1111 0000 000")) return indirect(Branch::jump);                 // TBB, TBH
  if (word.is("1110100 000x1") || word.is("1110100 110x1")) return indirect(Branch::far_return);  // RFE
  if (word.is("11101110 0000 0111 xxxx 1111 1001 0101")) return having(Effect::barrier);  // ISB, through CP15
  // With the PC as its base, the pattern of LDM is CLRM.
  const bool loads_pc =
      (word.is("1110100 xx0x1 xxxx 1") && word.bits(19, 16) != 15) || word.is("11111000 x101 xxxx 1111");
  if (!loads_pc) return {};
  return indirect(word.bits(19, 16) == 13 ? Branch::ret : Branch::jump);
}

}  // namespace

std::optional<Instruction> decode(Isa isa, Bytes bytes) {
  if (bytes.empty()) return std::nullopt;
  std::uint32_t value = 0;
  std::memcpy(&value, bytes.data(), std::min<std::size_t>(bytes.size(), 4));
  const Word word{isa == Isa::t32 ? value << 16 | value >> 16 : value};
  const std::uint8_t length = isa == Isa::t32 && word.bits(31, 27) < 0b11101 ? 2 : 4;
  if (bytes.size() < length) return std::nullopt;

  Instruction instruction;
  if (isa == Isa::t32) {
    instruction = length == 2 ? classify_t16(word) : classify_t32(word);
  } else {
    instruction = isa == Isa::a64 ? classify_a64(word) : classify_a32(word);
  }
  instruction.length = length;
  if (instruction.direct) instruction.displacement -= length;
  return instruction;
}

}  // namespace tracedec::arm
