// Counts of shards and recordings, against the recordings themselves.

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "recorded/traced_program.h"
#include "workbench.h"

namespace tracedec::test {
namespace {

constexpr std::string_view ledger =
    "jq -c '[.instructions, .calls, .bytes, .engines, .aux, .cycles, .gap_counts, .streams, .symbols]'";

constexpr std::string_view source = R"(
static inline unsigned mix(unsigned x) { return x & 1 ? 3 * x + 1 : x / 2; }
__attribute__((noinline)) unsigned steps(unsigned x) {
  unsigned count = 0;
  for (; x != 1; x = mix(x)) if (x % 3 == 0 || ++count > 900) count += x % 5;
  return count;
}
int main(void) {
  volatile unsigned sum = 0;
  for (unsigned x = 1; x < 2500; ++x) sum += steps(x);
  return 0;
}
)";

TEST_CASE_FIXTURE(Workbench, "merged shards have the whole's own columns and ledger") {
  generator::Plan plan{.output = folder.path(), .interrupt_period = 20'000, .chunk_size = 16 * 1024};
  SUBCASE("Intel PT") {
    plan.programs = {{generator::workload("formulas"), "4"}};
    plan.pt = {.psb_period = 4096, .cyc = true};
    plan.timestamps = true;
  }
  SUBCASE("Intel PT on two CPUs, with losses") {
    plan.programs = {{generator::workload("formulas"), "4"}, {generator::workload("demo")}};
    plan.cpus = 2;
    plan.aux_loss_period = 700'000;
  }
  SUBCASE("ETM") {
    plan.programs = {{generator::workload("demo-arm64"), "200"}};
    plan.etm = {.cycle_counts = true, .timestamps = true};
  }
  REQUIRE(generator::generate(plan).trace_bytes > 3 * 64 * 1024);
  const std::string whole = own_columns("perf.data --symfs symfs --summary whole.json");
  REQUIRE(split(whole).size() > 50);
  for (const int shards : {2, 5}) {
    CAPTURE(shards);
    export_shards("perf.data --symfs symfs", shards);
    CHECK((own_columns("all.counts --symfs symfs --summary all.json") == whole));
    CHECK(output(fmt::format("{} all.json", ledger)) == output(fmt::format("{} whole.json", ledger)));
  }
  CHECK(output("tracedec report all.counts --symfs symfs --format jsonl | "
               "jq -c '[.total_instructions, .total_cycles, .total_time_ns, .calls]' | uniq") ==
        "[null,null,null,null]\n");
}

TEST_CASE_FIXTURE(Workbench, "counts give the true instructions, and the exports that the recording gives") {
  const TracedProgram traced(source, "-Wl,--emit-relocs", {.pt = {.psb_period = 2048, .cyc = true}});
  REQUIRE(traced.truth.trace_bytes > 3 * 64 * 1024);
  export_shards(traced.recording, 4);
  const std::string counts = " all.counts --symfs " + word(traced.folder / "recording/symfs");

  CHECK(output("tracedec report" + counts +
               R"( --format jsonl | jq 'select(.name == "steps").self_instructions')") ==
        fmt::format("{}\n", traced.instructions_in("steps")));
  for (const std::string command : {"export --to lcov", "export --to llvm-profgen", "export --to bolt",
                                    "export --to autofdo", "report --function steps --format jsonl"}) {
    CAPTURE(command);
    const std::string line = "tracedec " + command;
    CHECK(output(line + counts) == output(line + traced.recording));
  }
  const std::string instructions = std::to_string(traced.truth.threads[0].instructions);
  CHECK(contains(
      output("tracedec export --to callgrind" + counts + " -o out; callgrind_annotate out | tr -d ,"),
      instructions));
  CHECK(
      contains(output("tracedec export --to pprof" + counts + " -o out; go tool pprof -top -unit=count out"),
               instructions));
}

TEST_CASE_FIXTURE(Workbench, "the order and the grouping of merges change no byte") {
  int number = 0;
  for (const char* name : {"pt-demo", "pt-lossy", "pt-percpu", "etm-demo"})
    output(fmt::format("tracedec export {} --to counts -o {}", recording(name), ++number));
  output(
      "tracedec merge 1 2 3 4 -o flat; tracedec merge 4 2 -o a; tracedec merge 3 1 -o b; tracedec merge b a "
      "-o tree; "
      "cp 2 chain; for k in 4 1 3; do tracedec merge chain $k -o chain; done");
  CHECK(read_file(folder / "tree") == read_file(folder / "flat"));
  CHECK(read_file(folder / "chain") == read_file(folder / "flat"));
  // From their truth.json.
  CHECK(output("tracedec merge 1 3 -o /dev/null --summary - | jq .instructions") ==
        fmt::format("{}\n", 124'244 + 195'297));
  CHECK(attempt("tracedec merge 1 2 -o out --strict").status == 3);
}

TEST_CASE_FIXTURE(Workbench, "one file adds up wherever it was loaded and whatever it was called") {
  // A lone `ret` from code at `address`.
  const auto trace_at = [](std::uint64_t address) {
    return generator::PtPackets().psb().psbend().mode_exec(64).tip_pge(address).tip_pgd().take();
  };
  folder.write("f.s", ".globl f\n.type f, @function\nf: nop\nnop\nret\n.size f, . - f\n");
  std::string build_id = "sha1";
  SUBCASE("by its build id") {}
  SUBCASE("by its contents") { build_id = "none"; }
  output("gcc -shared -nostdlib f.s -o one.so -Wl,--build-id=" + build_id + "; cp one.so two.so");
  const std::uint64_t entry = hex(output("nm one.so | grep ' f$'"));
  for (const auto& [name, base] : {std::pair("one", 0x10000), std::pair("two", 0x7650000)}) {
    const generator::Bytes trace = trace_at(base + entry);
    folder.write("trace", std::string(trace.begin(), trace.end()));
    output(fmt::format("tracedec export trace --image {0}.so@{1:x} --to counts -o {0}", name, base));
  }
  output("tracedec merge one two -o both; rm one.so");
  const std::string rows = " --format jsonl | jq -c '[.name, .self_instructions]'";
  CHECK(output("tracedec report both" + rows) == "[\"f\",6]\n");

  output("mv two.so moved.so; echo nop >> f.s; gcc -shared -nostdlib f.s -o two.so -Wl,--build-id=" +
         build_id);
  CHECK(output("tracedec report both --summary ledger" + rows) == "[\"[unknown]\",6]\n");
  CHECK(output("jq -r '.missing_images[].cause' ledger") == "wrong-image\n");
  CHECK(output("tracedec report both --image moved.so" + rows) == "[\"f\",6]\n");
}

TEST_CASE_FIXTURE(Workbench, "absent and repeated shards are pointed out") {
  export_shards(recording("pt-percpu"), 3);
  CHECK(!contains(attempt("tracedec report all.counts").err, "shard"));
  CHECK(contains(attempt("tracedec merge 1.counts 3.counts -o some").err, "1 of 3 shards is not in"));
  CHECK(contains(attempt("tracedec report some").err, "1 of 3 shards is not in"));
  CHECK(!contains(attempt("tracedec merge some 2.counts -o all").err, "shard"));
  CHECK(contains(attempt("tracedec merge all 2.counts -o more").err, "counted more than once"));
}

TEST_CASE_FIXTURE(Workbench, "counts within a function are its total, and are not made of shards") {
  const std::string within = "tracedec export --to counts -o c --within demo::median" + recording("pt-demo");
  output(within);
  CHECK(output("tracedec report c --format jsonl | jq -s 'map(.self_instructions) | add'") ==
        output("tracedec report --format jsonl" + recording("pt-demo") +
               R"(| jq 'select(.name | startswith("demo::median")).total_instructions')"));
  CHECK(!contains(attempt("tracedec report c").err, "were traced with cycles"));
  CHECK(contains(attempt(within + "--shard 2/2").err, "leave out --within or --shard"));
}

TEST_CASE_FIXTURE(Workbench, "what counts cannot answer is refused by name") {
  output("tracedec export --to counts -o c" + recording("pt-demo"));
  for (const std::string command :
       {"decode", "decode --show calls", "inline-synth", "packets", "doctor", "report --latency",
        "report --by thread", "report --html page", "report --within main", "report --tid 1001",
        "report --shard 1/2", "export --to folded", "export --to perfetto", "export --to speedscope",
        "export --to perf-data", "export --to lcov --within main"}) {
    CAPTURE(command);
    const Finished finished = attempt("tracedec " + command + " c");
    CHECK(finished.status == 1);
    CHECK(finished.out == "");
    CHECK(finished.err.starts_with("tracedec: c: "));
  }
  const Finished mixed = attempt("tracedec merge c -o out" + recording("pt-demo"));
  CHECK(mixed.status == 1);
  CHECK(contains(mixed.err, "perf.data: is no counts file"));
  CHECK(!std::filesystem::exists(folder / "out"));
}

}  // namespace
}  // namespace tracedec::test
