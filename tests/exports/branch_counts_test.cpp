// Ranges and edges against the generator's lists of addresses, and the choice of binaries and outputs.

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

using Pair = std::pair<std::uint64_t, std::uint64_t>;
using Table = std::map<Pair, std::uint64_t>;

/// What `--to bolt` writes, without the edges that have an end outside.
struct Exported {
  explicit Exported(const std::string& text) {
    for (const std::string& line : split(text)) {
      const auto words = split(line, ' ');
      if (!contains(line, "X:"))
        (words[0] == "B" ? edges : ranges)[{hex(words.at(1)), hex(words.at(2))}] += std::stoull(words.at(3));
    }
  }

  Table ranges;
  Table edges;
};

/// The instructions of a binary, by llvm-objdump.
struct Listing {
  explicit Listing(const std::string& binary) {
    for (const std::string& line :
         split(shell_output("llvm-objdump-19 -d --no-show-raw-insn " + word(binary)))) {
      const auto fields = split(line, '\t');
      if (fields.size() > 1 && contains(fields[0], ":") && line.starts_with(' '))
        names[hex(line)] = fields[1];
    }
  }

  bool is_taken(std::uint64_t from, std::uint64_t to) const {
    const auto next = names.upper_bound(from);
    const std::string& name = names.at(from);
    const bool always = name.starts_with("jmp") || name.starts_with("call") || name == "b" || name == "bl";
    return always || next == names.end() || next->first != to;
  }

  std::map<std::uint64_t, std::uint64_t> executions(const Table& ranges) const {
    std::map<std::uint64_t, std::uint64_t> counts;
    for (const auto& [range, count] : ranges) {
      REQUIRE((names.contains(range.first) && names.contains(range.second)));
      for (auto at = names.find(range.first); at != names.upper_bound(range.second); ++at)
        counts[at->first] += count;
    }
    return counts;
  }

  std::map<std::uint64_t, std::string> names;
};

std::uint64_t sum(const auto& counts) {
  std::uint64_t total = 0;
  for (const auto& [key, count] : counts) total += count;
  return total;
}

/// Copies of a program with no libraries, recorded together.
struct Demo {
  Demo(std::string_view name, generator::Plan plan, std::size_t copies = 1)
      : listing(generator::workload(name)) {
    plan.programs.assign(copies, {generator::workload(name)});
    plan.output = folder / "recording";
    plan.address_lists = true;
    truth = generator::generate(plan);
    for (const auto& thread : truth.threads)
      add(split(read_file(plan.output / generator::address_list_name(thread.tid))));
    command =
        fmt::format("{} export {} --symfs {} --to bolt --summary {}", program,
                    word(plan.output / "perf.data"), word(plan.output / "symfs"), word(folder / "summary"));
  }

  void add(const std::vector<std::string>& addresses) {
    std::uint64_t first = 0;
    std::uint64_t last = 0;
    for (const std::string& line : addresses) {
      if (line.starts_with('#')) continue;
      const std::uint64_t address = hex(line);
      ++executions[address];
      const bool is_taken = last != 0 && listing.is_taken(last, address);
      const bool leaves = last != 0 && (listing.names[last] == "syscall" || listing.names[last] == "svc");
      if (is_taken) ++edges[{last, address}];
      if (is_taken || leaves) ++ranges[{first, last}];
      if (is_taken || leaves || last == 0) first = address;
      last = address;
    }
    ++ranges[{first, last}];
  }

  std::uint64_t decoded() const {
    return nlohmann::json::parse(read_file(folder / "summary"))["instructions"];
  }

  ScratchFolder folder;
  Listing listing;
  generator::Truth truth;
  std::string command;
  std::map<std::uint64_t, std::uint64_t> executions;
  Table ranges;
  Table edges;
};

const generator::Plan many_sync_points{
    .pt = {.psb_period = 64}, .etm = {.sync_period = 64}, .chunk_size = 1024};

TEST_CASE("ranges and edges are exact, and sync points, chunks and -j do not cut them") {
  for (const char* name : {"demo", "demo-arm64"}) {
    const Demo demo(name, many_sync_points);
    const std::string text = shell_output(demo.command + " -j1");
    const Exported exported(text);
    CHECK(exported.ranges == demo.ranges);
    CHECK(exported.edges == demo.edges);
    CHECK(sum(demo.listing.executions(exported.ranges)) == demo.decoded());
    CHECK(shell_output(demo.command + " -j3") == text);
    CHECK(shell_output(demo.command + " --engine reference") == text);
  }
}

