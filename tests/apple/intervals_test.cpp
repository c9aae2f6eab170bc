// Processor Trace exports, and through them the stages for recorded calls.

#include <algorithm>
#include <map>
#include <random>

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "exports.h"
#include "formats/apple/interval_sorter.h"

namespace tracedec::test::xctrace {
namespace {

using nlohmann::json;

/// Each letter of the path is a function, outermost first. It takes twice as many cycles as instructions.
struct Call {
  std::string path;
  std::uint64_t start = 0;
  std::uint64_t duration = 0;
  std::uint64_t instructions = 0;
  int tid = 1;
};

std::string row(const Call& call) {
  const auto offset_of = [](char function) { return static_cast<std::uint64_t>(function) * 0x100; };
  std::string frames;
  for (std::size_t i = call.path.size(); i-- > 0;)
    frames += frame(call.path.substr(i, 1), offset_of(call.path[i]) + (frames.empty() ? 0 : 0x20));
  return fmt::format(
      "<row><start-time>{}</start-time><duration>{}</duration>{}<layout-id>{}</layout-id>"
      R"(<text-location fmt="{}  app"><uuid><eight-byte-array>171</eight-byte-array><eight-byte-array>205)"
      "</eight-byte-array></uuid><mach-o-vm-offset>{}</mach-o-vm-offset></text-location>"
      "<uint64>{}</uint64><uint64>{}</uint64><text-backtrace>{}</text-backtrace></row>\n",
      call.start, call.duration, thread(call.tid), call.path.size(), call.path.back(),
      offset_of(call.path.back()), call.instructions, 2 * call.instructions, frames);
}

std::string intervals(const std::vector<Call>& calls) {
  std::string rows;
  for (const Call& call : calls) rows += row(call);
  return table("processor-trace-intervals",
               "start duration thread depth name self-instructions self-cycles backtrace", rows);
}

std::string gap_at(std::uint64_t time) {
  return table("processor-trace-gaps", "timestamp thread description",
               fmt::format("<row><start-time>{}</start-time>{}<string>Gap</string></row>", time, thread(1)));
}

const std::vector<Call> small{
    {"m", 1000, 1000, 10}, {"ma", 1100, 300, 200}, {"mab", 1200, 100, 30}, {"mb", 1500, 400, 4000}};

json summary_of(const Export& input) {
  return json::parse(run("decode --show none --summary -" + input.path).out);
}

std::string frame_events(const std::string& arguments) {
  std::string text;
  for (const json& event : objects_from("inline-synth --frames " + arguments)) {
    text += event["type"] == "gap" ? "gap, "
                                   : fmt::format("{} {} {}, ", event["kind"].get<std::string>(),
                                                 event["sym"].get<std::string>(), event.at("time").dump());
  }
  return text;
}

/// Calls in the order of their entries. Many start at the same time.
struct RandomCalls {
  void add(const std::string& path, int tid) {
    const std::size_t index = calls.size();
    calls.push_back({path, now, 0, random() % 1000 + 1, tid});
    for (std::uint64_t left = path.size() < 5 ? random() % 4 : 0; left > 0; --left)
      add(path + static_cast<char>('a' + random() % 3), tid);
    const std::uint64_t own = random() % 3 == 0 ? 42 : 0;
    now += own;
    calls[index].duration = std::max<std::uint64_t>(now - calls[index].start, 1);
    const std::string stack = fmt::format("{}", fmt::join(path, ";"));
    instructions[stack] += calls[index].instructions;
    if (own > 0) time[stack] += own;
    ++entries[path.substr(path.size() - 1)];
  }

