// Reports and folded stacks, against the generator's list of addresses as llvm-symbolizer and nm name them.

#include <algorithm>
#include <map>
#include <ranges>

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "recorded/traced_program.h"
#include "support/truth.h"

namespace tracedec::test {
namespace {

using nlohmann::json;
using Counts = std::map<std::string, std::uint64_t>;

constexpr std::string_view neighbours = R"(
volatile int sink;
inline __attribute__((always_inline)) void first(int x) {
  sink = x * 3;
  sink = x ^ sink;
}
extern void first(int x);
__attribute__((noipa)) void second(int x) {
  sink = 1;
  first(x + sink);
  sink = 2;
}
__attribute__((noipa)) int depth(int x) {
  if (x > 0) sink = depth(x - 1);
  return sink;
}
void (*volatile pointer)(int) = first;
int main(void) {
  for (int i = 0; i < 100; i++) pointer(i);
  for (int i = 0; i < 37; i++) second(i);
  depth(20);
  return 0;
})";

TEST_CASE("a function, and the next one that holds an inlined copy of it, each get their own counts") {
  const TracedProgram program(neighbours, "-falign-functions=1 -fno-toplevel-reorder");
  REQUIRE(program.range_of("first").second == program.range_of("second").first);

  const auto keys = std::views::keys(program.executions);
  const auto stacks = symbolized(program.binary, {keys.begin(), keys.end()});
  Counts real;
  Counts innermost;
  Counts lines;
  auto stack = stacks.begin();
  for (const auto& [address, count] : program.executions) {
    real[stack->back().function] += count;
    innermost[stack->front().function] += count;
    if (stack->front().file.ends_with("program.c")) lines[std::to_string(stack->front().line)] += count;
    ++stack;
  }
  REQUIRE(innermost["first"] > real["first"]);

  auto by_function = program.rows("");
  auto by_inline = program.rows("--by inline");
  for (const char* name : {"first", "second", "depth", "main"}) {
    CHECK(by_function[name]["self_instructions"] == real[name]);
    CHECK(by_inline[name]["self_instructions"] == innermost[name]);
  }
  CHECK(by_function["first"]["calls"] == 100);
  CHECK(by_inline["first"]["calls"] == 137);
  CHECK(by_inline["second"]["total_instructions"] == real["second"]);
  CHECK(by_function["main"]["total_instructions"] ==
        real["main"] + real["first"] + real["second"] + real["depth"]);

  // Recursion counts once.
  CHECK(by_function["depth"]["calls"] == 21);
  CHECK(by_function["depth"]["total_instructions"] == real["depth"]);

  Counts our_lines;
  for (const json& row : objects_from("report --by line" + program.recording)) {
    if (row["image"] == Recorded::image && row["file"].is_string() && row["self_instructions"] > 0)
      our_lines[row["line"].dump()] += row["self_instructions"].get<std::uint64_t>();
  }
  CHECK(our_lines == lines);

  const auto folded = [&](const std::string& options) {
    return shell_output(test::program + "export --to folded " + options + program.recording +
                        "| sed 's/.*;main/main/'");
  };
  const std::uint64_t inlined = innermost["first"] - real["first"];
  CHECK(folded("--within first") ==
        fmt::format("main;first {}\nmain;second;first_[i] {}\n", real["first"], inlined));
  CHECK(folded("--within second --depth 1") == fmt::format("main;second {}\n", real["second"]));

  const std::string listing =
      test::program + "decode --show insns --fields ip --within first" + program.recording;
  CHECK(split(shell_output(listing)).size() == innermost["first"]);
}

constexpr std::string_view overrun = R"(
__asm__(".text; .type stub, @function; stub: nop; nop; .size stub, 2; nop; nop; nop; ret");
void stub(void);
int main(void) {
  for (int i = 0; i < 10; i++) stub();
  return 0;
})";

TEST_CASE("code past the size of its symbol is reported, and not charged to that symbol") {
  const TracedProgram program(overrun, "");
  const auto [start, end] = program.range_of("stub");
  auto rows = program.rows("");
  CHECK(rows["stub"]["self_instructions"] == 20);
  CHECK(rows["[unknown]"]["self_instructions"] == 40);

  const Finished finished = run("report -o /dev/null --summary -" + program.recording);
  CHECK(finished.status == 0);
  CHECK(contains(finished.err, "out of range"));
  const json summary = json::parse(finished.out);
  const json& symbols = summary["symbols"];
  const json expected{
      {"address", fmt::format("{:#x}", end)}, {"image", Recorded::image},         {"nearest", "stub"},
      {"start", fmt::format("{:#x}", start)}, {"end", fmt::format("{:#x}", end)}, {"instructions", 40}};
  CHECK(std::ranges::count(symbols["cases"], expected) == 1);
  CHECK(symbols["named"].get<std::uint64_t>() + symbols["unnamed"].get<std::uint64_t>() +
            symbols["out_of_range"].get<std::uint64_t>() ==
        program.truth.threads[0].instructions);
}

