#include <doctest/doctest.h>

#include "scenario.h"

namespace tracedec::test {
namespace {

constexpr std::uint64_t broadwell = 0x3d;
constexpr std::uint64_t skylake = 0x5e;
constexpr std::uint64_t skylake_server = 0x55;
constexpr std::uint64_t goldmont = 0x5c;

Scenario on(std::uint64_t model, std::string_view code) {
  Scenario scenario(code);
  scenario.registers["model"] = model;
  return scenario;
}

}  // namespace

TEST_CASE("BDM64: the branch before an abort went elsewhere") {
  const std::string_view code = "a: jcc c; b: jcc b; c: nop; h: syscall";
  const std::string_view packets = "psb(a) tnt(n) tsx(abort) fup(c) tip(h) pgd";
  CHECK(on(broadwell, code).agreed_flow(packets) == "a [abort] [interrupt] h [off]");
  CHECK(on(skylake, code).flow(packets).starts_with("a [code-mismatch]"));
}

TEST_CASE("BDM70: a header has an address before tracing starts") {
  Scenario code = on(broadwell, "a: nop; b: syscall");
  CHECK(code.agreed_flow("psb(a) pge(b) pgd") == "[on] b [off]");
  CHECK(code.agreed_flow("psb(b) pgd psb(0xffffffff81000000) pad mode(64) pge(b) pgd") ==
        "b [off] [on] b [off]");
}

TEST_CASE("SKD007: an overflow overwrites the end of a CYC") {
  const std::string_view code = "a: jcc a; b: syscall";
  const std::string_view packets = "psb(a) tnt(t) raw(0f) ovf fup(b) pgd";
  CHECK(on(skylake, code).agreed_flow(packets) == "a [overflow] b [off]");
  CHECK(on(broadwell, code).flow(packets).find("[overflow]") == std::string::npos);
}

TEST_CASE("SKD010: the FUP after an overflow is dropped") {
  Scenario code = on(skylake, "a: jcc a; b: nop; c: syscall");
  CHECK(code.flow("psb(a) tnt(t) ovf tip(b) pgd") == "a [overflow] ?b b c [off]");
  CHECK(code.flow("psb(a) tnt(t) ovf tnt(tn) tip(b) pgd") == "a [overflow] ?b b c [off]");
  CHECK(code.agreed_flow("psb(a) tnt(t) ovf pgd pge(c) pgd") == "a [overflow] [on] c [off]");
  CHECK(code.agreed_flow("psb(a) tnt(t) ovf tsx(begin) fup(b) pgd") == "a [overflow] [begin] b c [off]");
}

TEST_CASE("SKD022: entering a guest looks like an interrupt") {
  const std::string_view code = "a: nop; b: vmresume";
  CHECK(on(skylake, code).agreed_flow("psb(a) fup(b) pgd") == "a b [off]");
  CHECK(on(broadwell, code).agreed_flow("psb(a) fup(b) pgd") == "a [interrupt] [off]");
}

TEST_CASE("SKL014: a jump out of the filter has no target") {
  Scenario code = on(skylake, "a: jmp b; b: jmp d; c: hlt; d: syscall");
  CHECK(code.flow("psb(a) pgd") == "a b d [off]");
  code.registers["addr0_a"] = code.address("a");
  code.registers["addr0_b"] = code.address("c");
  CHECK(code.agreed_flow("psb(a) pgd") == "a b [off]");
}

TEST_CASE("SKZ84: a TMA is spoilt") {
  const std::string_view code = "a: syscall";
  const std::string_view packets = "psb(a) raw(0273ffffffffffc9) pgd";
  CHECK(on(skylake_server, code).agreed_flow(packets) == "a [off]");
  CHECK(on(skylake, code).flow(packets) == "[bad-packet]");
}

TEST_CASE("APL11: an overflow is followed by a TIP.PGD too many") {
  CHECK(on(goldmont, "a: jcc a; b: syscall").agreed_flow("psb(a) tnt(t) ovf pgd pge(b) pgd") ==
        "a [overflow] [on] b [off]");
}

TEST_CASE("APL12: an overflow ends with a FUP although tracing is off") {
  Scenario code = on(goldmont, "a: jcc a; b: nop; c: syscall");
  CHECK(code.flow("psb(a) tnt(t) ovf fup(b) pge(c) pgd") == "a [overflow] [on] c [off]");
  CHECK(code.agreed_flow("psb(a) tnt(t) ovf fup(b) psb pge(c) pgd") == "a [overflow] [on] c [off]");
}

}  // namespace tracedec::test
