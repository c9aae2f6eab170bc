// Coverage, against counts that follow from the source, llvm-symbolizer's lines, and genhtml.

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "exports/built_program.h"

namespace tracedec::test {
namespace {

namespace fs = std::filesystem;

/// What a tracefile says of one source file.
struct Covered {
  Covered(const std::string& tracefile, std::string_view file_name) {
    bool is_inside = false;
    for (const std::string& line : split(tracefile)) {
      if (line.starts_with("SF:")) is_inside = line.ends_with(file_name);
      if (!is_inside) continue;
      const auto fields = split(line.substr(line.find(':') + 1), ',');
      if (line.starts_with("SF:")) path = line.substr(3);
      if (line.starts_with("DA:")) lines[std::stoi(fields.at(0))] = std::stol(fields.at(1));
      if (line.starts_with("FN:")) first_lines[fields.at(1)] = std::stoi(fields[0]);
      if (line.starts_with("FNDA:")) calls[fields.at(1)] = std::stol(fields[0]);
      if (line.starts_with("BRDA:")) ways[std::stoi(fields[0])].insert(fields.at(3));
    }
  }

  std::string path;
  std::map<int, long> lines;
  std::map<std::string, int> first_lines;
  std::map<std::string, long> calls;
  std::map<int, std::multiset<std::string>> ways;
};

Covered coverage_of(const BuiltProgram& traced, const std::string& options = {},
                    std::string_view name = "program.c") {
  const Finished exported = traced.export_to("lcov", "out.info", "--binary program " + options);
  INFO(exported.err);
  REQUIRE(exported.status == 0);
  return {read_file(traced.folder / "out.info"), name};
}

std::string found_in(const BuiltProgram& traced) {
  return "--source-map " + word(fmt::format("{0}={0}", traced.folder.path().native()));
}

TEST_CASE("lines, functions and branches of an optimised program have the counts of its source") {
  const auto line = [](std::string_view text) { return line_of(counting_program, text); };
  for (const char* compile : {"gcc -O2 -g", "clang-19 -O2 -g -fuse-ld=lld", "gcc -O1 -gdwarf-4 -no-pie"}) {
    INFO(std::string(compile));
    // An interrupt within a line does not make it run twice.
    const BuiltProgram traced(compile, {.interrupt_period = 50});
    Covered covered = coverage_of(traced);
    CHECK(covered.calls == std::map<std::string, long>{
                               {"main", 1}, {"work", 1000}, {"rare", 100}, {"never", 0}, {"square", 1001}});
    CHECK(covered.first_lines.at("square") == line("int square"));
    CHECK(covered.first_lines.at("never") == line("int never"));
    CHECK(covered.lines.at(line("x % 10")) == 1000);
    CHECK(covered.lines.at(line("x = rare(x)")) == 100);
    CHECK(covered.lines.at(line("sink = 3")) == 100);
    CHECK(covered.lines.at(line("total += work")) == 1000);
    CHECK(covered.lines.at(line("sink = 4")) == 0);
    CHECK(covered.lines.at(line("x = never(x)")) == 0);
    CHECK(covered.lines.at(line("sink = x")) == 1001);
    CHECK(covered.lines.at(line("square(count)")) == 1);
    CHECK_FALSE(covered.lines.contains(line("volatile int sink")));
    CHECK(covered.ways[line("x % 10")] == std::multiset<std::string>{"100", "900"});
    CHECK(covered.ways[line("sink < 0")].contains("0"));
  }
}

TEST_CASE("the lines that ran are those of the true addresses and their inlined calls") {
  for (const char* name : {"demo", "demo-arm64"}) {
    const ScratchFolder folder;
    const std::string binary = generator::workload(name);
    const auto truth = generator::generate(
        {.programs = {{binary}}, .output = folder.path(), .address_lists = true, .flat = true});
    std::set<std::uint64_t> ran;
    for (const std::string& line :
         split(read_file(folder / generator::address_list_name(truth.threads[0].tid))))
      ran.insert(hex(line));
    std::set<int> expected;
    for (const auto& stack : symbolized(binary, {ran.begin(), ran.end()})) {
      for (const SourceFrame& frame : stack) {
        if (frame.line != 0 && frame.file.ends_with("demo.cpp")) expected.insert(frame.line);
      }
    }
    const Covered covered(shell_output(program + "export --to lcov " + word(folder / "perf.data")),
                          "demo.cpp");
    std::set<int> hit;
    for (const auto& [line, count] : covered.lines) {
      if (count > 0) hit.insert(line);
    }
    CHECK(expected.size() > 30);
    CHECK(hit == expected);
  }
}

TEST_CASE("in a large C++ program, each function that ran is hit, however little of it there is") {
  const ScratchFolder folder;
  generator::generate({.programs = {{generator::workload("formulas")}}, .output = folder.path()});
  const std::string arguments =
      fmt::format(" {} --symfs {} ", word(folder / "perf.data"), word(folder / "symfs"));
  std::set<std::string> hit;
  const std::string tracefile = shell_output(program + "export --to lcov --binary formulas" + arguments);
  for (const std::string& line : split(tracefile)) {
    if (!line.starts_with("FNDA:") || line.starts_with("FNDA:0,")) continue;
    const std::string name = line.substr(line.find(',') + 1);
    hit.insert(name.substr(0, name.find(" at line ")));
  }
  std::set<std::string> ran;
  const auto rows = objects_from("report --by line" + arguments);
  for (const auto& row : rows) {
    if (row["type"] != "row" || row["image"] != "/opt/workloads/formulas" || row["line"].is_null()) continue;
    std::string name = row["name"];
    std::ranges::replace(name, ',', ';');
    ran.insert(name);
  }
  CHECK(ran.size() > 100);
  for (const std::string& name : ran) CHECK_MESSAGE(hit.contains(name), name);
}

TEST_CASE("genhtml reads it all, and finds sources that have moved") {
  const BuiltProgram traced("gcc -O2 -g -fdebug-prefix-map=/=/built/../elsewhere/");
  const Finished lost = traced.export_to("lcov", "lost.info", "--binary program");
  CHECK(contains(lost.err, "genhtml will not find 1 of 1 source file, /elsewhere/"));
  run_next(lost);

  const Finished found =
      traced.export_to("lcov", "out.info", "--binary program --source-map /built/../elsewhere=/");
  CHECK_FALSE(contains(found.err, "will not find"));
  const Covered covered(read_file(traced.folder / "out.info"), "program.c");
  CHECK(covered.path == traced.source_file);
  const std::string said = shell_output(next_commands(found).at(0) + " --branch-coverage 2>&1");
  INFO(said);
  const auto hit = std::ranges::count_if(covered.lines, [](const auto& line) { return line.second > 0; });
  CHECK(contains(said, fmt::format("({} of {} lines)", hit, covered.lines.size())));
  CHECK(contains(said, "(4 of 5 functions)"));
  CHECK(contains(said, " branches)"));
  CHECK_FALSE(contains(said, "WARNING"));
  const std::string pages =
      shell_output("cat $(find " + word(traced.folder / "out.info.html") + " -name '*.gcov.html')");
  CHECK(contains(pages, "100 :     x = rare(x);"));
  CHECK(contains(pages, "0 :   sink = 4;"));
}

TEST_CASE("functions that the linker discarded are not listed") {
  // The dead function is so long that, put at address 0, it lies over the others.
  const std::string source = std::string(counting_program) + R"(void discarded(void) {
  __asm__(".fill 20000, 1, 0x90");
  sink = 9;
}
)";
  for (const char* linker : {"bfd", "lld"}) {
    const BuiltProgram traced(
        fmt::format("gcc -O2 -gdwarf-4 -ffunction-sections -Wl,--gc-sections -fuse-ld={}", linker), {},
        source);
    const Covered covered = coverage_of(traced);
    CHECK_FALSE(covered.calls.contains("discarded"));
    CHECK(covered.lines.rbegin()->first < line_of(source, "void discarded"));
    CHECK(covered.lines.at(line_of(source, "sink = 3")) == 100);
  }
}

