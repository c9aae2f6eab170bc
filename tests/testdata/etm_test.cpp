#include <ranges>

#include <doctest/doctest.h>

#include "generated.h"
#include "generator/a64.h"
#include "generator/coresight_frames.h"
#include "support/text.h"

namespace tracedec::test {

namespace {

using namespace generator;

Plan arm(Plan plan) {
  if (plan.programs.empty()) plan.programs = {run("demo-arm64", 3)};
  return plan;
}

/// All that ran, less what was lost.
Addresses traced(const Generated& recording, const ThreadTruth& thread) {
  Addresses kept = recording.addresses(thread);
  for (const Loss& loss : thread.losses | std::views::reverse) {
    const auto first = kept.begin() + static_cast<std::ptrdiff_t>(loss.first);
    kept.erase(first, first + static_cast<std::ptrdiff_t>(loss.instructions));
  }
  return kept;
}

void check_agrees(const Generated& recording, decltype(perf_instructions) judge,
                  std::size_t may_drop_at_end = 0) {
  auto decoded = judge(recording.files);
  CHECK(decoded.size() == recording.truth.threads.size());
  for (const ThreadTruth& thread : recording.truth.threads) {
    const Addresses expected = traced(recording, thread);
    CHECK(thread.exit_status == 0);
    CHECK(expected.size() > 10000);
    CHECK(decoded[thread.tid].size() + may_drop_at_end >= expected.size());
    CHECK(common_length(decoded[thread.tid], expected) == decoded[thread.tid].size());
  }
}

void check_both_agree(const Generated& recording) {
  // Now and then perf leaves out what the last frame holds.
  check_agrees(recording, perf_instructions, 50);
  check_agrees(recording, opencsd_instructions);
}

/// The packets as OpenCSD names them.
std::string listing(ByteView frames, const EtmRegisters& registers = {}) {
  const ScratchFolder scratch;
  PerfFile file({}, etm_source(registers, {}, {.cpus = 2}));
  write_bytes(scratch / "perf.data", file.trace({}, frames).bytes());
  return perf_script({.folder = scratch.path()}, "-D");
}

void check_in_order(const std::string& text, std::initializer_list<std::string> parts) {
  std::size_t at = 0;
  for (const std::string& part : parts) {
    at = text.find(part, at);
    REQUIRE_MESSAGE(at != std::string::npos, part, " is missing from ", text);
    at += part.size();
  }
}

void check_listing(const EtmPackets& packets, std::initializer_list<std::string> parts,
                   const EtmRegisters& registers = {}) {
  check_in_order(listing(FrameFormatter().add(0x10, packets.bytes()).take(), registers), parts);
}

TEST_CASE("OpenCSD reads each atom format as written") {
  EtmPackets packets;
  packets.async().trace_info();
  for (const char* atoms : {"N", "EN", "NNE", "NEEE", "NNNN", "NENE", "ENEN", "NEEEE", "NNNNN", "NENEN",
                            "ENENE", "EEEN", "EEEEE"})
    packets.atoms(atoms);
  packets.atoms(std::string(25, 'E'));
  check_listing(packets, {"1.; N\n", "2.; EN\n", "3.; NNE\n", "4.; NEEE\n", "4.; NNNN\n", "4.; NENE\n",
                          "4.; ENEN\n", "5.; NEEEE\n", "5.; NNNNN\n", "5.; NENEN\n", "5.; ENENE\n",
                          "6.; EEEN\n", "6.; EEEEE\n", "6.; " + std::string(24, 'E') + "\n", "1.; E\n"});
}

TEST_CASE("OpenCSD reads addresses, contexts and exceptions as written") {
  EtmPackets packets;
  packets.async().trace_info().trace_on();
  packets.address_with_context(0xffff'1234'5678, {.id = 0x1234, .vmid = 7, .exception_level = 1});
  packets.address(0xffff'1234'5604).address(0xffff'1235'0008).address(0xffff'8000'000c);
  packets.address(0xffff'1234'5604).address(0xaaaa'0000'0010).context({.secure = true}).same_context();
  packets.exception(EtmException::irq).exact_match(1).exception(EtmException::data_fault, true);
  packets.exact_match(1).exception_return().discard().overflow();
  check_listing(packets, {"I_TRACE_ON",       "I_ADDR_CTXT_L_64IS0",
                          "0000FFFF12345678", "AArch64,EL1, NS",
                          "CID=0x00001234",   "VMID=0x0007",
                          "I_ADDR_S_IS0",     "0000FFFF12345604",
                          "I_ADDR_S_IS0",     "0000FFFF12350008",
                          "I_ADDR_L_32IS0",   "0000FFFF8000000C",
                          "I_ADDR_MATCH",     "[2]",
                          "0000FFFF12345604", "I_ADDR_L_64IS0",
                          "0000AAAA00000010", "AArch64,EL0, S",
                          "Ctxt: Same",       "IRQ; Ret Addr Follows;",
                          "0000FFFF12345604", "Data Fault; Ret Addr Follows, Match Prev",
                          "0000AAAA00000010", "I_EXCEPT_RTN",
                          "I_DISCARD",        "I_OVERFLOW"});
}

TEST_CASE("OpenCSD reads times and cycle counts as written") {
  EtmPackets packets;
  packets.async().trace_info(0x100).timestamp(0xf123'4567'89ab'cdef).timestamp(0xf123'4567'89ab'0001, 0x99);
  packets.cycle_count(3).cycle_count(15).cycle_count(0x12345).cycle_count_1(std::nullopt).trace_on();
  check_listing(packets,
                {"CC_THRESHOLD=0x100", "0xf123456789abcdef", "0xf123456789ab0001; CC=0x99", "3.; Count=0x103",
                 "2.; Count=0x10f", "1.; Count=0x12445", "I_CCNT_F1", "I_TRACE_ON"});
}

TEST_CASE("OpenCSD reads speculation as written") {
  EtmPackets packets;
  packets.async().trace_info(0, 3).commit(200).cancel(4).cancel(5, true).mispredict("EE");
  packets.short_cancel(1, "N").short_cancel(5, "E");
  check_listing(packets,
                {"Commit(200)", "Cancel(4)", "Cancel(5), Mispredict", "I_MISPREDICT", "Atom: EE",
                 "I_CANCEL_F2", "Atom: N", "I_CANCEL_F3", "Atom: E", "Cancel(5)"},
                {.idr8 = 255});
}

TEST_CASE("OpenCSD tells the trace IDs in frames apart, wherever they change") {
  const Bytes start = EtmPackets().async().trace_info().take();
  FrameFormatter formatter;
  formatter.add(0x10, start).add(0x12, start);
  for (std::size_t run = 1; run <= 20; ++run) {
    formatter.add(0x10, Bytes(run, EtmPackets().atoms("E").take().front()));
    formatter.add(0x12, EtmPackets().atoms("N").take());
  }
  const std::string text = listing(formatter.take());
  CHECK(occurrences(text, "ID:10;\tI_ATOM_F1 : Atom format 1.; E") == 210);
  CHECK(occurrences(text, "ID:12;\tI_ATOM_F1 : Atom format 1.; N") == 20);
  CHECK(occurrences(text, "I_ATOM") == 230);
}

TEST_CASE("frames that lost their start are read from the next sync point") {
  EtmPackets packets;
  packets.async().trace_info().atoms(std::string(2000, 'N')).async().trace_info().atoms("EN");
  const std::string text = listing(lose_start(FrameFormatter().add(0x10, packets.bytes()).take(), 2));
  check_in_order(text, {"I_NOT_SYNC", "I_ASYNC", "2.; EN"});
  CHECK(occurrences(text, "I_ATOM") == 1);
}

TEST_CASE("A64 branches that the demo lacks are classified") {
  CHECK(classify_a64(0x3707ffe0).displacement == -8);               // tbnz w0, #0, .-4
  CHECK(classify_a64(0xd65f0bff).branch == Branch::ret);            // retaa
  CHECK(classify_a64(0xd73f0822).branch == Branch::indirect_call);  // blraa x1, x2
  CHECK(classify_a64(0xd61f083f).branch == Branch::indirect_jump);  // braaz x1
}

TEST_CASE("perf and OpenCSD agree with each option of the ETM encoder, and each changes the trace") {
  EtmOptions options;
  SUBCASE("frequent sync points") { options.sync_period = 100; }
  SUBCASE("return stack") { options.return_stack = true; }
  SUBCASE("cycle counts") { options.cycle_counts = true; }
  SUBCASE("context IDs") { options.context_ids = true; }
  SUBCASE("timestamps") { options.timestamps = options.context_ids = true; }
  SUBCASE("together") {
    options = {.sync_period = 100, .return_stack = true, .cycle_counts = true, .context_ids = true};
  }
  const Generated recording(arm({.etm = options, .interrupt_period = 300}));
  check_both_agree(recording);
  CHECK(recording.truth.trace_bytes != Generated(arm({.interrupt_period = 300})).truth.trace_bytes);
}

TEST_CASE("perf and OpenCSD agree on framed and raw AUX records, and on what losses leave") {
  Plan plan{.etm = {.return_stack = true}, .interrupt_period = 3000, .chunk_size = 500};
  SUBCASE("framed") {}
  SUBCASE("raw") { plan.etm_storage.raw = true; }
  const Generated whole(arm(plan));
  check_both_agree(whole);
  CHECK(whole.truth.aux_records > 5);

  plan.overflow_period = 3000;
  plan.aux_loss_period = 6000;
  const Generated lossy(arm(plan));
  check_both_agree(lossy);
  const std::string dump = lossy.dump();
  const std::string truth = lossy.truth.json();
  REQUIRE(occurrences(truth, "aux-lost") > 1);
  REQUIRE(occurrences(truth, "overflow") > 1);
  CHECK(occurrences(dump, " [T]") == occurrences(truth, "aux-lost"));
  CHECK(occurrences(dump, "I_OVERFLOW") == occurrences(truth, "overflow"));
}

TEST_CASE("OpenCSD agrees on what perf 6.1 cannot judge") {
  Plan plan{.programs = {run("demo-arm64", 2), run("demo-arm64", 3)},
            .interrupt_period = 2000,
            .switch_period = 3000,
            .chunk_size = 1000};
  SUBCASE("timestamps without context IDs") { plan.etm.timestamps = true; }
  SUBCASE("header version 2") { plan.etm_storage.header_version = 2; }
  SUBCASE("header version 2, per-cpu, with losses") {
    plan.cpus = 2;
    plan.etm_storage.header_version = 2;
    plan.overflow_period = plan.aux_loss_period = 10000;
  }
  check_agrees(Generated(plan), opencsd_instructions);
}

TEST_CASE("OpenCSD agrees on Arm programs that migrate between CPUs, and perf drops only a little") {
  const Generated recording({.programs = {run("demo-arm64", 2), run("demo-arm64", 3)},
                             .cpus = 2,
                             .switch_period = 5000,
                             .chunk_size = 2000});
  check_agrees(recording, opencsd_instructions);

  auto decoded = perf_instructions(recording.files);
  for (const ThreadTruth& thread : recording.truth.threads) {
    const Addresses& found = decoded[thread.tid];
    std::size_t matched = 0;
    for (const std::uint64_t ip : recording.addresses(thread)) {
      if (matched < found.size() && found[matched] == ip) ++matched;
    }
    CHECK(matched == found.size());
    CHECK(matched > thread.instructions * 9 / 10);
  }
}

TEST_CASE("a recording has one architecture") {
  CHECK_THROWS_WITH(Generated({.programs = {run("demo-arm64", 1), run("demo", 1)}}),
                    doctest::Contains("cannot share a recording"));
}

}  // namespace

}  // namespace tracedec::test
