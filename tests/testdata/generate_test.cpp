#include "generator/generate.h"

#include <ranges>

#include <doctest/doctest.h>

#include "generated.h"
#include "support/text.h"

namespace tracedec::test {

namespace {

using namespace generator;

void check_perf_agrees(const Generated& recording) {
  auto decoded = perf_instructions(recording.files);
  CHECK(decoded.size() == recording.truth.threads.size());
  for (const ThreadTruth& thread : recording.truth.threads) {
    CAPTURE(thread.comm);
    CHECK(thread.exit_status == 0);
    CHECK(decoded[thread.tid].size() == thread.instructions);
    CHECK(common_length(decoded[thread.tid], recording.addresses(thread)) == thread.instructions);
  }
}

std::uint64_t total(const std::vector<Loss>& losses, std::uint64_t Loss::* count) {
  std::uint64_t sum = 0;
  for (const Loss& loss : losses) sum += loss.*count;
  return sum;
}

TEST_CASE("perf agrees on C++ with libraries, exceptions and longjmp") {
  const Generated recording(
      {.programs = {run("formulas", 4)}, .pt = {.psb_period = 2048}, .interrupt_period = 5000});
  check_perf_agrees(recording);
  const std::string calls = perf_script(recording.files, "--itrace=c -F ip,addr,sym");
  CHECK(occurrences(calls, "__cxa_throw") > 0);
  CHECK(occurrences(calls, "longjmp") > 0);
}

TEST_CASE("perf agrees on the compressor") { check_perf_agrees(Generated({.programs = {run("packer", 1)}})); }

TEST_CASE("perf agrees on 32-bit code") { check_perf_agrees(Generated({.programs = {run("demo32", 6)}})); }

TEST_CASE("perf agrees on the counts of branches, system calls and interrupts") {
  const Generated recording({.interrupt_period = 300});
  check_perf_agrees(recording);
  const ThreadTruth& thread = recording.truth.threads.front();
  const std::string branches = perf_script(recording.files, "--itrace=b -F flags,ip");
  CHECK(occurrences(branches, "\n") - occurrences(branches, " tr ") == thread.taken_branches);
  CHECK(occurrences(branches, "syscall") == thread.system_calls);
  CHECK(occurrences(branches, "async") == thread.interrupts);
  CHECK(thread.interrupts > 100);
}

TEST_CASE("perf agrees with each option of the encoder, and each changes the trace") {
  PtOptions options;
  SUBCASE("frequent sync points") { options.psb_period = 100; }
  SUBCASE("no return compression") { options.return_compression = false; }
  SUBCASE("no MTC") { options.mtc = false; }
  SUBCASE("CYC") { options.cyc = true; }
  SUBCASE("long TNT") { options.long_tnt = true; }
  SUBCASE("deferred TIPs") { options.deferred_tips = true; }
  SUBCASE("all that go together") {
    options = {.psb_period = 300, .cyc = true, .long_tnt = true, .deferred_tips = true};
  }
  const Generated recording({.pt = options, .interrupt_period = 2000});
  check_perf_agrees(recording);
  CHECK(recording.truth.trace_bytes != Generated({.interrupt_period = 2000}).truth.trace_bytes);
}

TEST_CASE("perf agrees on each form of a per-thread file") {
  Plan plan{.programs = {run("demo", 3), run("demo32", 3)}, .chunk_size = 500};
  SUBCASE("small chunks") {}
  SUBCASE("timestamps") { plan.timestamps = true; }
  SUBCASE("pipe mode") { plan.pipe = true; }
  const Generated recording(plan);
  check_perf_agrees(recording);
  CHECK(recording.truth.aux_records > 10);
}

TEST_CASE("perf agrees on programs that migrate between CPUs") {
  Plan plan{.programs = {run("demo", 4), run("demo32", 4), run("demo", 2)},
            .interrupt_period = 5000,
            .cpus = 2,
            .switch_period = 3000,
            .chunk_size = 2000};
  SUBCASE("SWITCH records") {}
  SUBCASE("SWITCH_CPU_WIDE records") { plan.cpu_wide_switches = true; }
  SUBCASE("cycle counts") { plan.pt.cyc = true; }
  SUBCASE("pipe mode") { plan.pipe = true; }
  const Generated recording(plan);
  check_perf_agrees(recording);

  const std::string switches = perf_script(recording.files, "--itrace=e --show-switch-events -F tid,cpu");
  const std::string record =
      plan.cpu_wide_switches ? "PERF_RECORD_SWITCH_CPU_WIDE IN" : "PERF_RECORD_SWITCH IN";
  CHECK(occurrences(switches, "1001 [000] " + record) > 0);
  CHECK(occurrences(switches, "1001 [001] " + record) > 0);
}

TEST_CASE("perf finds exactly what overflows leave") {
  const Generated recording({.interrupt_period = 3000, .overflow_period = 5000});
  const ThreadTruth& thread = recording.truth.threads.front();
  REQUIRE(thread.losses.size() > 5);
  CHECK(occurrences(perf_script(recording.files, "--itrace=e"), "Overflow") == thread.losses.size());

  Addresses expected = recording.addresses(thread);
  for (const Loss& loss : thread.losses | std::views::reverse) {
    const auto first = expected.begin() + static_cast<std::ptrdiff_t>(loss.first);
    CHECK(first[-1] == loss.last_ip);
    const auto resumed = expected.erase(first, first + static_cast<std::ptrdiff_t>(loss.instructions));
    if (loss.resume_ip) CHECK(*resumed == *loss.resume_ip);
  }
  const Addresses decoded = perf_instructions(recording.files)[thread.tid];
  CHECK(decoded.size() == expected.size());
  CHECK(common_length(decoded, expected) == expected.size());
}

// perf runs on into the next chunk after a loss, so it can judge only what comes before the first.
TEST_CASE("perf reports each lost chunk, and libipt finds what is left") {
  const Generated recording({.aux_loss_period = 10000});
  const ThreadTruth& thread = recording.truth.threads.front();
  REQUIRE(thread.losses.size() > 3);
  CHECK(occurrences(perf_script(recording.files, "--itrace=e"), "Lost trace data") == thread.losses.size());
  CHECK(common_length(perf_instructions(recording.files)[thread.tid], recording.addresses(thread)) >=
        thread.losses.front().first);

  const std::uint64_t kept = thread.instructions - total(thread.losses, &Loss::instructions);
  const std::uint64_t found = libipt_instruction_count(recording.files);
  CHECK(found >= kept);
  CHECK(found <= kept + total(thread.losses, &Loss::deducible));
}

TEST_CASE("libipt agrees on split packets, which perf cannot join") {
  const Generated recording({.chunk_size = 200, .split_packets = true});
  CHECK(libipt_instruction_count(recording.files) == recording.truth.threads.front().instructions);
  CHECK(occurrences(recording.dump(), "Bad packet") > 0);
}

TEST_CASE("the seed alone decides the bytes") {
  const auto bytes = [](std::uint64_t seed) {
    return read_bytes(Generated({.interrupt_period = 1000, .cpus = 2, .seed = seed}).scratch / "perf.data");
  };
  const bool same_seed_agrees = bytes(7) == bytes(7);
  const bool other_seed_agrees = bytes(7) == bytes(8);
  CHECK(same_seed_agrees);
  CHECK_FALSE(other_seed_agrees);
}

TEST_CASE("a file that is no program is refused") {
  const ScratchFolder scratch;
  const Plan plan{.programs = {{scratch.write("script", "#!/bin/sh\necho hello\n")}},
                  .output = scratch / "out"};
  CHECK_THROWS_WITH(generate(plan), doctest::Contains("is not an ELF file"));
}

}  // namespace

}  // namespace tracedec::test
