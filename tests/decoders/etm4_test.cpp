// Expected flow follows from Arm's specifications; `agreed` has OpenCSD confirm it.

#include <random>

#include <doctest/doctest.h>

#include "generator/etm_packets.h"
#include "generator/etm_perf_file.h"
#include "scenario.h"

namespace tracedec::test {
namespace {

using generator::EtmException;
using generator::EtmPackets;

constexpr std::uint64_t return_stack_on = 0x1001;

class ArmScenario : public Scenario {
 public:
  explicit ArmScenario(std::string_view text) : Scenario(text) {
    registers = {{"TRCCONFIGR", 1}, {"TRCIDR0", 0x28000ea1}, {"TRCIDR2", 0x488}, {"TRCIDR8", 0}};
  }

  /// A trace that has started at a label.
  EtmPackets from(std::string_view label) const {
    return EtmPackets().async().trace_info().trace_on().address_with_context(address(label));
  }

  std::string fast(const EtmPackets& packets, Engine engine = Engine::automatic, unsigned threads = 1) {
    auto session = Session::open_memory(packets.bytes(),
                                        {.images = {{.path = "code", .bytes = code(), .address = origin}},
                                         .raw_protocol = protocol,
                                         .registers = registers,
                                         .engine = engine,
                                         .threads = threads});
    return session ? flow_of(*session) : session.error().message;
  }

  std::string agreed(const EtmPackets& packets) {
    const std::string flow = fast(packets, Engine::verify);
    const bool agrees =
        ledger.verification.verified == ledger.instructions && ledger.verification.difference_count == 0;
    return agrees ? flow : flow + " is not what OpenCSD gives";
  }

