// Expected flow follows from the Intel SDM; `agreed_flow` has libipt confirm it.

#include <doctest/doctest.h>

#include "scenario.h"
#include "support/text.h"

namespace tracedec::test {

TEST_CASE("conditional branches take a bit each, from short and long TNT packets") {
  Scenario loop("a: nop; b: jcc a; c: syscall");
  CHECK(loop.agreed_flow("psb(a) tnt(tt) tnt(n) pgd") == "a b a b a b c [off]");
  loop.agreed_flow("psb(a) tnt(" + std::string(46, 't') + "n) pgd");
  CHECK(loop.ledger.instructions == 47 * 2 + 1);
  CHECK(loop.ledger.verification.verified == 47 * 2 + 1);
}

TEST_CASE("direct branches need no packet, however many follow each other") {
  Scenario chain(
      "a: jmp b; b: call d; c: syscall; d: call f; e: ret; f: jmp g; g: jmp h; h: jmp i; i: jmp j; j: jmp k; "
      "k: ret");
  CHECK(chain.agreed_flow("psb(a) tnt(tt) pgd") == "a b d f g h i j k e c [off]");
  CHECK(chain.ledger.calls == 2);
}

TEST_CASE("returns") {
  Scenario code("a: call d; b: call* ; c: syscall; d: ret");
  SUBCASE("compressed") { CHECK(code.agreed_flow("psb(a) tnt(t) tip(d) tnt(t) pgd") == "a d b d c [off]"); }
  SUBCASE("uncompressed") { CHECK(code.agreed_flow("psb(a) tip(b) tip(d) tip(c) pgd") == "a d b d c [off]"); }
  SUBCASE("a call to the next instruction is not returned to") {
    Scenario pic("a: call c; b: syscall; c: call d; d: ret");
    CHECK(pic.agreed_flow("psb(a) tnt(t) pgd") == "a c d b [off]");
  }
  SUBCASE("an uncompressed return uses up its call, as in a retpoline") {
    Scenario retpoline("a: call c; b: syscall; c: call e; d: hlt; e: ret; f: ret");
    CHECK(retpoline.flow("psb(a) tip(f) tnt(t) pgd") == "a c e f b [off]");
  }
  SUBCASE("calls outlive a time with tracing off") {
    Scenario system("a: call c; b: syscall; c: syscall; d: ret");
    CHECK(system.agreed_flow("psb(a) pgd pge(d) tnt(t) pgd") == "a c [off] [on] d b [off]");
  }
}

TEST_CASE("a deferred TIP comes after the bits of later branches") {
  Scenario code("a: jcc b; b: jmp*; c: jcc e; d: hlt; e: call*; f: syscall; g: ret");
  CHECK(code.agreed_flow("psb(a) tnt(ttt) tip(c) tip(g) pgd") == "a b c e g f [off]");
  CHECK(code.agreed_flow("psb(a) tnt(ttt) cyc(3) tip(c) mtc(1) tip(g) pgd") == "a b c e g f [off]");
}

TEST_CASE("with return compression off, a return's TIP may be deferred too") {
  Scenario code("a: call d; b: jcc a; c: syscall; d: ret; e: jcc c");
  code.registers["noretcomp"] = 1;
  CHECK(code.flow("psb(a) tnt(t) tip(e) pgd") == "a d e c [off]");
}

TEST_CASE("an interrupt cuts a block short") {
  Scenario code("a: nop; b: nop; c: syscall; h: iret");
  CHECK(code.agreed_flow("psb(a) fup(b) tip(h) tip(b) pgd") == "a [interrupt] h b c [off]");
  CHECK(code.agreed_flow("psb(a) fup(a) tip(h) tip(a) pgd") == "[interrupt] h a b c [off]");
  CHECK(code.agreed_flow("psb(a) fup(c) pgd pge(c) pgd") == "a b [interrupt] [off] [on] c [off]");
  CHECK(code.agreed_flow("psb(a) fup(b) pip vmcs tip(h) pip tip(b) pgd") == "a [interrupt] h b c [off]");
}

TEST_CASE("transactions") {
  Scenario code("a: nop; b: nop; c: nop; d: syscall; h: syscall");
  CHECK(code.agreed_flow("psb(a) tsx(begin) fup(b) tsx(commit) fup(d) pgd") ==
        "a [begin] b c [commit] d [off]");
  CHECK(code.agreed_flow("psb(a) tsx(begin) fup(b) tsx(abort) fup(c) tip(h) pgd") ==
        "a [begin] b [abort] [interrupt] h [off]");
  CHECK(code.agreed_flow("psb tsx(commit) mode(64) pge(a) fup(b) pgd") == "[on] a [interrupt] [off]");
}

TEST_CASE("the mode decides how code is read") {
  // 0x40 is an instruction in 32-bit code and a prefix in 64-bit code.
  Scenario code("a: bytes 40; b: nop; c: iret; d: syscall; e: iret");
  CHECK(code.agreed_flow("psb(a) tip(e) mode(32) tip(a) mode(64) tip(d) pgd") == "a c e a b c d [off]");
  CHECK(code.agreed_flow("psb mode(32) pge(a) pgd") == "[on] a b c [off]");
}

TEST_CASE("which instruction ends tracing") {
  Scenario code("a: jmp c; b: hlt; c: movcr3; d: jcc b; e: call b; f: ret");
  CHECK(code.agreed_flow("psb(a) pgd(c)") == "a [off]");
  CHECK(code.agreed_flow("psb(a) pgd") == "a c [off]");
  CHECK(code.agreed_flow("psb(d) pgd(e)") == "d [off]");
  CHECK(code.agreed_flow("psb(d) pgd") == "d [off]");
  CHECK(code.agreed_flow("psb(d) tnt(n) pgd(b)") == "d e [off]");
  CHECK(code.agreed_flow("psb(f) pgd(0x9000) stop") == "f [off]");
  CHECK(code.agreed_flow("psb(f) pgd") == "f [off]");

  Scenario kernel_exit("a: movcr3; b: nop; c: sysret");
  CHECK(kernel_exit.flow("psb(a) pip pgd", Engine::verify) == "a b c [off]");
  CHECK(kernel_exit.ledger.verification.difference_count == 0);
}

TEST_CASE("PTWRITE is tied to its instruction") {
  Scenario code("a: nop; b: ptwrite; c: ptwrite; d: syscall");
  CHECK(code.agreed_flow("psb(a) ptw(7) ptw+(8) fup(c) pgd") == "a b [b=7] c [c=8] d [off]");
  code.registers["branch"] = 0;
  CHECK(code.agreed_flow("psb ptw(7) ptw+(8) fup(c)") == "[?=7] [c=8]");
}

TEST_CASE("packets that say nothing of branches leave the flow alone") {
  Scenario code("a: nop; b: nop; c: jcc a; d: syscall");
  const std::string once = "a b c d [off]";
  CHECK(code.agreed_flow("psb(a) pad(9) tsc(5) tma(1,2) cbr(9) mtc(1) cyc(9999) mnt tnt(n) pgd") == once);
  CHECK(code.agreed_flow("psb(a) mwait pwre exstop+ fup(b) pwrx tnt(n) pgd") ==
        "a [mwait 20] [sleep 60] [stop] [wake 66] b c d [off]");
  CHECK(code.agreed_flow("psb(a) tnt(n) pgd pwre exstop pwrx") ==
        "a b c d [off] [sleep 60] [stop] [wake 66]");

  SUBCASE("newer than libipt 2.0, and so unverified") {
    const auto check = [&](const std::string& packets) {
      CHECK(code.flow("psb(a) " + packets + " tnt(n) pgd", Engine::verify) == once);
      CHECK(code.ledger.verification.difference_count == 0);
    };
    check("raw(02530011223344556677ff) raw(02138200) fup(b)");  // EVD, CFE with a FUP
    check("raw(9905) fup(b)");                                  // The interrupt flag changes.
    check("raw(d9c0010200) fup(b)");                            // TRIG with a count and a FUP
    check("raw(026381) raw(0c01020304) raw(02b3) fup(b)");      // BBP, a BIP that looks like TNT, BEP
  }
}

TEST_CASE("instructions newer than libipt 2.0 decode, and count as unverified") {
  Scenario code("a: eretu; b: bytes d500a10000000000000000; c: hlt; d: syscall");  // b is jmpabs
  CHECK(code.flow("psb(a) tip(b) tip(d) pgd", Engine::verify) == "a b d [off]");
  CHECK(code.ledger.verification.difference_count == 0);
  CHECK(code.ledger.verification.unverified == 3);
}

TEST_CASE("a sync point does not show in the flow") {
  Scenario code("a: nop; b: jmp c; c: nop; d: jcc a; e: syscall");
  for (const std::string at : {"a", "b", "c", "d"}) {
    CHECK(code.agreed_flow("psb(a) tnt(t) psb(" + at + ") tnt(n) pgd") == "a b c d a b c d e [off]");
  }
  CHECK(code.agreed_flow("psb(a) psb(c) psb(d) fup(d) pgd psb pge(e) pgd") ==
        "a b c [interrupt] [off] [on] e [off]");
}

TEST_CASE("a packet that ends like a PSB does not move the sync point") {
  Scenario code("a: jcc a; b: syscall");
  for (int padding = 1; padding <= 8; ++padding) {
    const std::string pad = "pad(" + std::to_string(padding) + ")";
    CHECK(code.agreed_flow("psb(a) tnt(t) " + pad + " tsc(0x82028202820200) psb(a) tnt(n) pgd") ==
          "a a b [off]");
  }
}

TEST_CASE("straight code longer than the longest block") {
  const std::string nops = repeated("90", 10'000);
  Scenario code("a: bytes " + nops + "; b: jmp*; c: syscall");
  code.agreed_flow("psb(a) tip(a) psb(0x2500) tip(c) pgd");
  CHECK(code.ledger.instructions == 2 * 10'001 + 1);
  CHECK(code.ledger.verification.verified == code.ledger.instructions);
}

TEST_CASE("nothing is listed past the last packet") {
  Scenario code("a: jcc b; b: nop; c: jmp d; d: jcc a");
  CHECK(code.agreed_flow("psb(a)").empty());
  CHECK(code.agreed_flow("psb(a) tnt(t)") == "a");
  CHECK(code.agreed_flow("psb(a) tnt(t) raw(2d01)") == "a");  // Half a TIP.
}

}  // namespace tracedec::test
