// Synthesized samples, as perf reads them back.

#include <map>
#include <set>

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "generator/pt_packets.h"
#include "recorded/recorded.h"
#include "support/truth.h"

namespace tracedec::test {
namespace {

using nlohmann::json;
using Counts = std::map<std::string, std::uint64_t>;

struct Exported {
  Exported(const std::string& options, std::string root) : symfs(std::move(root)) {
    const Finished tracedec = run(
        fmt::format("export --to perf-data -o {} --summary {} {}", file, word(folder / "ledger"), options));
    REQUIRE_MESSAGE(tracedec.status == 0, tracedec.err);
    told = tracedec.err;
    ledger = json::parse(read_file(folder / "ledger"));
  }

  /// With a build-id cache of its own.
  std::string perf(const std::string& command, const std::string& rest = "") const {
    return shell_output(fmt::format("HOME={} DEBUGINFOD_URLS= LC_ALL=C perf {} -i {} {} {}",
                                    word(folder.path()), command, file,
                                    symfs.empty() ? "" : "--symfs " + word(symfs), rest));
  }

  /// The periods in each row of a report.
  Counts periods(const std::string& key) const {
    Counts sums;
    for (const std::string& line : split(perf("report --stdio -q -g none --no-children -F period," + key,
                                              R"(| awk 'NF { print $1, $NF }')")))
      sums[line.substr(line.find(' ') + 1)] += std::stoull(line);
    return sums;
  }

  ScratchFolder folder;
  std::string file = word(folder / "samples.data");
  std::string symfs;
  std::string told;
  json ledger;
};

constexpr std::string_view source = R"(
volatile int sink;
static inline __attribute__((always_inline)) void stir(int x) { sink = x; }
__attribute__((noipa)) void leaf(int x) {
  sink = 0;
  stir(x);
  sink = 1;
}
__attribute__((noipa)) void twice(void) {
  leaf(1);
  leaf(2);
}
__attribute__((noipa)) void dive(int x) {
  if (x > 0) dive(x - 1);
  sink = 2;
}
void _start(void) {
  for (int i = 0; i < 5; i++) twice();
  dive(DEPTH);
  __asm__ volatile("syscall" : : "a"(60), "D"(0));
})";

/// In a short trace, no time then passes.
const generator::Plan no_cycles{.pt = {.mtc = false}};

struct Small : Recorded {
  explicit Small(int depth = 0)
      : Recorded(fmt::format("gcc -O1 -g -static-pie -fPIE -nostdlib -Wl,--build-id -DDEPTH={}", depth),
                 source) {}

