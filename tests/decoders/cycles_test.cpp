// Expected shares are worked out by hand, from the rules in docs/cycles.md.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "generator/etm_packets.h"
#include "generator/etm_perf_file.h"
#include "generator/pt_perf_file.h"
#include "scenario.h"
#include "support/files.h"
#include "support/share_recorder.h"

namespace tracedec::test {
namespace {

using generator::EtmPackets;
using Execution = ShareRecorder::Execution;

/// Each block's share, and after a bar the cycles that went to none.
std::string text_of(const ShareRecorder& run, std::uint64_t Execution::* share = &Execution::cycles) {
  if (!run.ledger.cycles) return "no cycles";
  std::string text;
  for (const Execution& execution : run.executions) text += fmt::format("{} ", execution.*share);
  return share == &Execution::cycles ? fmt::format("{}| {}", text, run.counts.unattributed) : text + "ns";
}

ShareRecorder run_bare(const Scenario& scenario, const std::string& protocol, const generator::Bytes& trace,
                       Engine engine) {
  return ShareRecorder(Session::open_memory(
      trace, {.images = {{.path = "code", .bytes = scenario.code(), .address = Scenario::origin}},
              .raw_protocol = protocol,
              .registers = scenario.registers,
              .engine = engine}));
}

/// The shares, if both engines give the same.
std::string shares(const Scenario& scenario, const std::string& protocol, const generator::Bytes& trace) {
  const std::string fast = text_of(run_bare(scenario, protocol, trace, Engine::automatic));
  const std::string reference = text_of(run_bare(scenario, protocol, trace, Engine::reference));
  return fast == reference ? fast : fmt::format("fast: {}; reference: {}", fast, reference);
}

std::string shares(const Scenario& scenario, std::string_view packets) {
  return shares(scenario, "pt", scenario.trace(packets));
}

/// Blocks of 1, 3, 2 and 1 instructions.
constexpr std::string_view x86_code = "a: jcc a; b: nop; b2: nop; b3: jcc a; c: nop; c2: jmp*; d: syscall";

TEST_CASE("a CYC belongs to the first branch of the packet after it") {
  const Scenario code(x86_code);
  CHECK(shares(code, "psb(a) cyc(7) tnt(nn) cyc(10) tip(d) cyc(4) pgd") == "7 6 4 4 | 0");
  CHECK(shares(code, "psb(a) cyc(7) tnt(tttttttnn) cyc(24) tip(d) pgd") == "7 2 2 2 2 2 2 2 6 4 0 | 0");
  CHECK(shares(code, "psb(a) tnt(tttttt) cyc(7) tnt(tttttt) cyc(12) tnt(t)") ==
        "1 1 1 1 1 1 1 2 2 2 2 2 2 | 0");
  CHECK(shares(code, "psb(a) cyc(5000) tnt(n) cyc(30) fup(b3) pgd") == "5000 30 | 0");
  CHECK(shares(code, "psb(a) tnt(nn) tip(d) pgd") == "no cycles");
}

TEST_CASE("shares are whole cycles that add up") {
  const Scenario code(x86_code);
  CHECK(shares(code, "psb(a) tnt(tt) cyc(10) tnt(t)") == "3 4 3 | 0");
  CHECK(shares(code, "psb(a) tnt(tttt) cyc(2) tnt(t)") == "0 1 0 1 0 | 0");
}

TEST_CASE("a CYC that is tied to no instruction runs on") {
  const Scenario code(x86_code);
  CHECK(shares(code, "psb(a) tnt(n) cyc(30) mtc(1) cyc(6) cbr(20) cyc(4) tnt(t)") == "10 30 | 0");
  // The sync point cuts the second block in two.
  CHECK(shares(code,
               "psb(a) tnt(n) cyc(8) mtc(1) psb+ cyc(12) tsc(9) mode(64) fup(b2) psbend cyc(20) tnt(t)") ==
        "10 30 | 0");
  CHECK(shares(code, "psb(a) cyc(3) tnt(t) cyc(50) mtc(1)") == "3 | 50");
}

TEST_CASE("a deferred TIP's branch shares the interval that it lies in") {
  const Scenario code(x86_code);
  CHECK(shares(code, "psb(b) cyc(9) tnt(nt) tip(a) cyc(40) tnt(t)") == "9 20 10 10 | 0");
}

TEST_CASE("cycles while tracing is off are unattributed") {
  Scenario code(x86_code);
  CHECK(shares(code, "psb cyc(90) pge(d) cyc(5) pgd cyc(100) mtc(1) cyc(200) pge(a) cyc(2) tnt(t)") ==
        "5 2 | 390");
  CHECK(shares(code, "psb(a) cyc(4) tnt(t) pgd cyc(100) pge(a)") == "4 0 | 100");

  // With a threshold, tracing may end without a CYC. The blocks before it go at the pace of the others.
  code.registers["cyc_thresh"] = 4;
  CHECK(shares(code, "psb(a) tnt(tt) cyc(9) tnt(tnn) tip(d) pgd cyc(100) pge(a)") == "3 3 3 3 9 6 3 | 79");
}

TEST_CASE("cycles in a gap are unattributed") {
  const Scenario code(x86_code);
  CHECK(shares(code, "psb(a) cyc(2) tnt(tt) cyc(500) ovf fup(a) cyc(2) tnt(t)") == "2 2 2 | 498");
  CHECK(shares(code, "psb(c) cyc(6) tip(0x9000) cyc(70) tnt(tt) cyc(30) tip(a) cyc(5) tnt(t)") ==
        "6 5 | 100");
}

TEST_CASE("an impossible count is shared only in part") {
  CHECK(shares(Scenario(x86_code), "psb(a) cyc(0x1000000000005) tnt(t)") == "281474976710656 | 5");
}

/// In a recording with a 2 GHz TSC and a 100 MHz bus, where an MTC comes every 320 ns.
ShareRecorder run_timed(std::string_view packets, Engine engine, bool cyc = false) {
  const Scenario code(x86_code);
  generator::PerfFile file = generator::pt_perf_file({.cyc = cyc}, {.tids = {1}});
  const generator::Bytes trace = code.trace(packets);
  file.aux({.pid = 1}, trace.size()).auxtrace({.pid = 1}, trace);
  const generator::Bytes bytes = file.bytes();
  return ShareRecorder(Session::open_memory(
      bytes,
      {.images = {{.path = "code", .bytes = code.code(), .address = Scenario::origin}}, .engine = engine}));
}

TEST_CASE("without CYC, cycles are estimated from time and the core's ratio") {
  const std::string flow = "mode(64) fup(a) psbend tnt(nt) mtc(1) tnt(t) pgd mtc(2) mtc(3) pge(a)";
  const ShareRecorder turbo = run_timed("psb+ tsc(64000) tma(0,0) cbr(30) " + flow, Engine::automatic);
  CHECK(turbo.counts.estimated);
  CHECK(text_of(turbo) == "240 720 240 240 | 1440");
  CHECK(text_of(turbo, &Execution::duration_ns) == "80 240 80 80 ns");
  CHECK(text_of(run_timed("psb+ tsc(64000) tma(0,0) " + flow, Engine::automatic)) == "160 480 160 160 | 960");
  CHECK(run_timed("psb+ tsc(64000) tma(0,0) cbr(30) " + flow, Engine::reference).counts.total == 2880);
}

TEST_CASE("a trace without timestamps has neither an estimate nor durations") {
  const ShareRecorder run = run_timed("psb(a) tnt(t)", Engine::automatic);
  CHECK(run.executions.size() == 1);
  CHECK(text_of(run) == "no cycles");
  CHECK_FALSE(run.has_durations);
}

TEST_CASE("with CYC, time is shared as finely as cycles, and nothing is estimated") {
  for (const Engine engine : {Engine::automatic, Engine::reference}) {
    const ShareRecorder run =
        run_timed("psb+ tsc(64000) tma(0,0) cbr(40) mode(64) fup(a) psbend cyc(40) tnt(n) cyc(400) tnt(t)",
                  engine, true);
    CHECK_FALSE(run.counts.estimated);
    CHECK(text_of(run) == "40 400 | 0");
    CHECK(text_of(run, &Execution::duration_ns) == "10 100 ns");
  }
  CHECK(text_of(run_timed("psb+ tsc(64000) tma(0,0) mode(64) fup(a) psbend tnt(t) mtc(1)", Engine::automatic,
                          true)) == "no cycles");
}

TEST_CASE("time that was lost in an overflow goes to no block when the next MTC shows it") {
  const ShareRecorder run = run_timed(
      "psb+ tsc(64000) tma(0,0) cbr(20) mode(64) fup(a) psbend cyc(20) tnt(t) ovf fup(a) cyc(20) tnt(t) "
      "cyc(20) mtc(1) tnt(t) cyc(20) tnt(t)",
      Engine::automatic, true);
  CHECK(text_of(run, &Execution::duration_ns) == "10 10 10 10 ns");
}

/// Blocks of 1 and 3 instructions, traced with a threshold of 16.
struct ArmCode : Scenario {
  ArmCode() : Scenario("a: BCC a; b: NOP; b2: NOP; b3: B a") {
    registers = {{"TRCCONFIGR", 0x11}, {"TRCIDR0", 0x28000ea1}, {"TRCIDR2", 0x488}, {"TRCIDR8", 0}};
  }
  EtmPackets start() const {
    return EtmPackets().async().trace_info(16).trace_on().address_with_context(origin);
  }
  std::string shares_of(const EtmPackets& packets) const { return shares(*this, "etm4", packets.bytes()); }
};

TEST_CASE("an ETMv4 count is the threshold and more, and ends with the last atom") {
  ArmCode code;
  CHECK(code.shares_of(code.start().atoms("NE").cycle_count(4).atoms("E").cycle_count(1000).atoms("E")) ==
        "5 15 1016 0 | 0");
  CHECK(code.shares_of(code.start().atoms("N").timestamp(77, 9).atoms("E").cycle_count(0)) == "4 12 | 0");
  CHECK(code.shares_of(code.start().atoms("NE").cycle_count_1(std::nullopt).atoms("E").cycle_count(1)) ==
        "0 0 17 | 0");
}

TEST_CASE("an ETMv4 count across a Trace On holds the break too") {
  const ArmCode code;
  EtmPackets packets = code.start();
  packets.atoms("NE").cycle_count(0).atoms("E").trace_on().address_with_context(Scenario::origin);
  SUBCASE("a long one") { CHECK(code.shares_of(packets.atoms("E").cycle_count(984)) == "4 12 4 4 | 992"); }
  SUBCASE("a long one, and two atoms committed at once") {
    CHECK(code.shares_of(packets.atoms("EE").cycle_count(984)) == "4 12 4 4 4 | 988");
  }
  SUBCASE("one below the threshold") {
    CHECK(code.shares_of(packets.atoms("EE").cycle_count(2)) == "4 12 6 6 6 | 0");
  }
}

TEST_CASE("an ETMv4 count that began before the first sync point is not all the first block's") {
  const ArmCode code;
  EtmPackets packets;
  packets.async().trace_info(16).address_with_context(Scenario::origin).atoms("E").cycle_count(0);
  CHECK(code.shares_of(packets.atoms("NE").cycle_count(0)) == "4 4 12 | 12");
}

TEST_CASE("an ETMv4 count covers what it commits, and outlives a cancel") {
  ArmCode code;
  code.registers["TRCIDR0"] = 0x08000ea1;
  code.registers["TRCIDR8"] = 20;
  EtmPackets packets = code.start();
  packets.atoms("NEE").cycle_count_1(4, 2).cancel(1).atoms("NE").cycle_count_1(24, 2);
  CHECK(text_of(run_bare(code, "etm4", packets.bytes(), Engine::automatic)) == "5 15 10 30 | 0");
  CHECK(run_bare(code, "etm4", packets.bytes(), Engine::reference).counts.total == 60);
}

TEST_CASE("an ETMv4 count does not cover atoms that are still uncommitted") {
  ArmCode code;
  code.registers["TRCIDR0"] = 0x08000ea1;
  code.registers["TRCIDR8"] = 20;
  EtmPackets packets = code.start();
  packets.atoms("NENE").cycle_count_1(4, 2).cycle_count_1(24, 2);
  CHECK(text_of(run_bare(code, "etm4", packets.bytes(), Engine::automatic)) == "5 15 10 30 | 0");
}

TEST_CASE("an ETMv4 timestamp of 0 is unknown") {
  const ArmCode code;
  const generator::EtmStorage storage;
  const auto order = [&](std::uint64_t second_stamp) {
    generator::PerfFile file = generator::etm_perf_file({.timestamps = true}, {.cpus = 2}, storage);
    EtmPackets late = code.start();
    late.atoms("N").timestamp(second_stamp).atoms("E").timestamp(900);
    generator::add_etm_trace(file, {.cpu = 0}, late.bytes(), storage);
    EtmPackets early = code.start();
    generator::add_etm_trace(file, {.cpu = 1}, early.atoms("E").timestamp(500).bytes(), storage);
    const generator::Bytes bytes = file.bytes();
    auto session = Session::open_memory(
        bytes, {.images = {{.path = "code", .bytes = code.code(), .address = Scenario::origin}}});
    return ArmCode().flow_of(*session);
  };
  CHECK(order(0) == order(900));
  CHECK(order(0) != order(1));
}

/// A32 code: two NOPs and a branch back to them.
std::string a32_shares(const std::string& protocol, std::uint64_t id, const std::string& packets) {
  Scenario code("a: bytes 00f020e300f020e3fcffffea");
  code.registers = {{"ETMCR", 0x1000}, {"ETMIDR", id}};
  const generator::Bytes trace = code.trace("raw(000000000080) " + packets);
  return text_of(run_bare(code, protocol, trace, Engine::automatic));
}

TEST_CASE("ETMv3 gives each block its own cycles, and an I-Sync those of a break") {
  CHECK(a32_shares("etm3", 0x410cf250,
                   "raw(a8) "              // 3 cycles, nowhere yet
                   "raw(080100100000) "    // I-Sync
                   "raw(84bc88a4) "        // Instructions after 1, 9 and 1 cycles, and 2 more cycles
                   "raw(70642100100000) "  // I-Sync after 100
                   "raw(8c) "              // Three instructions of a cycle each
                   "raw(082100100000) "    // I-Sync
                   "raw(0432) "            // Its count apart: 50
                   "raw(8c)") == "11 3 3 | 155");
}

TEST_CASE("PTM counts with each branch, and an I-Sync those of a break") {
  CHECK(a32_shares("ptm", 0x411cf312,
                   "raw(080010000001) "    // I-Sync
                   "raw(9c) "              // A branch after 7 cycles
                   "raw(08001000002128) "  // I-Sync after 10
                   "raw(8c) "              // A branch after 3
                   "raw(08001000006128) "  // I-Sync after a halt, with no true count
                   "raw(84)") == "7 3 1 | 10");
}

TEST_CASE("Arm's snapshots have the cycles that other decoders list" *
          doctest::skip(no_outside_recordings())) {
  // The sums over trc_pkt_lister's packets for TC2's four cores, and over a recent OpenCSD's elements.
  const std::map<std::string, std::uint64_t> expected{{"snapshots/TC2", 760'942 + 49'255 + 10'959 + 172'579},
                                                      {"ete/maxspec0_commopt1", 7'067},
                                                      {"ete/maxspec78_commopt0", 7'067},
                                                      {"ete/src_addr", 12'813},
                                                      {"ete/texit-poe2", 52'104}};
  for (const auto& entry : expected) {
    INFO(entry.first);
    for (const Engine engine : {Engine::automatic, Engine::reference}) {
      const ShareRecorder run(
          Session::open(outside_recording("coresight/" + entry.first), {.engine = engine}));
      CHECK(run.counts.total == entry.second);
    }
  }
  // What DS-5 gives the ETMv3 cores' instructions, and trc_pkt_lister the PTM's ranges in known code.
  CHECK(ShareRecorder(Session::open(outside_recording("coresight/snapshots/TC2"))).counts.attributed ==
        24'968 + 22'951 + 6'699 + 67'602);
}

}  // namespace
}  // namespace tracedec::test
