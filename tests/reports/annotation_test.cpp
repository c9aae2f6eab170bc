// report --function, against the true flow, objdump and llvm-symbolizer.

#include <algorithm>

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "recorded/traced_program.h"

namespace tracedec::test {
namespace {

using nlohmann::json;

constexpr std::string_view source = R"(volatile int sink;
static inline __attribute__((always_inline)) void stir(int x) {
  sink = x * 3;
  sink = x ^ sink;
}
__attribute__((noipa)) void other(int x) { stir(x); }
__attribute__((noipa)) void work(int n) {
  for (int i = 0; i < n; i++) {
    if (i % 4 == 0) other(i);
    if (sink == -12345) sink = 77; /* never */
    stir(i);
  }
}
int main(void) {
  work(400);
  return 0;
}
)";

const TracedProgram& traced() {
  static const TracedProgram one(source, "-static",
                                 {.pt = {.psb_period = 2048, .cyc = true}, .interrupt_period = 50});
  return one;
}

std::uint64_t address_of(const json& row) { return hex(row["ip"].get<std::string>()); }

TEST_CASE("each instruction of a function has its true executions and taken count") {
  const TracedProgram& program = traced();
  const auto rows = objects_from("report --function work --source-map /=/" + program.recording);
  REQUIRE(rows.front()["type"] == "function");
  CHECK(rows.front()["instructions"] == program.instructions_in("work"));
  CHECK(rows.front()["cycles"] == program.rows("")["work"]["self_cycles"]);

  const auto [start, end] = program.range_of("work");
  const auto listed =
      split(shell_output(fmt::format("objdump -d --no-show-raw-insn --start-address={} --stop-address={} {} "
                                     "| awk '/^ +[0-9a-f]+:/ {{print $1, $2}}'",
                                     start, end, word(program.binary))));
  REQUIRE(rows.size() == listed.size() + 1);

  std::vector<std::uint64_t> addresses;
  addresses.reserve(listed.size());
  for (const std::string& line : listed) addresses.push_back(hex(line));
  const auto stacks = symbolized(program.binary, addresses);
  std::size_t unexecuted = 0;
  std::size_t branches = 0;
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    const json& row = rows[i + 1];
    const auto executions = std::ranges::count(program.flow, addresses[i]);
    CHECK(address_of(row) == addresses[i]);
    CHECK(row["executions"] == executions);
    CHECK(row["inline"][0]["function"] == stacks[i].front().function);
    CHECK(row["source"] == split(source).at(stacks[i].front().line - 1));
    unexecuted += executions == 0 ? 1 : 0;
    if (executions == 0 || !contains(listed[i], " j") || contains(listed[i], " jmp")) {
      CHECK(row["taken"].is_null());
      continue;
    }
    int taken = 0;
    for (std::size_t at = 0; at + 1 < program.flow.size(); ++at)
      taken += program.flow[at] == addresses[i] && program.flow[at + 1] != addresses.at(i + 1) ? 1 : 0;
    CHECK(row["taken"] == taken);
    CHECK(row["taken_rate"].get<double>() == doctest::Approx(1.0 * taken / static_cast<double>(executions)));
    ++branches;
  }
  CHECK(unexecuted > 0);
  CHECK(branches >= 3);
}

TEST_CASE("an inlined function is annotated once for each copy") {
  const TracedProgram& program = traced();
  const std::vector<std::uint64_t> flow(std::ranges::find(program.flow, program.range_of("work").first),
                                        program.flow.end());
  std::map<std::string, std::uint64_t> expected;
  for (const auto& stack : symbolized(program.binary, flow)) {
    if (stack.front().function == "stir") ++expected[stack.back().function];
  }
  std::map<std::string, std::uint64_t> found;
  for (const json& row : objects_from("report --function stir" + program.recording)) {
    if (row["type"] == "function") found[row["sym"]] += row["instructions"].get<std::uint64_t>();
  }
  CHECK(expected.size() == 2);
  CHECK(found == expected);

  const auto within = objects_from("report --function stir --within other" + program.recording);
  CHECK(within.front()["instructions"] == expected["other"]);
}

TEST_CASE("the text has source lines between the instructions, from where the sources are now") {
  const TracedProgram& program = traced();
  const Finished absent = run("report --function work" + program.recording);
  CHECK(contains(absent.out, "program.c:9"));
  CHECK(contains(absent.out, "[stir]"));
  CHECK(contains(absent.out, "<other>"));
  CHECK(!contains(absent.out, "i % 4"));
  CHECK(contains(absent.err, "--source-map"));

  const ScratchFolder moved;
  std::string saved_on_windows = "\xef\xbb\xbf";
  for (const std::string& line : split(source)) saved_on_windows += line + "\x1b\r\n";
  moved.write("program.c", saved_on_windows);
  const Finished found =
      run(fmt::format("report --function work --source-map /=/nowhere --source-map {}={}{}",
                      word(program.folder.path()), word(moved.path()), program.recording));
  CHECK(contains(found.out, "program.c:9  if (i % 4 == 0) other(i);\\x1b\n"));
  CHECK(!contains(found.err, "--source-map"));
}

TEST_CASE("a function that did not run is an error that says what to do") {
  for (const char* more : {"", "--latency", "--slowest 1"}) {
    const Finished finished = run(fmt::format("report --function absent {}{}", more, recording("pt-demo")));
    CHECK(finished.status == 1);
    CHECK(finished.out.empty());
    CHECK(contains(finished.err, "no function called absent ran"));
  }
  for (const char* wrong :
       {"--slowest 3", "--function f --by line", "--latency --by image", "--source-map x"})
    CHECK(run(fmt::format("report {}{}", wrong, recording("pt-demo"))).status == 2);
}

TEST_CASE("Arm code is annotated too") {
  const auto rows = objects_from("report --function count_primes" + recording("etm-demo"));
  const std::string listed = shell_output(fmt::format(
      "aarch64-linux-gnu-objdump -d --disassemble=_ZN4demo12count_primesEj {} | grep -cP '^ *[0-9a-f]+:\\t'",
      word(testdata("etm-demo/demo-arm64"))));
  CHECK(rows.size() == std::stoul(listed) + 1);
  CHECK(std::ranges::count_if(rows, [](const json& row) { return row.value("taken", json()).is_number(); }) >
        1);
}

}  // namespace
}  // namespace tracedec::test