TEST_CASE("interrupts and switches between threads cut ranges, and cost no instruction and no edge") {
  for (const char* name : {"demo", "demo-arm64"}) {
    const Demo demo(name, {.interrupt_period = 200, .cpus = 2, .switch_period = 700}, 3);
    const Exported exported(shell_output(demo.command));
    CHECK(demo.listing.executions(exported.ranges) == demo.executions);
    CHECK(sum(demo.executions) == demo.decoded());
    CHECK(exported.edges == demo.edges);
    CHECK(sum(exported.ranges) > sum(demo.ranges) + 20);
  }
}

TEST_CASE("nothing is joined across a gap") {
  for (const char* name : {"demo", "demo-arm64"}) {
    generator::Plan plan = many_sync_points;
    plan.overflow_period = 2000;
    plan.aux_loss_period = 5000;
    const Demo lossy(name, plan);
    const Demo whole(name, {});
    REQUIRE(lossy.truth.threads[0].losses.size() > 3);
    const Exported exported(shell_output(lossy.command));
    const auto executions = lossy.listing.executions(exported.ranges);
    CHECK(sum(executions) == lossy.decoded());
    CHECK(sum(executions) < sum(whole.executions));
    const auto is_within = [](const auto& part, const auto& all) {
      return std::ranges::all_of(
          part, [&](const auto& one) { return all.contains(one.first) && one.second <= all.at(one.first); });
    };
    CHECK(is_within(executions, whole.executions));
    CHECK(is_within(exported.edges, whole.edges));
  }
}

std::set<std::string> files_in(const fs::path& folder) {
  std::set<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder)) names.insert(entry.path().filename());
  return names;
}

TEST_CASE("processes with different layouts add up") {
  const BuiltProgram traced("clang-19 -O2 -pie");
  const std::string binary = traced.binary;
  const fs::path both = traced.folder / "both";
  generator::generate({.programs = {{binary}, {binary}}, .output = both, .cpus = 2, .switch_period = 5000});
  const std::string arguments =
      fmt::format(" {} --symfs {} ", word(both / "perf.data"), word(both / "symfs"));
  REQUIRE(shell_output(program + "decode -q --within rare --fields ip" + arguments + "| sort -u | wc -l") ==
          "2\n");

  Table twice = Exported(shell_output(program + "export --to bolt" + traced.recording)).edges;
  REQUIRE(sum(twice) > 2000);
  for (auto& [edge, count] : twice) count *= 2;
  CHECK(Exported(shell_output(program + "export --to bolt" + arguments)).edges == twice);
}

TEST_CASE("a library that is mapped twice adds up") {
  const ScratchFolder folder;
  const std::string library = folder / "libtwice.so";
  shell_output(fmt::format("clang-19 -O2 -nostdlib -shared -fPIC {} -o {}",
                           word(folder.write("twice.c", "int next(int x) { return x + 1; }\n")),
                           word(library)));
  const BuiltProgram traced(fmt::format("clang-19 -D_GNU_SOURCE {}", word("-DLIBRARY=\"" + library + '"')),
                            {}, R"(
#include <dlfcn.h>
int main(void) {
  int (*one)(int) = dlsym(dlopen(LIBRARY, RTLD_NOW), "next");
  int (*two)(int) = dlsym(dlmopen(LM_ID_NEWLM, LIBRARY, RTLD_NOW), "next");
  return one == two || one(two(two(0))) != 3;
}
)");
  REQUIRE(traced.truth.threads[0].exit_status == 0);
  const Exported exported(shell_output(program + "export --to bolt --binary libtwice.so" + traced.recording));
  CHECK(exported.ranges.size() == 1);
  CHECK(sum(exported.ranges) == 3);
}

TEST_CASE("no command or source path leads into a pack, which is unpacked only for the while") {
  const BuiltProgram traced("clang-19 -O2 -g");
  const std::string pack = word(traced.folder / "pack");
  shell_output(program + "pack" + traced.recording + "-o " + pack);
  const auto from_pack = [&](std::string_view format) {
    return run(
        fmt::format("export {} --to {} --binary program -o {}", pack, format, word(traced.folder / "out")));
  };
  const Finished exported = from_pack("bolt");
  CHECK(contains(exported.err, "was read from an archive"));
  CHECK(next_commands(exported).at(0).starts_with(fmt::format("perf2bolt {} ", Recorded::image)));
  CHECK(from_pack("lcov").status == 0);
  CHECK(contains(read_file(traced.folder / "out"), fmt::format("SF:{}\n", traced.source_file)));
}

