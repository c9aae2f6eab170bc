// report --latency and --slowest, against the calls in the true flow.

#include <algorithm>
#include <numeric>

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "recorded/traced_program.h"

namespace tracedec::test {
namespace {

using nlohmann::json;
using Amounts = std::vector<std::uint64_t>;

constexpr std::string_view server = R"(
volatile int sink;
__attribute__((noipa)) void parse(int n) { for (int i = 0; i < n; i++) sink += i; }
__attribute__((noipa)) void fetch(int depth) {
  for (int i = 0; i < 500; i++) sink ^= i;
  if (depth > 0) fetch(depth - 1);
  sink++;
}
__attribute__((noipa)) void look_up(int id) { if (id == 57 || id == 140) fetch(id / 20); sink++; }
static inline __attribute__((always_inline)) void count(int id) {
  sink = id;
  if (id % 3 == 0) parse(40);
  sink = -id;
}
__attribute__((noipa)) void serve(int id) { parse(10 + id % 7); look_up(id); sink++; }
int main(void) {
  for (int id = 0; id < 201; id++) {
    serve(id);
    count(id);
  }
  return 0;
})";

/// The instructions of each call of a function that only main calls.
Amounts true_calls(const TracedProgram& program, std::string_view function) {
  const std::uint64_t entry = program.range_of(function).first;
  const auto [main_start, main_end] = program.range_of("main");
  Amounts amounts;
  bool is_inside = false;
  for (const std::uint64_t address : program.flow) {
    if (address == entry) amounts.push_back(0);
    is_inside = address == entry || (is_inside && (address < main_start || address >= main_end));
    if (is_inside) ++amounts.back();
  }
  return amounts;
}

const TracedProgram& traced() {
  static const TracedProgram one(server, "-static");
  return one;
}

TEST_CASE("latency has the order statistics of the true calls") {
  Amounts amounts = true_calls(traced(), "serve");
  std::ranges::sort(amounts);
  auto rows = traced().rows("--latency --weight instructions");
  const json& row = rows["serve"];
  CHECK(row["calls"] == 201);
  CHECK(row["min"] == amounts[0]);
  CHECK(row["median"] == amounts[100]);
  CHECK(row["p99"] == amounts[198]);
  CHECK(row["max"] == amounts[200]);
  CHECK(row["total"] == std::reduce(amounts.begin(), amounts.end()));
  std::uint64_t next = amounts[0];
  for (const json& bin : row["histogram"]) {
    CHECK(bin["from"] == next);
    next = bin["to"].get<std::uint64_t>() + 1;
    CHECK(bin["calls"] == std::ranges::lower_bound(amounts, next) -
                              std::ranges::lower_bound(amounts, bin["from"].get<std::uint64_t>()));
  }
  CHECK(next == amounts[200] + 1);

  CHECK(rows["fetch"]["calls"] == 3 + 8);
  CHECK(rows["count"]["calls"] == 201);
  CHECK(rows["count"]["max"].get<int>() > 40 * 4);
  CHECK(rows["count"]["median"].get<int>() < 20);
  CHECK(rows["_start"]["calls"] == 0);
  CHECK(rows["_start"]["open"] == 1);
  CHECK(rows["_start"]["median"].is_null());
  CHECK(!traced().rows("--latency --by function").contains("count"));
}

TEST_CASE("latency counts the same calls as the profile, inlined ones too") {
  for (const char* name : {"pt-demo", "etm-demo"}) {
    std::map<std::string, int> calls;
    for (const json& row : objects_from("report --by inline" + recording(name)))
      calls[row["name"]] = row["calls"];
    const auto rows = objects_from("report --latency" + recording(name));
    CHECK(rows.size() > 10);
    for (const json& row : rows)
      CHECK(row["calls"].get<int>() + row["open"].get<int>() == calls[row["name"]]);
  }
}

TEST_CASE("calls that a gap cuts are left out and counted") {
  const TracedProgram lossy(server, "-static", {.pt = {.psb_period = 2048}, .overflow_period = 5000});
  const auto rows = objects_from("report --latency --weight instructions --function serve" + lossy.recording);
  REQUIRE(rows.size() == 1);
  CHECK(rows[0]["cut"] > 0);
  CHECK(rows[0]["calls"] < 201);
  const Amounts whole = true_calls(traced(), "serve");
  for (const char* key : {"min", "median", "p99", "max"})
    CHECK(std::ranges::count(whole, rows[0][key].get<std::uint64_t>()) > 0);
  CHECK(contains(run("report --latency" + lossy.recording).out, "cut by a gap"));
}

TEST_CASE("the slowest calls name the callee that made them slow") {
  const Amounts amounts = true_calls(traced(), "serve");
  Amounts sorted = amounts;
  std::ranges::sort(sorted);
  const auto calls =
      objects_from("report --function serve --slowest 3 --weight instructions" + traced().recording);
  REQUIRE(calls.size() == 3);
  CHECK(calls[0]["duration"] == amounts[140]);
  CHECK(calls[1]["duration"] == amounts[57]);
  CHECK(calls[2]["duration"] == sorted[198]);
  CHECK(calls[0]["median"] == sorted[100]);
  CHECK(calls[0]["tid"] == traced().truth.threads[0].tid);
  CHECK(calls[0]["stack"][0]["function"] == "serve");
  CHECK(calls[0]["stack"][1]["function"] == "main");
  CHECK(calls[0]["stack"][1]["line"] == 18);

  const json& callees = calls[0]["callees"];
  REQUIRE(callees.size() == 2);
  CHECK(callees[0]["name"] == "look_up");
  CHECK(callees[1]["name"] == "fetch");
  CHECK(callees[1]["depth"] == 2);
  CHECK(callees[1]["calls"] == 8);
  CHECK(callees[1]["median_calls"] == 0);
  CHECK(callees[1]["difference"].get<std::uint64_t>() +
            calls[1]["callees"][1]["difference"].get<std::uint64_t>() ==
        traced().instructions_in("fetch"));
  CHECK(calls[2]["callees"][0]["name"] == "parse");

  const auto inlined =
      objects_from("report --function count --slowest 1 --weight instructions" + traced().recording);
  CHECK(inlined.at(0)["stack"][0]["inlined"] == true);
  CHECK(inlined.at(0)["callees"][0]["name"] == "parse");
  CHECK(inlined.at(0)["callees"][0]["calls"] == 1);
}

TEST_CASE("a call lasts through its tail calls, but a loop of them does not pile up") {
  const TracedProgram program(R"(volatile int sink;
__attribute__((noipa)) void ping(int n);
__attribute__((noipa)) void pong(int n) { sink++; if (n > 0) ping(n - 1); }
void ping(int n) { sink++; pong(n); }
__attribute__((noipa)) void serve(int id) { sink++; if (id == 5) ping(100); }
int main(void) { for (int id = 0; id < 9; id++) serve(id); return 0; })",
                              "-static");
  const json call =
      objects_from("report --function serve --slowest 1 --weight instructions" + program.recording).at(0);
  CHECK(call["duration"] == true_calls(program, "serve")[5]);
  CHECK(call["callees"][0]["name"] == "ping");
  CHECK(call["callees"][0]["calls"] == 101);
  CHECK(program.rows("--latency --weight instructions")["ping"]["max"] < 20);
}