TEST_CASE("a loop at the start of a function is not taken for calls, and its branches are found unrun") {
  constexpr std::string_view source = R"(volatile int left;
__attribute__((noinline)) void drain(void) {
  do left = left - 1; while (left > 0);
}
static inline __attribute__((always_inline)) void fill(void) {
  do left = left + 1; while (left < 50);
}
void idle(void) {
  while (left != 7) left = 3;
}
int main(void) {
  fill();
  drain();
}
)";
  Covered covered = coverage_of(BuiltProgram("clang-19 -O1 -g", {}, source));
  CHECK(covered.calls == std::map<std::string, long>{{"main", 1}, {"drain", 1}, {"fill", 1}, {"idle", 0}});
  CHECK(covered.lines.at(line_of(source, "left - 1")) == 50);
  CHECK(covered.lines.at(line_of(source, "  fill();")) == 1);
  CHECK(covered.ways[line_of(source, "left - 1")] == std::multiset<std::string>{"1", "49"});
  const auto& unrun = covered.ways[line_of(source, "left != 7")];
  CHECK(std::set(unrun.begin(), unrun.end()) == std::set<std::string>{"-"});
}

TEST_CASE("commas and line ends in names and paths do not break the format") {
  constexpr std::string_view source = R"(volatile int sink;
template <typename A, typename B> [[gnu::noinline]] void pair(A, B) { sink = sizeof(B); }
int main() {
  pair(1, 2);
  pair(1, 'c');
  pair(1, 'd');
  [] { sink = 1; }();
  [] { sink = 2; }();
}
)";
  const BuiltProgram traced("g++ -O1 -g", {}, source, "a,b\nDA:1,1\n.cpp");
  const Finished exported = traced.export_to("lcov", "out.info", "--binary program " + found_in(traced));
  const Covered covered(read_file(traced.folder / "out.info"), R"(a,b\x0aDA:1,1\x0a.cpp)");
  CHECK(covered.calls.at("void pair<int; int>(int; int)") == 1);
  CHECK(covered.calls.at("void pair<int; char>(int; char)") == 2);
  CHECK(covered.lines.at(2) == 3);
  CHECK_FALSE(covered.lines.contains(1));
  CHECK(contains(run_next(exported), "(5 of 5 functions)"));
}

