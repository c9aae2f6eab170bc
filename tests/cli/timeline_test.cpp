// Samples, frame events and their filters.

#include <algorithm>
#include <map>

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "recorded/recorded.h"
#include "support/truth.h"

namespace tracedec::test {
namespace {

using nlohmann::json;

/// The sum of a listing's one column.
std::uint64_t column_sum(const std::string& arguments) {
  return std::stoull(output(arguments + R"(| awk '{ n += $1 } END { printf "%.0f", n }')"));
}

void check_books(const std::string& input, const json& truth) {
  const json summary = json::parse(output("inline-synth -o /dev/null --summary -" + input));
  const std::uint64_t attributed = summary["cycles"]["attributed"];
  CHECK(summary["cycles"]["estimated"] == false);
  CHECK(static_cast<double>(attributed) ==
        doctest::Approx(truth["threads"][0]["cycles"].get<double>()).epsilon(0.005));
  for (const char* period : {"7i", "1000i", "3c", "999c", "1us", "1000000000i"}) {
    CAPTURE(period);
    CHECK(column_sum(fmt::format("inline-synth --period {} --fields cycles{}", period, input)) == attributed);
    CHECK(column_sum(fmt::format("inline-synth --period {} --fields instructions{}", period, input)) ==
          truth["instructions"]);
  }
  for (const char* view : {"ranges", "insns"})
    CHECK(column_sum(fmt::format("decode --show {} --fields cycles{}", view, input)) == attributed);
  CHECK(column_sum("export --to folded --weight cycles" + input + "| sed 's/.* //'") == attributed);
}

TEST_CASE("samples add up to the attributed cycles at any period") {
  for (const char* name : {"pt-demo", "etm-demo"}) check_books(recording(name), truth_of(name));
}

TEST_CASE("so do those of another simulator's recordings" * doctest::skip(no_outside_recordings())) {
  for (const char* name : {"simulated/pt-cyc", "simulated/etm-cyc"}) {
    check_books(fmt::format(" {} --symfs {} ", word(outside_recording(name) / "perf.data"),
                            word(outside_recording("simulated/symfs"))),
                json::parse(read_file(outside_recording(name) / "truth.json")));
  }
}

TEST_CASE("samples by instructions are where perf takes them, and the last is the last instruction") {
  const std::string perf =
      fmt::format("perf script -i{}--symfs {} -F ip ", recording("pt-demo"), word(testdata("pt-demo")));
  const std::string every_hundredth =
      shell_output(perf + "--itrace=i1i | awk 'NR % 100 == 0 { print $1 } END { print $1 }'");
  CHECK(output("inline-synth --period 100i --fields ip" + recording("pt-demo")) == every_hundredth);
}

TEST_CASE("within a function, the last sample has the time at which that ended") {
  const std::string within = " --within parse" + recording("pt-demo");
  const auto samples = objects_from("inline-synth --period 1000i" + within);
  const auto frames = objects_from("inline-synth --frames" + within);
  REQUIRE(samples.size() == 1);
  CHECK(samples[0]["time"] <= frames.back()["time"]);
}

TEST_CASE("periods count for each thread") {
  std::map<int, std::vector<std::uint64_t>> counts;
  for (const json& sample : objects_from("inline-synth --period 5000i" + recording("pt-percpu")))
    counts[sample["tid"]].push_back(sample["instructions"]);
  const json truth = truth_of("pt-percpu");
  for (const json& thread : truth["threads"]) {
    const std::uint64_t instructions = thread["instructions"];
    std::vector<std::uint64_t> expected(instructions / 5000, 5000);
    expected.push_back(instructions % 5000);
    CHECK(counts[thread["tid"]] == expected);
  }
}

TEST_CASE("the period that is chosen, or used in place of another, is named") {
  CHECK(contains(run("inline-synth" + recording("pt-demo")).err, "ns, which suits"));
  const ScratchFolder folder;
  const generator::Truth truth = generator::generate(
      {.programs = {{generator::workload("demo-arm64"), "2"}}, .output = folder.path(), .flat = true});
  const std::string timeless = ' ' + word(folder / "perf.data");
  CHECK(contains(run("inline-synth" + timeless).err, "no time, so sampling by instructions"));
  const Finished finished = run("inline-synth --period 1us --fields instructions,cycles" + timeless);
  CHECK(contains(finished.err, "--period 1000i"));
  CHECK(split(finished.out).size() == (truth.threads[0].instructions + 999) / 1000);
  CHECK(finished.out.starts_with("1000\t-\n"));
}

TEST_CASE("frame events nest, and each leave counts all that ran since its enter") {
  for (const char* name : {"pt-demo", "pt-lossy", "etm-demo"}) {
    CAPTURE(name);
    std::vector<json> open;
    std::uint64_t outermost = 0;
    std::size_t inlined = 0;
    for (const json& event : objects_from("inline-synth --frames" + recording(name))) {
      if (event["type"] == "enter") {
        open.push_back(event);
        inlined += event["inlined"] == true ? 1 : 0;
        REQUIRE(event["depth"] == open.size());
      } else if (event["type"] == "leave") {
        REQUIRE(event["sym"] == open.back()["sym"]);
        REQUIRE(event["time"] >= open.back()["time"]);
        open.pop_back();
        if (open.empty()) outermost += event["instructions"].get<std::uint64_t>();
      }
    }
    CHECK(open.empty());
    CHECK(inlined > 0);
    CHECK(outermost ==
          split(output("decode --show insns --fields ip" + recording(name) + "| grep -v '^#'")).size());
  }
}

TEST_CASE("calls are those that perf lists") {
  // It lists an interrupt as a call of address 0.
  const std::string perf =
      fmt::format("perf script -i{}--symfs {} --itrace=c -F addr | awk '$NF != \"0\" {{ print $NF }}'",
                  recording("pt-demo"), word(testdata("pt-demo")));
  CHECK(output("decode --show calls --fields kind,ip" + recording("pt-demo") + "| sed -n 's/^call\\t//p'") ==
        shell_output(perf));
}

TEST_CASE("each filter keeps just the lines that meet it, and every gap") {
  const std::string calls = "decode --show calls --fields kind,depth,duration,sym" + recording("pt-lossy");
  const auto only = [&](const std::string& condition) {
    return output(calls + "| awk -F'\\t' " + word("/^#/ || " + condition));
  };
  CHECK(output(calls + "--depth 2") == only("$2 <= 2"));
  CHECK(output(calls + "--depth 2") != output(calls));
  const std::string long_returns = output(calls + R"(--min-duration 200ns | awk -F'\t' '$3 != "-"')");
  CHECK(long_returns == only(R"($3 != "-" && $3 >= 0.0000002)"));
  CHECK(contains(long_returns, "return"));

  const Finished misspelt = run("decode --within nothing" + recording("pt-lossy"));
  CHECK(misspelt.out == output("decode" + recording("pt-lossy") + "| grep '^#'"));
  CHECK(contains(misspelt.err, "no function called nothing ran"));
  CHECK(run("decode --min-duration 1us" + recording("pt-demo")).status == 2);
}

TEST_CASE("the last lines of each thread come without decoding the rest") {
  const ScratchFolder folder;
  const generator::Command long_run{generator::workload("demo"), "1200"};
  const auto check = [&](generator::Plan plan, bool may_skip) {
    plan.output = folder.path();
    plan.flat = true;
    const generator::Truth truth = generator::generate(plan);
    const std::string ranges = "decode --fields tid,ip " + word(folder / "perf.data");
    const std::string last =
        output(ranges + " --last 25 --summary " + word(folder / "summary") + "| sort -s -k1,1");
    std::string expected;
    for (const auto& thread : truth.threads)
      expected += output(fmt::format("{} --tid {} | tail -n 25", ranges, thread.tid));
    CHECK(last == expected);
    const json bytes = json::parse(read_file(folder / "summary"))["bytes"];
    CHECK((bytes["unselected"] > bytes["decoded"]) == may_skip);
  };
  SUBCASE("one thread") { check({.programs = {long_run}, .pt = {.cyc = true}}, true); }
  SUBCASE("one that ended early") {
    check({.programs = {long_run, {generator::workload("demo32"), "1"}}, .pt = {.cyc = true}, .cpus = 1},
          false);
  }
}

TEST_CASE("the last samples are whole") {
  const std::string all = output("inline-synth --period 1000i" + recording("pt-demo"));
  const std::string last = output("inline-synth --period 1000i --last 2" + recording("pt-demo"));
  CHECK(all.ends_with("\n\n" + last));
  CHECK(std::ranges::count(split(last), "") == 2);
}

TEST_CASE("text shortens templates unless asked not to, and JSON never does") {
  Recorded recorded("g++ -O1",
                    "template <class T> __attribute__((noipa)) T same(T x) { return x; }\n"
                    "int main() { return same(0); }",
                    "a.cpp");
  const std::string report = "report --within same" + recorded.record({});
  CHECK(contains(output(report), " int same<...>(int)\n"));
  CHECK(contains(output(report + "--full-names"), " int same<int>(int)\n"));
  CHECK(objects_from(report).at(0)["name"] == "int same<int>(int)");
}

}  // namespace
}  // namespace tracedec::test