  std::mt19937 random{3};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::uint64_t now = 1000;
  std::vector<Call> calls;
  std::map<std::string, std::uint64_t> instructions, time, entries;
};

std::map<std::string, std::uint64_t> weights_in(const std::string& folded) {
  std::map<std::string, std::uint64_t> weights;
  for (const std::string& line : split(folded))
    weights[line.substr(0, line.find(' '))] = std::stoull(line.substr(line.find(' ')));
  return weights;
}

TEST_CASE("intervals add up exactly") {
  const Export input(document(intervals(small)));
  CHECK(input.folded() == "m 10\nm;a 200\nm;a;b 30\nm;b 4000\n");
  CHECK(input.folded("--weight cycles") == "m 20\nm;a 400\nm;a;b 60\nm;b 8000\n");
  CHECK(input.folded("--weight time") == "m 300\nm;a 200\nm;a;b 100\nm;b 400\n");
  const json top = objects_from("report" + input.path).at(0);
  CHECK(top["name"] == "b");
  CHECK(top["image"] == "/Users/you/app");
  CHECK(top["calls"] == 2);
  CHECK(top["self_instructions"] == 4030);
  CHECK(top["total_cycles"] == 8060);
  const json summary = summary_of(input);
  CHECK(summary["calls"] == 4);
  CHECK(summary["instructions"] == 4240);
  CHECK(summary["cycles"]["total"] == 8480);
  CHECK(contains(run("info" + input.path).out, "00000000000000ab00000000000000cd"));
}

TEST_CASE("the profile is the same for any order of the rows") {
  RandomCalls truth;
  for (int i = 0; i < 40; ++i) {
    truth.add("m", 1 + i % 2);
    truth.now += 42;
    truth.calls.push_back({"z", truth.now - 42, 42, 0, 1 + i % 2});
    truth.time["z"] += 42;
    ++truth.entries["z"];
  }
  std::vector<Call> calls = truth.calls;
  SUBCASE("as entered") {
    std::vector<std::string> expected;
    std::vector<std::string> entered;
    expected.reserve(calls.size());
    for (const Call& call : calls) expected.push_back(fmt::format("call {}", call.path.back()));
    const Export input(document(intervals(calls)));
    for (const json& event : objects_from("inline-synth --frames" + input.path)) {
      if (event["type"] == "enter")
        entered.push_back(event["kind"].get<std::string>() + ' ' + event["sym"].get<std::string>());
    }
    CHECK(entered == expected);
  }
  SUBCASE("reversed") { std::ranges::reverse(calls); }
  SUBCASE("by depth") {
    std::ranges::stable_sort(calls, {}, [](const Call& call) { return call.path.size(); });
  }
  SUBCASE("shuffled") { std::ranges::shuffle(calls, truth.random); }
  const Export input(document(intervals(calls)));
  CHECK(weights_in(input.folded()) == truth.instructions);
  CHECK(weights_in(input.folded("--weight time")) == truth.time);
  std::map<std::string, std::uint64_t> entries;
  for (const json& function : objects_from("report" + input.path))
    entries[function["name"]] = function["calls"];
  CHECK(entries == truth.entries);
}

TEST_CASE("intervals that wait in a temporary file come back in order") {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  apple::IntervalSorter sorter(1500);
  std::vector<std::pair<std::uint64_t, std::uint64_t>> expected;
  for (std::uint64_t i = 0; i < 5000; ++i) {
    expected.emplace_back(random() % 300, i);
    sorter.add({.start_ns = expected.back().first, .cycles = i});
  }
  std::ranges::sort(expected);
  for (int pass = 0; pass < 2; ++pass) {
    decltype(expected) sorted;
    CHECK(sorter.for_each([&](const apple::Interval& interval) {
      sorted.emplace_back(interval.start_ns, interval.cycles);
      return true;
    }));
    CHECK(sorted == expected);
  }
}

TEST_CASE("callers without a row are inferred, and are no calls") {
  const Export input(document(
      intervals({{"mab", 100, 10, 1}, {"mac", 110, 10, 2}, {"mcb", 120, 10, 4}, {"mcb", 500, 10, 8}})));
  CHECK(input.folded() == "m;a;b 1\nm;a;c 2\nm;c;b 12\n");
  CHECK(input.folded("--weight time") == "m;a;b 10\nm;a;c 10\nm;c;b 20\n");
  CHECK(summary_of(input)["calls"] == 4);
  CHECK(frame_events(input.path)
            .starts_with("inferred m 100, inferred a 100, call b 100, return b 110, call c 110, "));
}

TEST_CASE("a gap cuts the calls that it falls in, wherever its table is") {
  for (const std::string& text :
       {document(intervals(small) + gap_at(1150)), document(gap_at(1150) + intervals(small)),
        "<info><target/></info>\n" + document(intervals(small)) + document(gap_at(1150))}) {
    const Export input(text);
    CHECK(frame_events(input.path) ==
          "call m 1000, call a 1100, gap, call b 1200, return b 1300, cut a 1400, call b 1500, return b "
          "1900, cut m 2000, ");
    CHECK(input.folded() == "m 10\nm;a 200\nm;a;b 30\nm;b 4000\n");
    CHECK(contains(run("report --latency" + input.path).out, "2 cut by a gap"));
  }
}

TEST_CASE("a table of gaps alone reports them") {
  const std::string text = document(gap_at(77));
  const Export input(text);
  const json summary = summary_of(input);
  CHECK(summary["gap_counts"] == json{{"not-recorded", 1}});
  CHECK(summary["gaps"][0]["time_ns"] == 77);
  CHECK(summary["gaps"][0]["tid"] == 1);
  CHECK(summary["gaps"][0]["offset"] == text.find("<row>"));
  CHECK(run("report" + input.path).status == 0);
  CHECK(run("report --strict" + input.path).status == 3);
}

TEST_CASE("damage costs only its row") {
  std::string text = document(intervals(small));
  const std::size_t third = text.find(row(small[2]));
  std::string cause = "file-damaged";
  std::string expected = "m 10\nm;a 200\nm;b 4000\n";
  SUBCASE("broken XML") { text.replace(third + 20, 3, "<<&"); }
  SUBCASE("no number") { text.replace(text.find("1200"), 4, "1.20"); }
  SUBCASE("an unknown id") { text.replace(text.find("<uint64>30<"), 8, R"(<uint64 ref="9">)"); }
  SUBCASE("a cell too many") { text.insert(third + 5, "<sentinel/>"); }
  SUBCASE("a cut") {
    text.resize(third + 50);
    cause = "file-truncated";
    expected = "m 10\nm;a 200\n";
    CHECK(contains(frame_events(Export(text).path), "cut m 1101"));
  }
  const Export input(text);
  CHECK(input.folded() == expected);
  const json summary = summary_of(input);
  CHECK(summary["gap_counts"] == json{{cause, 1}});
  CHECK(summary["gaps"][0]["offset"] == third);
}

TEST_CASE("samples of calls come at each kind of period, and lose nothing") {
  const Export input(document(intervals(small)));
  for (const auto& [period, key, length, count] :
       {std::tuple("1000i", "instructions", 1000, 5), std::tuple("1000c", "cycles", 1000, 9),
        std::tuple("150ns", "duration", 150, 7)}) {
    const auto samples = objects_from(fmt::format("inline-synth --period {}{}", period, input.path));
    REQUIRE(samples.size() == count);
    std::map<std::string, int> sums;
    for (const json& sample : samples) {
      if (&sample != &samples.back()) CHECK(sample[key] == length);
      for (const char* measure : {"instructions", "cycles", "duration"})
        sums[measure] += sample[measure].get<int>();
    }
    CHECK(sums == std::map<std::string, int>{{"instructions", 4240}, {"cycles", 8480}, {"duration", 1000}});
  }
  std::string leaves;
  for (const json& sample : objects_from("inline-synth --period 140ns" + input.path))
    leaves += fmt::format("{}{} ", sample["sym"].get<std::string>(), sample["stack"].size());
  CHECK(leaves == "a2 b3 m1 b2 b2 b2 m1 m1 ");
}

TEST_CASE("selections clip calls") {
  std::vector<Call> calls = small;
  calls.push_back({"t", 1000, 50, 7, 2});
  const Export input(document(intervals(calls)));
  const std::string window = "--tid 1 --time 0.000001250,0.000001600";
  CHECK(input.folded("--weight time " + window) == "m 100\nm;a 100\nm;a;b 50\nm;b 100\n");
  CHECK(input.folded(window) == "m;a 200\nm;a;b 30\n");
  CHECK(frame_events(window + input.path) ==
        "found m 1250, found a 1250, found b 1250, return b 1300, return a 1400, call b 1500, end b 1600, "
        "end m 1600, ");
  CHECK(input.folded("--tid 2") == "t 7\n");
  CHECK(input.folded("--within a") == "m;a 200\nm;a;b 30\n");
}

}  // namespace
}  // namespace tracedec::test::xctrace