TEST_CASE("running past a symbol's end leaves its frame once") {
  const TracedProgram program(R"(
__asm__(".text; .type stub, @function; stub: nop; .size stub, 1; call leaf; nop; ret");
void stub(void);
void leaf(void) {}
int main(void) { stub(); return 0; })",
                              "");
  CHECK(shell_output(test::program + "decode --show calls --within main --fields kind,sym" +
                     program.recording) ==
        "call\tmain\ncall\tstub\njump-out\tstub\njump-in\t[unknown]\ncall\tleaf\nreturn\tleaf\n"
        "return\t[unknown]\nreturn\tmain\n");
}

constexpr std::string_view entries = R"(
#include <stdlib.h>
volatile int v, one = 1;
__attribute__((noinline)) void target(void) { v++; }
void (*volatile pointer)(void) = target;
__attribute__((noinline)) void caller(void) { for (int i = 0; i < 10; i++) pointer(); v++; }
int split(int x) {
  if (__builtin_expect(x < 0, 1)) return 0;
  for (int i = 0; i < x; i++) {
    v += i; v *= 3; v ^= x; v += rand(); v -= rand(); v += rand(); v -= rand();
    v += rand(); v -= rand(); v += rand(); v -= rand();
  }
  return v;
}
static inline __attribute__((always_inline)) void spin(int n) { do { v++; } while (v < n); }
int main(void) {
  spin(1000);
  caller();
  for (int i = 0; i < 10; i++) v += split(one);
  v += split(-one);
  return 0;
})";

TEST_CASE("calls are entries: not rounds of a loop, parts that were split off, or retpolines") {
  const TracedProgram program(entries, "-mindirect-branch=thunk-inline -fcf-protection=none");
  REQUIRE(contains(shell_output("nm " + word(program.binary)), "split.part.0"));
  auto rows = program.rows("--by inline");
  CHECK(rows["spin"]["calls"] == 1);
  CHECK(rows["split"]["calls"] == 11);
  CHECK(rows["caller"]["calls"] == 1);
  CHECK(rows["target"]["calls"] == 10);
}

TEST_CASE("a delete is one call of its destructor") {
  const TracedProgram program(R"(
volatile int v;
struct Apart { __attribute__((noinline)) virtual ~Apart() { v = 1; } };
struct Inlined { virtual ~Inlined() { v = 2; } };
template <class T> void make_and_delete() { for (int i = 0; i < 5; i++) { T* volatile p = new T; delete p; } }
int main() { make_and_delete<Apart>(); make_and_delete<Inlined>(); })",
                              "-fno-devirtualize -Wl,--no-as-needed -lstdc++ -x c++");
  for (const char* by : {"--by function", "--by inline"}) {
    auto rows = program.rows(by);
    CHECK(rows["Apart::~Apart()"]["calls"] == 5);
    CHECK(rows["Inlined::~Inlined()"]["calls"] == 5);
  }
}

std::uint64_t sum_of(const std::vector<json>& objects, const char* key) {
  std::uint64_t sum = 0;
  for (const json& object : objects) sum += object[key].get<std::uint64_t>();
  return sum;
}

TEST_CASE("every grouping, and the folded stacks, add up to what ran") {
  for (const char* name : {"pt-demo", "pt-percpu", "etm-demo"}) {
    CAPTURE(name);
    const json truth = truth_of(name);
    for (const char* by : {"function", "inline", "line", "image", "thread"}) {
      const auto rows = objects_from(fmt::format("report --by {}{}", by, recording(name)));
      CHECK(sum_of(rows, "self_instructions") == truth["instructions"]);
      CHECK(std::ranges::is_sorted(rows, std::greater(),
                                   [](const json& row) { return row["self_instructions"]; }));
    }
    CHECK(shell_output(program + "export --to folded" + recording(name) +
                       "| awk '{ n += $NF } END { print n }'") == truth["instructions"].dump() + '\n');
  }
  const json truth = truth_of("pt-percpu");
  for (const json& row : objects_from("report --by thread" + recording("pt-percpu"))) {
    const auto thread =
        std::ranges::find(truth["threads"], row["tid"], [](const json& one) { return one["tid"]; });
    CHECK(row["self_instructions"] == (*thread)["instructions"]);
  }
}

TEST_CASE("a weight that the input lacks is an error, and leaves no file") {
  const ScratchFolder folder;
  const Finished finished =
      run("export --to folded --weight samples -o " + word(folder / "out") + recording("pt-demo"));
  CHECK(finished.status == 1);
  CHECK(contains(finished.err, "perf.data: has no samples"));
  CHECK(std::filesystem::is_empty(folder.path()));
}

}  // namespace
}  // namespace tracedec::test
