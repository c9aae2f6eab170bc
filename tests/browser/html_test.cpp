// The HTML report in a browser, against the generator's truth and the reports that other tests check.

#include <algorithm>
#include <array>
#include <random>
#include <set>
#include <span>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "browser/browser.h"
#include "recorded/recorded.h"
#include "support/truth.h"

namespace tracedec::test {
namespace {

using nlohmann::json;

/// Makes a report, and gives its path as an argument.
std::string page(const ScratchFolder& folder, std::string_view name, const std::string& arguments) {
  const std::string path = word(folder / name);
  shell_output(fmt::format("cd {} && {} report {} --html {}", word(folder.path()), program, arguments, path));
  return path + ' ';
}

json document_in(const std::filesystem::path& path) {
  const std::string text = read_file(path);
  const std::size_t start = text.find('{', text.find(R"(id="document")"));
  return json::parse(text.substr(start, text.find("</script>", start) - start));
}

void check_quiet(const json& seen) {
  for (const char* list : {"errors", "requests", "complaints"}) CHECK(seen[list] == json::array());
}

/// By their names without parameters.
std::map<std::string, json> demo_rows(const std::string& by) {
  std::map<std::string, json> rows;
  for (const json& row : objects_from("report --by " + by + recording("pt-demo"))) {
    const std::string name = row["name"];
    rows[name.substr(0, name.find('('))] = row;
  }
  return rows;
}

/// One visit serves many tests.
const json& tour() {
  static const json seen = [] {
    const ScratchFolder folder;
    const std::string sources = "--source-map .=" + word(testdata(".."));
    return seen_by("html_tour.cjs", page(folder, "whole.html", recording("pt-demo") + sources) +
                                        page(folder, "lossy.html", recording("pt-lossy")) +
                                        page(folder, "untimed.html", recording("etm-demo")));
  }();
  return seen;
}

TEST_CASE("the page's figures and its timeline have every instruction and cycle") {
  const json truth = truth_of("pt-demo");
  const json ledger = json::parse(run("report -o /dev/null --summary -" + recording("pt-demo")).out);
  const json& seen = tour()["whole"];
  check_quiet(tour());
  CHECK(number(seen["figures"]["instructions"][0]) == truth["instructions"]);
  CHECK(number(seen["figures"]["cycles"][0]) == ledger["cycles"]["attributed"]);
  CHECK(number(seen["figures"]["unattributed"][0]) == ledger["cycles"]["unattributed"]);
  CHECK(seen["figures"]["gaps"][0] == "0");
  CHECK(seen["lanes"] == json{"demo 1001"});
  CHECK(number(seen["all"][0]) == truth["instructions"]);
  CHECK(contains(seen["licences"].dump(), "d3-flame-graph"));
  CHECK(contains(seen["licences"].dump(), "d3-selection"));

  // The option selects by timestamps, and the timeline interpolates between them.
  const std::string window = seen["half"][1];
  const json half = json::parse(run("decode --show none --summary - " + window + recording("pt-demo")).out);
  CHECK(half["instructions"].get<double>() ==
        doctest::Approx(static_cast<double>(number(seen["half"][0]))).epsilon(0.02));
  CHECK(half["instructions"] < 0.6 * truth["instructions"].get<double>());
}

TEST_CASE("each gap is on the timeline, in order, with its cause and place") {
  const json losses = truth_of("pt-lossy")["threads"][0]["losses"];
  const json& seen = tour()["lossy"];
  CHECK(seen["figures"]["gaps"] == json{"6", "2 aux-lost, 4 overflow"});
  REQUIRE(seen["gaps"].size() == losses.size());
  for (std::size_t i = 0; i < losses.size(); ++i) {
    const std::string tip = seen["gaps"][i]["tip"];
    CHECK(tip.starts_with("Gap: " + losses[i]["cause"].get<std::string>()));
    CHECK(contains(tip, "resumes at " + losses[i]["resume_ip"].get<std::string>().substr(2)));
    if (i > 0) CHECK(seen["gaps"][i]["left"] > seen["gaps"][i - 1]["left"]);
  }
}

TEST_CASE("the page says what its input lacks") {
  CHECK(contains(tour()["lossy"]["advice"].dump(), "--source-map"));
  CHECK(contains(tour()["lossy"]["hint"].dump(), "over time"));
  CHECK(contains(tour()["untimed"]["hint"].dump(), "no time"));
  CHECK(number(tour()["untimed"]["figures"]["instructions"][0]) == truth_of("etm-demo")["instructions"]);
}

TEST_CASE("the flame graph zooms, searches, switches its weight and tells inlined frames apart") {
  auto rows = demo_rows("inline");
  const auto share = [&](const std::string& name, const std::string& total) {
    return rows[name][total].get<double>() / rows["_start"][total].get<double>();
  };
  const auto near = [](double value) { return doctest::Approx(value).epsilon(0.002); };
  const double primes = share("demo::count_primes", "total_instructions");
  const json& seen = tour()["whole"]["flames"];
  CHECK(seen["share"] == near(primes));
  CHECK(seen["cycleShare"] == near(share("demo::count_primes", "total_cycles")));
  CHECK(seen["zoomed"]["share"] == near(1));
  CHECK(seen["zoomed"]["afterSwitch"] == near(1));
  CHECK(seen["zoomed"]["others"] == 0);
  CHECK(seen["zoomed"]["source"] == json{"demo::median"});
  CHECK(seen["unzoomed"] == near(primes));

  CHECK(seen["tip"].get<std::string>().starts_with("demo::count_primes(unsigned int) /demo "));
  CHECK(contains(seen["inlinedTip"].dump(), "inlined, in /demo"));
  CHECK(seen["hues"][1].get<int>() - seen["hues"][0].get<int>() > 90);

  // Recursion counts once.
  CHECK(seen["QUICKSORT"][0].get<std::string>().starts_with(
      fmt::format("{:.2f}%", 100 * share("demo::quicksort", "total_instructions"))));
  CHECK(seen["QUICKSORT"][1] > 1);
  CHECK(seen["/^demo::count_p.imes$/"] == json{fmt::format("{:.2f}% in 1 frame", 100 * primes), 1});
  CHECK(seen["/(/"] == json{"0.00% in 0 frames", 0});
}

TEST_CASE("the table has the rows of the text report, and sorts and filters them") {
  const json& seen = tour()["whole"]["table"];
  for (const auto& [table, by] : {std::pair("written", "inline"), {"real", "function"}}) {
    std::multiset<std::pair<std::uint64_t, std::uint64_t>> expected;
    std::multiset<std::pair<std::uint64_t, std::uint64_t>> shown;
    for (const auto& [name, row] : demo_rows(by)) expected.emplace(row["self_instructions"], row["calls"]);
    for (const json& row : seen[table]) shown.emplace(number(row["instructions"]), number(row["calls"]));
    CHECK(shown == expected);
  }
  const auto column = [&](const char* table, const char* heading) {
    std::vector<std::uint64_t> numbers;
    for (const json& row : seen[table]) numbers.push_back(number(row[heading]));
    return numbers;
  };
  CHECK(std::ranges::is_sorted(column("written", "instructions"), std::greater()));
  CHECK(!std::ranges::is_sorted(column("written", "calls"), std::greater()));
  CHECK(std::ranges::is_sorted(column("byCalls", "calls"), std::greater()));
  CHECK(std::ranges::is_sorted(column("byCallsUp", "calls")));
  REQUIRE(seen["filtered"].size() == 1);
  CHECK(seen["filtered"][0]["function"] == "demo::count_primes");
}

TEST_CASE("the source has the file's text and each line's share, and leads to callees") {
  const std::vector<std::string> text = split(read_file(testdata("workloads/demo.cpp")));
  const double all = truth_of("pt-demo")["instructions"];
  std::map<std::uint64_t, std::string> expected;
  for (const json& row : objects_from("report --by line" + recording("pt-demo"))) {
    if (row["name"] == "demo::count_primes(unsigned int)" && row["self_instructions"] > 0)
      expected[row["line"]] = fmt::format("{:.2f}%", 100 * row["self_instructions"].get<double>() / all);
  }
  const json& seen = tour()["whole"]["table"];
  std::map<std::uint64_t, std::string> shown;
  for (const json& row : seen["source"]) {
    CHECK(row[3].get<std::string>().starts_with(text.at(number(row[2]) - 1)));
    if (!row[0].get<std::string>().empty()) shown[number(row[2])] = row[0];
  }
  CHECK(expected.size() > 4);
  CHECK(shown == expected);
  CHECK(contains(seen["callee"].dump(), "demo::clear"));
  CHECK(seen["back"] == json{"demo::count_primes"});
}

/// A perf.data of cpu-clock samples in one executable that is not position-independent.
class SampleFile {
 public:
  explicit SampleFile(const std::string& image) {
    constexpr std::uint64_t ip_tid_time_chain_period = 0x127;
    bytes_ = "PERFILE2" + words({16});
    std::vector<std::uint64_t> attr(16);
    attr[0] = std::uint64_t{128} << 32 | 1;
    attr[2] = period;
    attr[3] = ip_tid_time_chain_period;
    add(64, words(attr) + words({1}));
    add(1, words({ids(pid), 0x400000, 0x100000, 0}) + padded(image));
  }