TEST_CASE("an inlined call is one call through its own loop and its tail call") {
  const TracedProgram program(R"(volatile int sink;
__attribute__((noipa)) int ready(int i) { return i; }
__attribute__((noipa)) void spin(int n) { for (int i = 0; i < n; i++) sink++; }
static inline __attribute__((always_inline)) void wait_for(volatile int* left) { while (ready(*left)) { --*left; sink++; } }
static inline __attribute__((always_inline)) void finish(int n) { sink = n; spin(n * 50); }
__attribute__((noipa)) void host(int n) { volatile int left = 20; sink++; wait_for(&left); finish(n); }
int main(void) { for (int n = 1; n <= 4; n++) host(n); return 0; })",
                              "-static");
  auto rows = program.rows("--latency --weight instructions");
  CHECK(rows["wait_for"]["calls"] == 4);
  CHECK(program.rows("--by inline")["wait_for"]["calls"] == 4);
  CHECK(rows["finish"]["calls"] == 4);
  CHECK(rows["finish"]["total"] > program.instructions_in("spin"));
}

TEST_CASE("the window of a slow call holds it whole") {
  for (const char* name : {"pt-demo", "pt-lossy"}) {
    for (const json& call : objects_from("report --function count_primes --slowest 4" + recording(name))) {
      const auto rows =
          objects_from("report --latency --weight instructions --function count_primes --time " +
                       call["window"].get<std::string>() + recording(name));
      CHECK(rows.at(0)["max"] == call["instructions"]);
    }
  }
}

TEST_CASE("calls through a split function and past an entry count once" *
          doctest::skip(no_outside_recordings())) {
  const std::string input = fmt::format(" {} --symfs {}", word(outside_recording("simulated/pt-mixed")),
                                        word(outside_recording("simulated/symfs")));
  const auto calls = [&](const std::string& name) {
    return objects_from("report --latency --function " + name + input).at(0)["calls"];
  };
  // As often as llvm-dwarfdump's entry addresses are in the true flow.
  CHECK(calls("_M_match_token") == 166);
  CHECK(calls("stol") == 266);
}

TEST_CASE("a slow call's window selects it, and its time is on or off the CPU") {
  const ScratchFolder folder;
  const std::string& binary = traced().binary;
  generator::generate({.programs = {{binary}, {binary}},
                       .output = folder.path(),
                       .pt = {.cyc = true},
                       .cpus = 1,
                       .switch_period = 8000});
  const std::string input =
      fmt::format(" {} --symfs {} ", word(folder / "perf.data"), word(folder / "symfs"));
  const json call = objects_from("report --function serve --slowest 1" + input).at(0);
  CHECK(call["unit"] == "ns");
  CHECK(call["switches"] > 0);
  CHECK(call["on_cpu_ns"].get<int>() + call["off_cpu_ns"].get<int>() == call["duration"]);
  CHECK(call["on_cpu_ns"] >= call["traced_ns"]);

  // The other thread ran on the only CPU while this one was off it.
  const auto threads = objects_from("report --by thread --time " + call["window"].get<std::string>() + input);
  CHECK(threads.size() == 2);
  for (const json& row : threads) {
    if (row["tid"] == call["tid"]) {
      CHECK(row["self_instructions"] >= call["instructions"]);
    } else {
      CHECK(row["self_time_ns"] <= call["off_cpu_ns"]);
    }
  }
  const std::string text = run("report --function serve --slowest 1" + input).out;
  CHECK(contains(
      text, fmt::format("--time {} --tid {}\n", call["window"].get<std::string>(), call["tid"].get<int>())));
}

}  // namespace
}  // namespace tracedec::test
