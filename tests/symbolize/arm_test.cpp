#include "symbolize/arm.h"

#include <array>
#include <bit>
#include <string>

#include <doctest/doctest.h>

#include "symbolize/disassembler.h"

namespace tracedec {
namespace {

struct Sample {
  Isa isa;
  std::uint32_t encoding;  // From llvm-mc 19, as a little-endian number.
  std::string_view source;
  Branch branch;
  std::optional<std::int64_t> distance{};  // From the instruction to its target.
  Effect effect = Effect::none;

  std::size_t length() const { return isa == Isa::t32 && encoding <= 0xffff ? 2 : 4; }
  auto bytes() const { return std::bit_cast<std::array<std::uint8_t, 4>>(encoding); }
};

constexpr auto samples = std::to_array<Sample>({
    {Isa::a64, 0x8b020020, "add x0, x1, x2", Branch::none},
    {Isa::a64, 0xd4000001, "svc #0", Branch::none},
    {Isa::a64, 0x17fffffe, "b #-8", Branch::jump, -8},
    {Isa::a64, 0x94000400, "bl #4096", Branch::call, 4096},
    {Isa::a64, 0x54fffe01, "b.ne #-64", Branch::conditional, -64},
    {Isa::a64, 0x54000050, "bc.eq #8", Branch::conditional, 8},
    {Isa::a64, 0xb4ffffe3, "cbz x3, #-4", Branch::conditional, -4},
    {Isa::a64, 0xb7440001, "tbnz x1, #40, #-32768", Branch::conditional, -32768},
    {Isa::a64, 0xd61f0200, "br x16", Branch::jump},
    {Isa::a64, 0xd73f0822, "blraa x1, x2", Branch::call},
    {Isa::a64, 0xd65f03c0, "ret", Branch::ret},
    {Isa::a64, 0xd65f0fff, "retab", Branch::ret},
    {Isa::a64, 0xd65f0be3, "retaasppcr x3", Branch::ret, {}, Effect::recent},
    {Isa::a64, 0xd69f03e0, "eret", Branch::far_return},
    {Isa::a64, 0xd5033fdf, "isb", Branch::none, {}, Effect::barrier},
    {Isa::a64, 0xd5031001, "wfet x1", Branch::none, {}, Effect::wait},
    {Isa::a64, 0xd503233f, "paciasp", Branch::none},
    {Isa::a64, 0xf8200041, "ldadd x0, x1, [x2]", Branch::none},
    {Isa::a32, 0xeafffffc, "b #-16", Branch::jump, -8},
    {Isa::a32, 0x1a000002, "bne #8", Branch::conditional, 16},
    {Isa::a32, 0xfb000001, "blx #6", Branch::call, 14},
    {Isa::a32, 0xe12fff1e, "bx lr", Branch::ret},
    {Isa::a32, 0xe8bd8010, "pop {r4, pc}", Branch::ret},
    {Isa::a32, 0xe790f101, "ldr pc, [r0, r1, lsl #2]", Branch::jump},
    {Isa::a32, 0xe25ef004, "subs pc, lr, #4", Branch::far_return},
    {Isa::a32, 0xe3500001, "cmp r0, #1", Branch::none},
    {Isa::a32, 0xf57ff06f, "isb sy", Branch::none, {}, Effect::barrier},
    {Isa::t32, 0xd0fc, "beq #-8", Branch::conditional, -4},
    {Isa::t32, 0xbb19, "cbnz r1, #70", Branch::conditional, 74},
    {Isa::t32, 0xaf48f46e, "bne.w #-70000", Branch::conditional, -69996},
    {Isa::t32, 0xf260f73b, "bl #-5000000", Branch::call, -4999996},
    {Isa::t32, 0xbd10, "pop {r4, pc}", Branch::ret},
    {Isa::t32, 0xf000e8df, "tbb [pc, r0]", Branch::jump},
    {Isa::t32, 0xc80bf00f, "le lr, #-22", Branch::conditional, -18, Effect::recent},
    {Isa::t32, 0xc805f042, "wls lr, r2, #10", Branch::conditional, 14, Effect::recent},
    {Isa::t32, 0xe001f042, "dls lr, r2", Branch::none},
    {Isa::t32, 0x8001e89f, "clrm {r0, apsr}", Branch::none},
    {Isa::t32, 0xe97fe97f, "sg", Branch::none},
    {Isa::t32, 0x844ef22, "vadd.i32 q0, q1, q2", Branch::none},
});

std::string mnemonic(std::string_view text) { return std::string(text.substr(0, text.find(' '))); }

TEST_CASE("Arm instructions have the length, class and target that they were assembled with") {
  for (const Sample& sample : samples) {
    INFO(std::string(sample.source));
    const Instruction decoded = arm::decode(sample.isa, sample.bytes()).value_or(Instruction{});
    CHECK(decoded.length == sample.length());
    CHECK(decoded.branch == sample.branch);
    CHECK(decoded.effect == sample.effect);
    CHECK(decoded.direct == sample.distance.has_value());
    if (sample.distance) CHECK(decoded.displacement + decoded.length == *sample.distance);
    CHECK_FALSE(arm::decode(sample.isa, Bytes(sample.bytes()).first(sample.length() - 1)));
  }
}

TEST_CASE("Arm instructions are named, even those newer than Capstone") {
  Disassembler disassembler;
  for (const Sample& sample : samples) {
    const auto bytes = sample.bytes();
    const std::string text = disassembler.text(sample.isa, Bytes(bytes).first(sample.length()), 0x1000);
    CHECK(mnemonic(text) == mnemonic(sample.source));
  }
}

}  // namespace
}  // namespace tracedec