  void comm(std::uint64_t tid, const std::string& name) { add(3, words({ids(tid)}) + padded(name)); }

  /// The stack is innermost first.
  void sample(std::uint64_t tid, std::uint64_t time_ns, const std::vector<std::uint64_t>& stack) {
    constexpr auto user_context = static_cast<std::uint64_t>(-512);
    add(9, words({stack[0], ids(tid), time_ns, period, stack.size() + 1, user_context}) + words(stack));
  }

  const std::string& bytes() const { return bytes_; }

  static constexpr std::uint64_t pid = 100;
  static constexpr std::uint64_t period = 1000;

 private:
  static std::uint64_t ids(std::uint64_t tid) { return tid << 32 | pid; }
  static std::string words(const std::vector<std::uint64_t>& values) {
    return {reinterpret_cast<const char*>(values.data()), 8 * values.size()};
  }
  static std::string padded(const std::string& text) { return text + std::string(8 - text.size() % 8, '\0'); }
  void add(std::uint64_t type, const std::string& body) {
    constexpr std::uint64_t user_mode = 2;
    bytes_ += words({(body.size() + 8) << 48 | user_mode << 32 | type}) + body;
  }

  std::string bytes_;
};

/// The second byte of each function whose name matches, so that it serves as a return address too.
std::vector<std::uint64_t> addresses_in(const std::string& binary, const std::string& pattern) {
  std::vector<std::uint64_t> addresses;
  for (const std::string& line :
       split(shell_output(fmt::format("nm -n {} | grep ' T {}'", word(binary), pattern))))
    addresses.push_back(hex(line) + 1);
  return addresses;
}

constexpr std::array<std::string_view, 4> awkward_names{
    "</script><img src=x onerror=alert`1`>", "<!--<script>", "<marquee>&amp;\"'\\", "bad\xff\xc0utf\nline"};
constexpr std::string_view awkward_comm = "</script><img>";
constexpr std::string_view awkward_comment = "/* </SCRIPT><img src=x onerror=alert(2)> <!-- */";

/// A program whose names, path and source all look like markup, with one sample in each function.
std::string awkward_recording(const ScratchFolder& folder) {
  const auto stand_in = [](std::size_t i) {
    return fmt::format("odd{:_<{}}", i, awkward_names[i].size() - 3);
  };
  std::string source = "int main(void) {}\n";
  for (std::size_t i = 0; i < awkward_names.size(); ++i)
    source += fmt::format("void {}(void) {{}} {}\n", stand_in(i), awkward_comment);
  const Recorded built("gcc -g -no-pie " + word(folder.write("</script><marquee>.c", source)));
  std::string binary = read_file(built.binary);
  for (std::size_t i = 0; i < awkward_names.size(); ++i) {
    for (std::size_t at = 0; (at = binary.find(stand_in(i))) != std::string::npos;)
      binary.replace(at, awkward_names[i].size(), awkward_names[i]);
  }
  SampleFile file(folder.write("</script><img>", binary));
  file.comm(SampleFile::pid, std::string(awkward_comm));
  std::uint64_t time_ns = 0;
  for (const std::uint64_t address : addresses_in(built.binary, "odd"))
    file.sample(SampleFile::pid, time_ns += SampleFile::period, {address});
  return word(folder.write("</script><!--.data", file.bytes()));
}

constexpr std::uint64_t crowd_samples = 3000;
constexpr std::uint64_t crowd_threads = 100;
/// More digits than a JavaScript number has.
constexpr std::uint64_t crowd_start_ns = 1'700'000'000'000'000'001;

/// More threads, stacks and long names than a page has room for.
std::string crowded_recording(const ScratchFolder& folder) {
  std::string source = ".globl main\nmain: ret\n";
  for (int i = 0; i < 4000; ++i) {
    source += fmt::format(".globl {0}\n.type {0},@function\n{0}: nop; ret\n.size {0},2\n",
                          fmt::format("many{:_<900}", i));
  }
  const Recorded built("gcc -no-pie -z noexecstack " + word(folder.write("many.s", source)));
  const std::vector<std::uint64_t> addresses = addresses_in(built.binary, "many");
  SampleFile file(folder.write("many", read_file(built.binary)));
  std::mt19937 random;
  for (std::uint64_t i = 0; i < crowd_samples; ++i) {
    std::vector<std::uint64_t> stack(16);
    for (std::uint64_t& address : stack) address = addresses[random() % 8];
    stack[0] = addresses[i + 8];
    file.sample(SampleFile::pid + i % crowd_threads, crowd_start_ns + i * 1'000'000, stack);
  }
  return word(folder.write("many.data", file.bytes()));
}

struct SampledPages {
  ScratchFolder folder;
  json seen = seen_by("html_samples.cjs", page(folder, "awkward.html", awkward_recording(folder)) +
                                              page(folder, "crowded.html", crowded_recording(folder)));
};

const SampledPages& sampled_pages() {
  static const SampledPages pages;
  return pages;
}

TEST_CASE("names, paths, comms and source stay text") {
  const json& seen = sampled_pages().seen["awkward"];
  check_quiet(sampled_pages().seen);
  CHECK(seen["scripts"] == 2);
  CHECK(seen["strangers"] == 0);
  CHECK(sampled_pages().seen["policy"] == json{"refused", "refused"});
  CHECK(seen["input"].get<std::string>().ends_with("</script><!--.data"));
  CHECK(seen["lanes"] == json{std::string(awkward_comm) + " 100"});

  const auto count_with = [&](const char* list, std::string_view part) {
    return std::ranges::count_if(seen[list],
                                 [&](const json& text) { return contains(text.get<std::string>(), part); });
  };
  // A frame and a row each.
  for (const std::string_view name : std::span(awkward_names).first(3)) CHECK(count_with("tips", name) == 2);
  CHECK(count_with("tips", "bad\ufffd\ufffdutf\\x0aline") == 2);
  CHECK(count_with("frames", "\\x0aline") == 1);
  CHECK(count_with("sources", awkward_comment) == awkward_names.size());
  CHECK(count_with("sources", "</script><marquee>.c") == awkward_names.size());
}

TEST_CASE("a recording of samples has its own weights, and no calls") {
  const json& seen = sampled_pages().seen["awkward"];
  CHECK(seen["weights"] == json{"samples", "time", "cpu-clock"});
  CHECK(number(seen["figures"]["samples"][0]) == awkward_names.size());
  CHECK(seen["figures"]["time"][0] == "4.00 µs");
  REQUIRE(seen["table"].size() == awkward_names.size());
  CHECK(seen["table"][0]["self"] == "25.00%");
  CHECK(!seen["table"][0].contains("calls"));
}

TEST_CASE("what does not fit is left out and counted") {
  const json& seen = sampled_pages().seen["crowded"];
  CHECK(seen["figures"]["samples"] == json{"3,000", "100 threads"});
  CHECK(seen["lanes"].size() == 40);
  CHECK(seen["lanes"].back() == "61 other threads");
  CHECK(number(seen["all"][0]) == crowd_samples);
  CHECK(seen["all"][1].get<std::string>().starts_with("--time 1699999999.99"));
  CHECK(contains(seen["note"].dump(), "[left out]"));
  CHECK(contains(seen["rootTip"].dump(), "samples 3,000 100.00%"));

  const json document = document_in(sampled_pages().folder / "crowded.html");
  const json& table = document["real"];
  CHECK(table["leftOut"] > 0);
  CHECK(table["rows"].size() + table["leftOut"].get<std::size_t>() == crowd_samples + 8);
  std::uint64_t samples = table["leftOutSelf"][0];
  for (const json& row : table["rows"]) samples += row[3][0].get<std::uint64_t>();
  CHECK(samples == crowd_samples);
  CHECK(document["flames"]["frames"].size() == 20'000);
}

TEST_CASE("a deep recursion is folded, so the work at its end has a frame") {
  const ScratchFolder folder;
  Recorded recorded("gcc -O1 -g " + word(folder.write("deep.c", R"(
volatile int sink;
__attribute__((noipa)) void bottom(void) { for (int i = 0; i < 1000; i++) sink++; }
__attribute__((noipa)) void down(int n) { n > 0 ? down(n - 1) : bottom(); sink++; }
int main(void) { down(5000); })")));
  const std::string arguments = recorded.record({});
  page(folder, "deep.html", arguments);
  const json document = document_in(folder / "deep.html");
  const json& frames = document["flames"]["frames"];
  const auto frames_of = [&](std::string_view name) {
    return std::ranges::count_if(frames.begin() + 1, frames.end(), [&](const json& frame) {
      return document["functions"][frame[1].get<std::size_t>()][1] == name;
    });
  };
  CHECK(frames_of("bottom") == 1);
  CHECK(frames_of("down") > 1);
  CHECK(frames_of("down") <= document["flames"]["foldedFrom"]);
  std::uint64_t instructions = 0;
  for (const json& frame : frames) instructions += frame[3][0].get<std::uint64_t>();
  CHECK(instructions == recorded.truth.threads[0].instructions);
}

TEST_CASE(
    "a function that calls itself twice takes little memory, and its lines name only their own callees") {
  const ScratchFolder folder;
  Recorded recorded("gcc -O1 -g " + word(folder.write("twice.c", R"(volatile int sink;
__attribute__((noipa)) void twice(int n);
__attribute__((noipa)) void back(int n) { twice(n); sink++; }
void twice(int n) {
  if (n > 0) twice(n - 1);
  if (n > 0) twice(n - 1);
  if (n == 15 || n == 13) back(n - 1);
  sink++;
}
int main(void) { twice(16); })")));
  const std::string arguments = recorded.record({});
  const auto peak_of = [&](const std::string& options) {
    return number(
        shell(fmt::format("ASAN_OPTIONS=quarantine_size_mb=0 /usr/bin/time -f %M env {} report -q -j1 {} {}",
                          program, arguments, options))
            .err);
  };
  CHECK(peak_of("--html " + word(folder / "twice.html")) < 2 * peak_of("--by line"));

  const json document = document_in(folder / "twice.html");
  std::set<std::pair<int, std::string>> links;
  for (const json& function : document["source"]["functions"]) {
    for (const json& line : function["lines"]) {
      if (!contains(document["source"]["files"][line[0].get<std::size_t>()]["path"].dump(), "twice.c"))
        continue;
      for (const std::size_t callee : line[4]) links.emplace(line[1], document["functions"][callee][1]);
    }
  }
  CHECK(links == decltype(links){{7, "back"}, {10, "twice"}});
}

TEST_CASE("gaps share marks when they are many, and the page is the same for any number of threads") {
  const ScratchFolder folder;
  generator::Plan plan{
      .output = folder / "recording", .overflow_period = 500, .cpus = 2, .switch_period = 3000};
  plan.programs.assign(6, {generator::workload("demo"), "40"});
  const generator::Truth truth = generator::generate(plan);
  const std::string arguments = "recording/perf.data --symfs recording/symfs --summary ledger ";
  page(folder, "one.html", arguments + "-j1");
  page(folder, "four.html", arguments + "-j4");
  CHECK((read_file(folder / "one.html") == read_file(folder / "four.html")));

  const json ledger = json::parse(read_file(folder / "ledger"));
  const json timeline = document_in(folder / "one.html")["timeline"];
  std::uint64_t marks = 0;
  std::uint64_t gaps = 0;
  std::uint64_t instructions = timeline["untimed"];
  for (const json& lane : timeline["lanes"]) {
    marks += lane["marks"].size();
    for (const json& mark : lane["marks"]) gaps += mark[2].get<std::uint64_t>();
    for (const json& column : lane["columns"]) {
      for (std::size_t i = 1; i < column.size(); ++i) instructions += column[i].get<std::uint64_t>();
    }
  }
  CHECK(timeline["lanes"].size() == truth.threads.size());
  CHECK(gaps == ledger["gap_counts"]["overflow"]);
  CHECK(gaps > 2000);
  CHECK(marks <= 2000);
  CHECK(instructions == ledger["instructions"]);
}

}  // namespace
}  // namespace tracedec::test
