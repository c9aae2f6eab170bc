// A stride is made only once the graph has its nodes, so each of these goes round several times.

#include <doctest/doctest.h>

#include "scenario.h"
#include "support/text.h"

namespace tracedec::test {
namespace {

/// Packets of 6 bits take strides, and longer ones do not.
std::string in_packets(const std::string& bits, std::size_t size = 6) {
  std::string packets;
  for (std::size_t at = 0; at < bits.size(); at += size) packets += " tnt(" + bits.substr(at, size) + ")";
  return packets;
}

}  // namespace

TEST_CASE("a stride follows a return to its own call") {
  Scenario code("a: call f; b: jcc a; c: syscall; f: ret");
  CHECK(code.agreed_flow("psb(a)" + in_packets(repeated("t", 13) + "n") + " pgd") ==
        repeated("a f b ", 7) + "c [off]");
  CHECK(code.ledger.calls == 7);
}

TEST_CASE("the calls that a stride leaves open return in order") {
  Scenario code("a: call f; b: syscall; f: jcc r; g: call h; r: ret; h: jcc s; i: call f; s: ret");
  CHECK(code.agreed_flow("psb(a)" + in_packets(repeated("n", 17) + repeated("t", 19)) + " pgd") ==
        "a " + repeated("f g h i ", 8) + "f g h " + repeated("s r ", 9) + "b [off]");
  CHECK(code.ledger.calls == 18);
}

TEST_CASE("a TNT may have more blocks than a stride") {
  Scenario code("a: jmp b; b: jmp c; c: jmp d; d: jmp e; e: jcc a; z: syscall");
  CHECK(code.agreed_flow("psb(a)" + in_packets(repeated("t", 18) + "n") + " pgd") ==
        repeated("a b c d e ", 19) + "z [off]");
}

TEST_CASE("without return compression, a stride takes no bit for a return") {
  Scenario code("a: call d; b: hlt; d: ret; e: jcc a; f: syscall");
  code.registers["noretcomp"] = 1;
  CHECK(code.flow("psb(a)" + repeated(" tnt(tttttt)" + repeated(" tip(e)", 6), 2) + " tip(e) tnt(n) pgd") ==
        repeated("a d e ", 13) + "f [off]");
}

TEST_CASE("strides remember as many calls as single steps do") {
  Scenario code(
      "a: call f; b: syscall; f: jcc r; g: call f; q: ret; r: call u; r2: ret;"
      "u: jcc u2; u2: call v; u3: ret; v: jcc v2; v2: ret");
  for (std::size_t depth = 249; depth < 256; ++depth) {
    CAPTURE(depth);
    const auto flow = [&](std::size_t size) {
      const std::string down = in_packets(repeated("n", depth) + "t", size);
      return code.flow(
          repeated(" psb pge(a)" + down + in_packets("nn" + repeated("t", depth + 3), size) + " pgd", 2)
              .substr(1));
    };
    CHECK(flow(6) == flow(40));
  }
}

}  // namespace tracedec::test
