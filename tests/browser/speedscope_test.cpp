// What speedscope itself shows of exported files.

#include <map>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "browser/browser.h"
#include "recorded/recorded.h"
#include "support/truth.h"

namespace tracedec::test {
namespace {

using nlohmann::json;

constexpr std::string_view source = R"(
volatile int sink;
static inline __attribute__((always_inline)) void stir(int x) { sink = x; }
__attribute__((noipa)) void leaf(int x) {
  sink = 0;
  stir(x);
  sink = 1;
}
__asm__(".type odd, @function\nodd: nop; ret\n.size odd, 2");
void odd(void);
void _start(void) {
  for (int i = 0; i < 7; i++) leaf(i);
  odd();
  __asm__ volatile("syscall" : : "a"(60), "D"(0));
})";

std::uint64_t self_sum(const json& rows) {
  std::uint64_t sum = 0;
  for (const json& row : rows) sum += number(row["self"]);
  return sum;
}

/// All files are opened in one browser, which is slow to start.
struct Views {
  Views() {
    Recorded small("gcc -O1 -g -static -nostdlib", source);
    shell_output(
        fmt::format("objcopy --redefine-sym {} {}", word("odd=<b>\"\\\x01\xff"), word(small.binary)));
    const std::string traced = small.record({.pt = {.cyc = true}});
    instructions = small.truth.threads[0].instructions;
    const std::string samples = word(folder / "samples.data");
    shell_output(fmt::format("{}export --to perf-data --period 1i -o {}{}", program, samples, traced));

    const std::map<std::string, std::string> inputs{
        {"small", traced},
        {"cycles", "--weight cycles" + traced},
        {"time", "--weight time" + recording("pt-demo")},
        {"threads", recording("pt-percpu")},
        {"gaps", recording("pt-lossy")},
        {"long", "--min-duration 200ns" + recording("pt-lossy")},
        {"samples", "--weight samples " + samples + " --symfs " + word(small.folder / "recording/symfs")}};
    std::string files;
    for (const auto& [name, input] : inputs) {
      shell_output(fmt::format("{}export --to speedscope -o {} --summary {} {}", program, word(folder / name),
                               word(folder / "ledger"), input));
      ledgers[name] = json::parse(read_file(folder / "ledger"));
      files += ' ' + word(folder / name);
    }
    const json seen = seen_by("speedscope.cjs", files);
    CHECK(seen["errors"] == json::array());
    std::size_t index = 0;
    for (const auto& [name, input] : inputs) shown[name] = seen["files"].at(index++);
  }

  const json& rows(const std::string& file, const std::string& profile) const {
    return shown.at(file)["profiles"].at(profile);
  }

  ScratchFolder folder;
  std::uint64_t instructions = 0;
  std::map<std::string, json> ledgers;
  std::map<std::string, json> shown;
};

const Views& views() {
  static const Views all;
  return all;
}

TEST_CASE(
    "speedscope shows real and inlined functions with their instructions, from frames and from samples") {
  for (const json& rows : {views().rows("small", "program 1001, by instructions"),
                           views().rows("samples", "program 1001, by samples")}) {
    CHECK(number(rows.at("_start")["total"]) == views().instructions);
    CHECK(rows.at("leaf") == json{{"total", "28"}, {"self", "21"}});
    CHECK(rows.at("stir (inlined)")["self"] == "7");
    CHECK(rows.at("<b>\"\\\\x01\uFFFD")["self"] == "2");
    CHECK(rows.size() == 4);
  }
}

TEST_CASE("speedscope's axis is the weight") {
  CHECK(self_sum(views().rows("cycles", "program 1001, by cycles")) ==
        views().ledgers.at("cycles")["cycles"]["attributed"]);
  const double traced_ns = objects_from("report --by thread" + recording("pt-demo")).at(0)["total_time_ns"];
  CHECK(views().rows("time", "demo 1001, by time").at("_start")["total"] ==
        fmt::format("{:.2f}µs", traced_ns / 1000));
}

TEST_CASE("speedscope has a profile for each thread") {
  const json threads = truth_of("pt-percpu")["threads"];
  CHECK(views().shown.at("threads")["profiles"].size() == threads.size());
  for (const json& thread : threads) {
    const std::string name =
        fmt::format("{} {}, by instructions", thread["comm"].get<std::string>(), thread["tid"].get<int>());
    CHECK(self_sum(views().rows("threads", name)) == thread["instructions"]);
  }
}

TEST_CASE("speedscope shows gaps, which weigh nothing") {
  const std::string gaps = fmt::format(", {} gaps", truth_of("pt-lossy")["threads"][0]["losses"].size());
  for (const std::string file : {"gaps", "long"}) {
    CHECK(contains(views().shown.at(file)["title"].get<std::string>(), gaps));
    const json& rows = views().rows(file, "demo 1001, by instructions" + gaps);
    CHECK(rows.at("[gap: overflow]")["total"] == "0");
    CHECK(number(rows.at("[after gap: aux-lost]")["total"]) > 0);
  }
  CHECK(self_sum(views().rows("gaps", "demo 1001, by instructions" + gaps)) ==
        views().ledgers.at("gaps")["instructions"]);
}

TEST_CASE("a weight that the trace lacks is refused for speedscope") {
  const Finished refused = run("export --to speedscope -o - --weight time" + recording("etm-demo"));
  CHECK(refused.status == 1);
  CHECK(contains(refused.err, "has no time to weigh by"));
}

}  // namespace
}  // namespace tracedec::test
