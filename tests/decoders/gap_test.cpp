#include <doctest/doctest.h>

#include "scenario.h"

namespace tracedec::test {

TEST_CASE("an overflow is a gap up to the next address") {
  Scenario code("a: jcc b; b: nop; c: jcc a; d: syscall");
  CHECK(code.agreed_flow("psb(a) tnt(t) ovf mtc(1) fup(c) tnt(n) pgd") == "a [overflow] c d [off]");
  REQUIRE(code.ledger.gaps.size() == 1);
  CHECK(code.ledger.gaps[0].offset == code.trace("psb(a) tnt(t)").size());
  CHECK(code.ledger.gaps[0].last_ip == code.address("a"));
  CHECK(code.ledger.gaps[0].resume_ip == code.address("c"));

  CHECK(code.agreed_flow("psb(a) tnt(t) ovf pge(d) pgd") == "a [overflow] [on] d [off]");
  CHECK(code.agreed_flow("psb+ mode(64) fup(a) ovf fup(d) pgd") == "[overflow] d [off]");
}

TEST_CASE("a PSB may come between an overflow and the FUP that resolves it") {
  Scenario code("a: nop; b: jmp*; c: syscall");
  CHECK(code.flow("psb(a) ovf pad mtc(1) psb(a) fup(a) tip(c) pgd") == "[overflow] a b c [off]");
  CHECK(code.flow("psb(a) ovf psb fup(a) tip(c) pgd") == "[overflow] a b c [off]");
  CHECK(code.flow("psb(a) ovf psb(a) tip(c) pgd") == "[overflow] a b c [off]");
  CHECK(code.flow("psb(a) pad(65505) ovf psb(a) fup(a) tip(c) pgd") == "[overflow] a b c [off]");
}

TEST_CASE("the mode outlives a header that an overflow cuts short") {
  Scenario code("a: bytes 40; b: nop; c: iret");
  CHECK(code.flow("psb mode(32) pge(a) pgd psb+ tsc(1) ovf fup(a) pgd") ==
        "[on] a b c [off] [overflow] a b c [off]");
}

TEST_CASE("an overflow forgets the calls") {
  Scenario code("a: call c; b: syscall; c: jcc d; d: ret");
  CHECK(code.flow("psb(a) tnt(t) ovf fup(d) tnt(t) pgd") == "a c [overflow] d [code-mismatch]");
}

TEST_CASE("a bad packet costs the rest of its segment") {
  Scenario code("a: jcc a; b: syscall");
  CHECK(code.flow("psb(a) tnt(t) raw(c9) tnt(t) tip(b) psb(a) tnt(n) pgd") == "a [bad-packet] a b [off]");
  CHECK(code.ledger.gaps.at(0).offset == code.trace("psb(a) tnt(t)").size());
  CHECK(code.ledger.bytes.skipped == 5);
  CHECK(code.flow("psb(a) tnt(t) raw(02c388) psb(b) pgd") == "a [bad-packet] b [off]");
  CHECK(code.flow("psb+ fup(a) tnt(t) psbend psb(b) pgd") == "[bad-packet] b [off]");
}

TEST_CASE("packets that contradict the state of tracing are gaps") {
  Scenario code("a: jcc a; b: syscall");
  CHECK(code.flow("psb tnt(t) tip(b) pgd") == "[bad-packet] ?b b [off]");
  CHECK(code.flow("psb(a) tnt(t) pge(b) pgd") == "a [bad-packet] [on] b [off]");
  CHECK(code.flow("psb(a) tnt(t) psb pge(b) pgd") == "a [bad-packet] [on] b [off]");
  CHECK(code.flow("psb(a) tnt(t) psb+ tsc(1) psb(b) pgd") == "a [bad-packet] b [off]");
  CHECK(code.flow("psb(b) pgd psb(b) pgd") == "b [off] [bad-packet] b [off]");
  CHECK(code.flow("psb(a) fup(a) fup(b) tip(b) pgd") == "[bad-packet] ?b [interrupt] b [off]");
  CHECK(code.flow("psb pge(a) pge(b) pgd") == "[on] [bad-packet] [on] b [off]");
  CHECK(code.flow("psb(0x9000) tnt(t) tnt(t) tip(0x9000) raw(02ff)", Engine::reference)
            .ends_with("[bad-packet]"));
  CHECK(code.flow("psb(b) tip tip(b) pgd") == "b [bad-packet] ?b b [off]");
  CHECK(code.flow("psb+ mode(32) fup(a) psbend tnt(t) psb(a) tnt(n) pgd") == "a [bad-packet] a b [off]");
}

TEST_CASE("bytes before the first PSB of a bare stream are skipped") {
  Scenario code("a: syscall");
  CHECK(code.agreed_flow("raw(c9c9c9) psb(a) pgd") == "a [off]");
  CHECK(code.ledger.bytes.skipped == 3);
  CHECK(code.agreed_flow("raw(c9c9c9)") == "[bad-packet]");
}

TEST_CASE("missing code is one gap, with the addresses that the packets carry") {
  Scenario code("a: nop; b: call 0x9000; c: jcc d; d: syscall");
  const std::string flow = "a b [missing-image] ?0x9100 ?c c d [off]";
  CHECK(code.flow("psb(a) tnt(tn) tip(0x9100) tnt(t) tip(c) tnt(t) pgd") == flow);
  CHECK(code.flow("psb(a) tnt(tn) tip(0x9100) tnt(t) tip(c) tnt(t) pgd", Engine::reference) == flow);

  CHECK(code.flow("psb(a) tnt(t) psb(0x9100) tnt(t) psb(0x9200) tip(d) pgd") ==
        "a b [missing-image] ?0x9100 ?0x9200 ?d d [off]");
  REQUIRE(code.ledger.gaps.size() == 1);
  CHECK(code.ledger.gaps[0].last_ip == code.address("b"));
  CHECK(code.ledger.gaps[0].resume_ip == code.address("d"));
}

TEST_CASE("missing code is no gap unless some of it ran") {
  Scenario code("a: jmp*; h: syscall");
  CHECK(code.agreed_flow("psb(0x9000)").empty());
  CHECK(code.agreed_flow("psb(a) tip(0x9000) fup(0x9000) tip(h) pgd") == "a [interrupt] h [off]");
  CHECK(code.agreed_flow("psb(a) tip(0x9000) psb(0x9000) fup(0x9000) pgd") == "a [interrupt] [off]");
}

TEST_CASE("no return is guessed from before a gap") {
  Scenario code("a: call c; b: syscall; c: call*; d: ret");
  CHECK(code.flow("psb(a) tip(0x9000) tnt(t) tip(d) tnt(t) pgd") ==
        "a c [missing-image] ?d d [missing-image]");
}

TEST_CASE("a TIP that may have been deferred does not end a gap") {
  Scenario code("a: jcc c; b: syscall; c: syscall");
  const std::string after_full_tnt = "psb(0x9000) tnt(tttttn) tip(a) tnt(t) pgd";
  for (const Engine engine : {Engine::automatic, Engine::reference}) {
    code.registers["model"] = 0x97;
    CHECK(code.flow(after_full_tnt, engine).ends_with("?a"));
    CHECK(code.flow("psb(0x9000) tnt(ttttt) tip(a) tnt(t) pgd", engine).ends_with("?a a c [off]"));
    CHECK(code.flow("psb(0x9000) tnt(tttttn) ptw(1) tip(a) tnt(t) pgd", engine).ends_with("?a a c [off]"));
    code.registers["model"] = 0x55;
    CHECK(code.flow(after_full_tnt, engine).ends_with("?a a c [off]"));
  }
}

TEST_CASE("code that does not fit the trace is not listed") {
  Scenario code("a: nop; b: jcc a; c: jmp*; d: syscall; e: ret; f: bytes 06");
  CHECK(code.flow("psb(a) tip(d) pgd") == "[code-mismatch] ?d d [off]");
  CHECK(code.flow("psb(c) tnt(t) tnt(t) tip(d) pgd") == "[code-mismatch] ?d d [off]");
  CHECK(code.flow("psb(a) fup(d) tip(d) pgd") == "[code-mismatch] ?d [interrupt] d [off]");
  CHECK(code.flow("psb(a) fup(0x1002) pgd").starts_with("[code-mismatch]"));  // Within an instruction.
  CHECK(code.flow("psb(a) psb(d) pgd") == "[code-mismatch] d [off]");
  CHECK(code.flow("psb(a) pgd(0x9000)") == "[code-mismatch]");
  CHECK(code.flow("psb(a) ptw(1) tnt(n) tip(d) pgd") == "[code-mismatch] [?=1] ?d d [off]");
  CHECK(code.flow("psb(e) tnt(n) tip(d) pgd") == "[code-mismatch] ?d d [off]");
  CHECK(code.flow("psb(c) tip(f) tnt(t) tip(d) pgd") == "c [code-mismatch] ?d d [off]");
}

TEST_CASE("a walk that uses no trace ends") {
  for (const char* loop :
       {"a: jmp a; z: syscall", "a: nop; b: call a; z: syscall",
        "a: jmp b; b: jmp c; c: jmp d; d: jmp e; e: jmp f; f: jmp g; g: jmp b; z: syscall"}) {
    Scenario code(loop);
    for (const Engine engine : {Engine::automatic, Engine::reference}) {
      CHECK(code.flow("psb(a) tnt(t) tip(z) pgd", engine) == "[code-mismatch] ?z z [off]");
      CHECK(code.flow("psb(a) psb(z) pgd", engine) == "[code-mismatch] z [off]");
    }
  }
}

TEST_CASE("verify") {
  SUBCASE("finds different addresses") {
    Scenario retpoline("a: call c; b: syscall; c: call e; d: syscall; e: ret; f: ret");
    retpoline.flow("psb(a) tip(f) tnt(t) pgd", Engine::verify);
    REQUIRE(retpoline.ledger.verification.difference_count == 1);
    CHECK(retpoline.ledger.verification.differences[0] ==
          "sync segment at offset 0x0: instruction 4 is 1005 for the fast engine and 100c for the reference");
  }
  SUBCASE("finds a gap that only the fast engine has") {
    Scenario code("a: jcc a; b: syscall");
    code.flow("psb(a) tnt(t) psb pge(b) pgd", Engine::verify);
    CHECK(code.ledger.verification.difference_count == 1);
  }
  SUBCASE("counts what only one gives next to a gap") {
    Scenario code("a: jmp*; b: nop; c: nop; d: syscall");
    CHECK(code.flow("psb(a) tip(0x9000) tnt(t) exstop+ fup(b) pgd", Engine::verify) ==
          "a [missing-image] ?b [stop] b c d [off]");
    CHECK(code.ledger.verification.difference_count == 0);
    CHECK(code.ledger.verification.verified == 1);
    CHECK(code.ledger.verification.unverified == 3);
  }
}

}  // namespace tracedec::test