  std::string symfs() const { return folder / "recording/symfs"; }
};

TEST_CASE("perf-data: perf finds the functions, callers, lines and build id of a PIE") {
  Small program;
  const Exported samples(program.record(no_cycles), program.symfs());
  CHECK(contains(samples.told, "the samples count instructions"));
  CHECK(shell_output("perf evlist -i " + samples.file) == "instructions\n");
  CHECK(samples.periods("dso") == Counts{{"program", program.truth.threads[0].instructions}});
  CHECK(!contains(samples.perf("report --stdio", "2>&1"), "Warning"));
  CHECK(samples.periods("sym")["leaf"] == 40);
  CHECK(samples.perf("report --stdio -q -g none --children -s sym", "| awk '/_start/ { print $1 }'") ==
        "100.00%\n");
  // Only some versions of perf find inlined frames in a chain of addresses.
  CHECK(samples.perf("report --stdio -q --no-children --inline -s sym -g folded,0,caller,count",
                     "| awk '/ _start;twice;leaf/ { sum += $1 } END { print sum }'") == "40\n");
  CHECK(samples.periods("srcline")["program.c:3"] == 10);

  const std::string id =
      shell_output("readelf -n " + word(program.binary) + "| awk '/Build ID/ { printf $3 }'");
  CHECK(contains(samples.perf("script --show-mmap-events -F comm", "| grep MMAP2"), '<' + id + '>'));
  CHECK(shell_output("perf buildid-list -i " + samples.file) == fmt::format("{} {}\n", id, Recorded::image));

  const auto rows =
      objects_from(fmt::format("report --by inline {} --symfs {}", samples.file, word(samples.symfs)));
  Counts totals;
  for (const json& row : rows) totals[row["name"]] = row["total_instructions"];
  CHECK(totals["stir"] == 10);
  CHECK(totals["leaf"] == 40);
  CHECK(totals["_start"] == program.truth.threads[0].instructions);
}

TEST_CASE("perf-data: call chains have the return addresses that the running program found on its stack") {
  Recorded detours(
      fmt::format("g++ -std=c++20 -O2 -g -pie -fPIE {}", word(testdata("workloads/detours.cpp"))));
  const std::string recording = detours.record({.interrupt_period = 30}, {detours.folder / "stacks", "2"});
  const Exported samples("--period 1i --within mark" + recording, detours.folder / "recording/symfs");
  // In a chain, perf gives offsets in the file. The first two are in `mark` and `check`.
  std::set<std::string> chains;
  for (const std::string& line : split(samples.perf(
           "script --no-inline -F ip,dso",
           R"(| awk '!NF { print ""; n = 0 } /program/ && ++n > 2 { printf " %s", $1 }' | uniq)")))
    chains.insert(line);

  const std::vector<std::string> truth = split(read_file(detours.folder / "stacks"));
  CHECK(truth.size() > 10);
  for (const std::string& line : truth) {
    const std::string expected = line.substr(line.find(' '));
    CHECK_MESSAGE(chains.contains(expected), line);
  }
}

TEST_CASE("perf-data: periods add up to the cycles") {
  for (const auto& [name, image] : {std::pair{"pt-demo", "demo"}, std::pair{"etm-demo", "demo-arm64"}}) {
    const Exported samples("--period 500c" + recording(name), testdata(name));
    CHECK(shell_output("perf evlist -i " + samples.file) == "cycles\n");
    CHECK(samples.periods("dso") == Counts{{image, samples.ledger["cycles"]["attributed"]}});
  }
  const std::string command = program + "export --to perf-data -o -" + recording("pt-percpu");
  CHECK(shell_output(command + "-j1 | sha256sum") == shell_output(command + "-j3 | sha256sum"));
}

TEST_CASE("perf-data: without cycles, periods add up to each thread's instructions") {
  const ScratchFolder folder;
  const generator::Command demo{generator::workload("demo-arm64")};
  const generator::Truth truth = generator::generate(
      {.programs = {demo, demo}, .output = folder.path(), .cpus = 2, .switch_period = 20'000, .flat = true});
  Counts expected;
  for (const generator::ThreadTruth& thread : truth.threads)
    expected[fmt::format("{}:{}", thread.tid, thread.comm)] = thread.instructions;
  CHECK(Exported(word(folder / "perf.data"), folder.path()).periods("pid") == expected);
}

TEST_CASE("perf-data: gaps are trace errors, and inferred callers have their return addresses") {
  const Exported samples("--period 100i" + recording("pt-lossy"), testdata("pt-lossy"));
  const json truth = truth_of("pt-lossy");
  CHECK(split(samples.perf("script -F ip", "| grep 'instruction trace error'")).size() ==
        truth["threads"][0]["losses"].size());

  const std::string after_calls =
      shell_output("objdump -dF --no-show-raw-insn " + word(testdata("pt-lossy/demo")) +
                   R"(| awk 'was { print $1 } { was = /\tcall/ }')");
  const auto callers = split(samples.perf("script --no-inline -F ip",
                                          "| awk '!NF { n = 0 } NF == 1 && n++ { print $1 }' | sort -u"));
  CHECK(callers.size() > 5);
  for (const std::string& offset : callers)
    CHECK(contains(after_calls, fmt::format("{:x}:", 0x400000 + hex(offset))));
}

TEST_CASE("perf-data: --depth charges the caller, and a chain too long for a record keeps its inner part") {
  Small program(9000);
  const std::string recording = program.record({.pt = {.cyc = true}});
  const Counts cut = Exported("--period 500i --depth 1" + recording, program.symfs()).periods("sym");
  const Exported deep("--period 9000i" + recording, program.symfs());
  const std::uint64_t cycles = deep.ledger["cycles"]["attributed"];
  CHECK(cut == Counts{{"_start", cycles}});
  CHECK(deep.periods("dso") == Counts{{"program", cycles}});
  CHECK(deep.perf("script --no-inline --max-stack 9999 -F ip",
                  "| awk '!NF { n = 0 } NF && ++n > most { most = n } END { print most }'") == "7999\n");
}

TEST_CASE("perf-data: a bare stream gets a thread, and the mapping of the image that was given") {
  const ScratchFolder folder;
  shell_output(fmt::format("gcc -static -nostdlib -Wl,-Ttext=0x5000 {} -o {}",
                           word(folder.write("bare.s",
                                             ".globl _start\n.type _start, @function\n"
                                             "_start: nop; nop; syscall\n.size _start, 4\n")),
                           word(folder / "bare")));
  const generator::Bytes trace =
      generator::PtPackets().psb().psbend().mode_exec(64).tip_pge(0x5000).tip_pgd().take();
  const Exported samples(fmt::format("{} --raw pt --image {}",
                                     word(folder.write("trace", std::string(trace.begin(), trace.end()))),
                                     word(std::filesystem::relative(folder / "bare"))),
                         "");
  CHECK(contains(samples.told, "each instruction takes a nanosecond"));
  CHECK(samples.periods("sym") == Counts{{"_start", 3}});
  CHECK(contains(samples.perf("script -F ip,dso"), "(/"));
}

TEST_CASE("perf-data: many samples wait in a spool, and fail the export if there can be none") {
  const std::string options = "--period 1i" + recording("pt-demo");
  const Exported samples(options, testdata("pt-demo"));
  CHECK(samples.periods("dso") == Counts{{"demo", samples.ledger["cycles"]["attributed"]}});

  const std::string absent = samples.folder / "absent";
  const Finished failed =
      shell(fmt::format("TMPDIR={} {}export --to perf-data -o - {}", word(absent), program, options));
  CHECK(failed.status == 1);
  CHECK_MESSAGE(contains(failed.err, absent), failed.err);
  CHECK(failed.out.empty());
}

TEST_CASE("perf-data: refuses what has nothing to sample") {
  const Exported samples(recording("pt-demo"), "");
  for (const auto& [input, reason] :
       {std::pair<std::string, std::string>{samples.file, "has samples but no trace"},
        {"--within absent" + recording("pt-demo"), "nothing ran within absent"}}) {
    const Finished refused = run("export --to perf-data -o - " + input);
    CHECK(refused.status == 1);
    CHECK(contains(refused.err, reason));
    CHECK(refused.out.empty());
  }
}

}  // namespace
}  // namespace tracedec::test