  std::string protocol = "etm4";
};

}  // namespace

TEST_CASE("every atom format gives its outcomes in order") {
  ArmScenario code("a: BCC c; n: B a; c: BCC a; d: B a");
  for (const char* outcomes : {"E", "N", "EN", "NEE", "NEEE", "NENE", "ENEN", "NEEEE", "NENEN", "ENENE",
                               "EEEEEEEN", "EEEEEEEEEEEEEEEEEEEEEEEE"}) {
    std::string expected = "[on]";
    std::string at = "a";
    for (const char* outcome = outcomes; *outcome != '\0'; ++outcome) {
      expected += ' ' + at;
      const bool taken = *outcome == 'E';
      at = at == "a" ? (taken ? "c" : "n") : (at == "c" && !taken ? "d" : "a");
    }
    CHECK(code.agreed(code.from("a").atoms(outcomes)) == expected);
  }
  ArmScenario row("a: BCC a; b: BCC a; c: BCC a; d: BCC a; e: BCC a");
  CHECK(row.agreed(row.from("a").atoms("NNNNN")) == "[on] a b c d e");
}

TEST_CASE("an indirect branch takes its target from any form of address") {
  using generator::AddressForm;
  ArmScenario code("a: BR; b: RET; c: NOP; d: BLR");
  EtmPackets packets = code.from("a");
  packets.atoms("E")
      .address(code.address("b"), AddressForm::low9)
      .atoms("E")
      .address(code.address("c"), AddressForm::low17);
  packets.atoms("E").exact_match(2).atoms("E").address(code.address("d"), AddressForm::low32);
  packets.cycle_count(3).timestamp(9, 4).atoms("E").address(code.address("b"), AddressForm::full).atoms("E");
  CHECK(code.agreed(packets) == "[on] a b c d a d b");
}

TEST_CASE("with the return stack on, a return needs no address") {
  ArmScenario code("a: BL c; b: B a; c: BLR; d: RET; e: RET");
  const EtmPackets packets = code.from("a").atoms("EE").address(code.address("e")).atoms("EEE");
  CHECK(code.fast(packets) == "[on] a c e [code-mismatch]");
  code.registers["TRCCONFIGR"] = return_stack_on;
  CHECK(code.agreed(packets) == "[on] a c e d b");
}

TEST_CASE("an exception says how far execution got") {
  ArmScenario code("a: NOP; b: SVC; c: BR; h: RET");
  const auto take = [&](EtmPackets packets, const char* label, bool at_target = false) {
    return packets.exception(EtmException::irq, at_target)
        .address(code.address(label))
        .address(code.address("h"))
        .atoms("E");
  };
  CHECK(code.agreed(take(code.from("a"), "c")) == "[on] a b [interrupt] h");
  CHECK(code.agreed(take(code.from("a"), "a")) == "[on] [interrupt] h");
  CHECK(code.agreed(take(code.from("c").atoms("E"), "b", true)) == "[on] c [interrupt] h");
  CHECK(code.fast(take(code.from("a"), "h")) == "[on] [code-mismatch] [interrupt] ?h h");
}

TEST_CASE("OpenCSD is never made to commit an exception that has no address") {
  ArmScenario code("a: BCC a; h: RET");
  const EtmPackets waiting = code.from("a").atoms("E").commit(1).exception(EtmException::irq);
  code.registers["TRCIDR8"] = 8;
  const std::uint64_t h = code.address("h");
  for (EtmPackets packets : {waiting, EtmPackets(waiting).atoms("E").address(h).cancel(1),
                             EtmPackets(waiting).exception(EtmException::irq).address(h).cancel(1)})
    CHECK(code.fast(packets.commit(1), Engine::reference) == "[on] a [bad-packet]");

  code.registers["TRCIDR8"] = 0xffff0010;
  CHECK(code.fast(waiting, Engine::reference) == "[on] a");
}

TEST_CASE("the last word of the address space is missing code like any other") {
  ArmScenario code("a: BR");
  for (const std::uint64_t target : {0xffff'ffff'ffff'fff0, 0xffff'ffff'ffff'fffc}) {
    const EtmPackets packets = code.from("a").atoms("E").address(target).atoms("E");
    for (const Engine engine : {Engine::automatic, Engine::reference})
      CHECK(code.fast(packets, engine) == "[on] a [missing-image]");
  }
}

TEST_CASE("a barrier has an atom, and a wait only on some units") {
  ArmScenario code("a: ISB; b: WFI; c: B a");
  code.registers["TRCIDR1"] = 0x4100f443;
  CHECK(code.agreed(code.from("a").atoms("EEE")) == "[on] a b c a");
  code.registers["TRCIDR2"] |= 1U << 31;
  CHECK(code.agreed(code.from("a").atoms("EEE")) == "[on] a b c");
}

TEST_CASE("only what is committed ran") {
  ArmScenario code("a: BCC c; b: BR; c: BCC a; d: BR");
  code.registers["TRCIDR8"] = 4;
  CHECK(code.agreed(code.from("a").atoms("EEE").commit(2)) == "[on] a c");
  CHECK(code.agreed(code.from("a").atoms("EEEEEE")) == "[on] a c");
  CHECK(code.agreed(code.from("a").atoms("EEE").cancel(2).atoms("NE").commit(3)) == "[on] a c d");
  CHECK(code.agreed(code.from("a").atoms("E").mispredict().atoms("E").commit(2)) == "[on] a b");
  CHECK(code.agreed(code.from("a").atoms("EE").short_cancel(1).atoms("E").commit(2)) == "[on] a b");
  CHECK(code.fast(code.from("a").atoms("EE").commit(1).discard()) == "[on] a");
  CHECK(code.fast(code.from("a").atoms("E").commit(2)) == "[on] [bad-packet]");
  CHECK(code.fast(EtmPackets()
                      .async()
                      .trace_info(0, 2)
                      .address_with_context(code.address("a"))
                      .atoms("EE")
                      .commit(3)) == "a");
  code.registers["TRCIDR0"] = 0x08000ea1;
  CHECK(code.fast(code.from("a").atoms("EEE").cycle_count_3(1, 2)) == "[on] a c");
}

TEST_CASE("ETE's own packets") {
  ArmScenario code("a: BCC a; b: NOP; c: BCC e; d: NOP; e: BR");
  code.protocol = "ete";
  code.registers["TRCCONFIGR"] = 0x2001;
  CHECK(code.agreed(code.from("a").raw({0xb4, 0x02}).atoms("E")) == "[on] a b c e");  // A source address: c.
  CHECK(code.fast(code.from("b").raw({0xa5, 0x04, 2}).atoms("E")) ==
        "[on] b c e");  // Q: two instructions, to e.
  CHECK(code.fast(code.from("a").raw({0xa5, 0x04, 3}).atoms("E")) == "[on] [unsupported] ?e e");
  CHECK(code.fast(code.from("e").atoms("E").raw({0xa5, 0x04, 1}).atoms("E")) == "[on] e [unsupported] ?e e");
  CHECK(code.fast(code.from("a").raw({0x09, 1, 7, 0, 0, 0, 0, 0, 0, 0})) == "[on] [1:7]");
  CHECK(code.fast(code.from("a").raw({0x0a}).atoms("N").raw({0x06, 0x31, 0x70})) == "[on] [begin] a [abort]");
}

TEST_CASE("each loss in ETMv4 trace is a gap") {
  ArmScenario code("a: BCC a; b: BL 0x9000; c: B a");
  const auto resumed = [&](EtmPackets packets) {
    return packets.async().trace_info().address_with_context(code.address("c")).atoms("E");
  };
  CHECK(code.fast(resumed(code.from("a").atoms("E").overflow())) == "[on] a [overflow] c");
  CHECK(code.fast(resumed(code.from("a").atoms("E").raw({0x08}).atoms("E"))) == "[on] a [bad-packet] c");
  CHECK(code.ledger.bytes.skipped == 2);
  CHECK(code.fast(
            code.from("b").atoms("EEE").address(0x9100).atoms("E").address(code.address("c")).atoms("E")) ==
        "[on] b [missing-image] ?0x9100 ?c c");
  CHECK(code.fast(code.from("c").atoms("NE")) == "[on] [code-mismatch]");
  CHECK(code.fast(code.from("a").atoms("E").trace_on().address(code.address("c")).atoms("E")) ==
        "[on] a [off] [on] c");
  code.registers["TRCCONFIGR"] = 0x10007;
  CHECK(code.fast(code.from("a").atoms("E")) == "[unsupported]");
}

TEST_CASE("flow with no place, or the wrong one, is a gap") {
  ArmScenario code("a: BL c; b: B a; c: RET; d: BCC a");
  CHECK(code.fast(code.from("a").atoms("E").discard().atoms("E")) == "[on] a [bad-packet]");
  CHECK(code.fast(EtmPackets().async().trace_info().address(code.address("a")).atoms("E")) == "[bad-packet]");
  CHECK(
      code.fast(
          EtmPackets().async().trace_info().atoms("E").address_with_context(code.address("b")).atoms("E")) ==
      "b");
  CHECK(code.fast(code.from("a").atoms("E").address(code.address("d")).atoms("E")) ==
        "[on] a [code-mismatch] ?d d");
  code.protocol = "ete";
  CHECK(code.fast(code.from("b").raw({0xb4, 0x03})) ==
        "[on] [code-mismatch]");  // Over a branch with no condition.
  CHECK(code.fast(code.from("d").raw({0xb4, 0x01})) == "[on] [code-mismatch] ?b b");
  code.registers["TRCCONFIGR"] = return_stack_on;
  CHECK(code.fast(code.from("a").atoms("EE").async().trace_info().atoms("E")) == "[on] a c b");
}

TEST_CASE("an address is as wide as the context after it says") {
  ArmScenario code("a: B a");
  EtmPackets packets = code.from("a").context({.aarch64 = false});
  packets.address(0xffff800000000000 + code.address("a"), generator::AddressForm::full).context().atoms("E");
  CHECK(code.fast(packets) == "[on] [missing-image]");
}

TEST_CASE("sync points without an address lose nothing") {
  ArmScenario code("a: B a");
  EtmPackets packets = code.from("a").atoms("E");
  for (int i = 0; i < 15'000; ++i) packets.async().trace_info().timestamp(1).atoms("E");
  code.fast(packets);
  CHECK(code.ledger.instructions == 15'001);
  CHECK(code.ledger.gaps.empty());
}

TEST_CASE("atoms between a sync point and its first address are not lost between windows") {
  ArmScenario code("a: NOP; b: BCC a; c: BR");
  std::mt19937 random(1);
  EtmPackets packets = code.from("a");
  std::uint64_t instructions = 0;
  while (packets.bytes().size() < 200'000) {
    if (random() % 50 == 0) packets.async().trace_info().context();
    const std::size_t laps = random() % 9;
    packets.atoms(std::string(laps, 'E') + "NE").address(code.address("a"));
    instructions += 2 * laps + 3;
  }
  const std::string flow = code.fast(packets);
  CHECK(code.ledger.instructions == instructions);
  CHECK(code.ledger.gaps.empty());
  CHECK(code.ledger.fast_bytes == packets.bytes().size());
  CHECK((code.fast(packets, Engine::automatic, 3) == flow));

  SUBCASE("and damage keeps the books balanced") {
    generator::Bytes damaged = packets.bytes();
    for (int i = 0; i < 500; ++i) damaged[random() % damaged.size()] = static_cast<std::uint8_t>(random());
    EtmPackets spoilt;
    for (const std::uint8_t byte : damaged) spoilt.raw({byte});
    code.protocol = "ete";
    for (const std::uint64_t depth : {0, 8}) {
      code.registers["TRCIDR8"] = depth;
      CHECK(code.fast(spoilt).starts_with("[on] a b"));
      CHECK(code.ledger.gap_counts[GapCause::bad_packet] > 0);
    }
  }
}

TEST_CASE("a thread that changes CPU without timestamps keeps its order") {
  ArmScenario code("a: BR; b: BR; c: BR");
  const generator::EtmStorage storage{.cpus = 2};
  generator::PerfFile file = generator::etm_perf_file({}, {}, storage);
  generator::add_etm_trace(file, {.cpu = 1}, code.from("a").atoms("E").bytes(), storage);
  generator::add_etm_trace(file, {.cpu = 0}, code.from("b").atoms("E").bytes(), storage);
  generator::add_etm_trace(file, {.cpu = 1}, code.from("c").atoms("E").bytes(), storage);
  const generator::Bytes bytes = file.bytes();
  auto session = Session::open_memory(
      bytes, {.images = {{.path = "code", .bytes = code.code(), .address = Scenario::origin}}});
  REQUIRE(session);
  CHECK(code.flow_of(*session) == "[on] a [on] b [on] c");
  REQUIRE(code.ledger.streams.size() == 2);
  CHECK(code.ledger.streams[1].trace_id == storage.trace_id(1));
  CHECK(code.ledger.streams[1].instructions == 2);
}

}  // namespace tracedec::test