/// A program and two libraries that share their file name.
struct Namesakes {
  std::string library(const std::string& name) const {
    const auto source =
        folder.write(name + "/code.c", fmt::format("int {}(int x) {{ return x - 1; }}\n", name));
    shell_output(
        fmt::format("clang-19 -g -shared -fPIC {} -o {}", word(source), word(folder / name / "libsame.so")));
    return folder / name / "libsame.so";
  }

  ScratchFolder folder;
  std::string one = library("one");
  std::string two = library("two");
  BuiltProgram traced{fmt::format("clang-19 -g {} {}", word(one), word(two)),
                      {},
                      "int one(int), two(int);\nint main(void) { return one(two(two(3))); }\n"};
};

TEST_CASE("binaries are chosen by name, or all written to a folder") {
  const Namesakes namesakes;
  const BuiltProgram& traced = namesakes.traced;

  const Finished all = traced.export_to("llvm-profgen", "new/all/");
  const fs::path folder = traced.folder / "new/all";
  CHECK(all.status == 0);
  CHECK(files_in(folder) == std::set<std::string>{"ld-linux-x86-64.so.2.profgen", "libc.so.6.profgen",
                                                  "libsame.so-2.profgen", "libsame.so.profgen",
                                                  "program.profgen"});
  CHECK(next_commands(all).size() == 5);
  for (const std::string& command : next_commands(all)) {
    if (contains(command, "libsame")) shell_output(with_llvm + command + " --format=text");
  }
  CHECK(split(split(read_file(folder / "libsame.so.profgen.prof")).at(0), ':').at(0) == "one");
  CHECK(split(split(read_file(folder / "libsame.so-2.profgen.prof")).at(0), ':').at(2) == "2");

  CHECK(traced.export_to("llvm-profgen", "two", "--binary " + word(namesakes.two)).status == 0);
  CHECK(read_file(traced.folder / "two") == read_file(folder / "libsame.so-2.profgen"));
  CHECK(traced.export_to("llvm-profgen", "main").status == 0);
  CHECK(read_file(traced.folder / "main") == read_file(folder / "program.profgen"));

  // A folder that exists needs no slash.
  CHECK(traced.export_to("lcov", "new", "--binary program").status == 0);
  CHECK(files_in(traced.folder / "new") == std::set<std::string>{"all", "program.info"});

  const Finished ambiguous = traced.export_to("bolt", "none", "--binary libsame.so");
  CHECK(ambiguous.status == 1);
  CHECK((contains(ambiguous.err, namesakes.one) && contains(ambiguous.err, namesakes.two)));
  const Finished wrong = traced.export_to("bolt", "none/", "--binary other");
  CHECK(wrong.status == 1);
  CHECK((contains(wrong.err, "no binary called other ran") && contains(wrong.err, Recorded::image)));
  CHECK_FALSE(fs::exists(traced.folder / "none"));

  fs::create_directories(traced.folder / "blocked/program.preagg");
  const Finished blocked = traced.export_to("bolt", "blocked", "--binary program");
  CHECK(blocked.status == 1);
  CHECK(contains(blocked.err, "program.preagg: cannot write"));
  CHECK(next_commands(blocked).empty());

  fs::remove(traced.folder / ("recording/symfs" + namesakes.two));
  fs::remove(namesakes.two);
  CHECK(contains(traced.export_to("bolt", "none", "--binary " + word(namesakes.two)).err,
                 "its file is missing"));
}

TEST_CASE("an export by binary that would be empty says why and makes no file") {
  const ScratchFolder folder;
  const auto alone = folder.write("alone/perf.data", read_file(testdata("pt-demo/perf.data")));
  for (const char* format : {"llvm-profgen", "bolt", "autofdo", "lcov"}) {
    const auto check = [&](const std::string& arguments, std::string_view reason) {
      const Finished refused =
          run(fmt::format("export --to {} -o {} {}", format, word(folder / "out"), arguments));
      INFO(refused.err);
      CHECK(refused.status == 1);
      CHECK(contains(refused.err, reason));
      CHECK_FALSE(fs::exists(folder / "out"));
    };
    check(recording("pt-demo") + "--tid 1", "the selection leaves nothing");
    check(recording("pt-demo") + "--within absent", "nothing ran within absent");
    check(word(alone), "the code that ran is missing");
  }
}

TEST_CASE("a recording with only samples has no ranges" * doctest::skip(no_outside_recordings())) {
  const Finished refused =
      run("export --to bolt " + word(outside_recording("perf-container/quipper.singleprocess-3.4.data")));
  CHECK(refused.status == 1);
  CHECK(contains(refused.err, "has samples but no trace"));
}

}  // namespace
}  // namespace tracedec::test