TEST_CASE("coverage takes in every binary that has lines, and refuses if none has") {
  const ScratchFolder folder;
  const std::string library = folder / "libcounting.so";
  shell_output(fmt::format("gcc -O2 -g -shared -fPIC -Dmain=counting {} -o {}",
                           word(folder.write("counting.c", counting_program)), word(library)));
  const std::string caller = "int counting(int, char**);\nint main(void) { return counting(2, 0) & 0; }\n";
  const BuiltProgram traced("gcc -g -Wl,--no-as-needed " + word(library), {}, caller);
  REQUIRE(traced.export_to("lcov", "all.info").status == 0);
  const std::string all = read_file(traced.folder / "all.info");
  CHECK(Covered(all, "counting.c").calls.at("work") == 2000);
  CHECK(Covered(all, "program.c").calls.at("main") == 1);
  CHECK(!contains(all, "libc-start.c"));
  CHECK(coverage_of(traced, "", "counting.c").lines.empty());

  const BuiltProgram bare("gcc -O2");
  const Finished refused = bare.export_to("lcov", "out.info", "--binary program");
  CHECK(refused.status == 1);
  CHECK(contains(refused.err, fmt::format("there is no line table for {};", Recorded::image)));
  CHECK_FALSE(fs::exists(bare.folder / "out.info"));
}

}  // namespace
}  // namespace tracedec::test
