// Finding debug information, and going on without it.

#include <algorithm>
#include <random>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "generator/generate.h"
#include "subject.h"
#include "support/shell.h"

namespace tracedec::test {
namespace {

struct Sample {
  void build(const std::string& compiler) {
    write_sample(folder);
    run_in(folder, "mkdir -p bin debug; " + compiler + " -O2 -fuse-ld=lld one.cpp two.cpp -o bin/sample");
    addresses = instruction_addresses(file);
    expected = judged_chains(Judge::llvm, file, addresses);
  }

  void check_found(const SearchPaths& paths = {}) const {
    Subject subject(file, paths);
    check_chains(subject, addresses, expected, 50);
  }

  std::string only_warning(const SearchPaths& paths = {}) const {
    Subject subject(file, paths);
    for (const std::uint64_t address : addresses) subject.locate(address);
    REQUIRE(subject.program().warnings().size() == 1);
    return subject.program().warnings().front();
  }

  ScratchFolder folder;
  std::string file = folder / "bin/sample";
  SearchPaths debug_dir{.debug_dirs = {folder / "debug"}};
  Addresses addresses;
  std::vector<std::string> expected;
};

constexpr const char* split_off =
    "cd bin; objcopy --only-keep-debug sample s.debug; strip sample; objcopy --add-gnu-debuglink=s.debug "
    "sample";

TEST_CASE_FIXTURE(Sample, "a debug file is found by its link and by build id") {
  build("clang++-19 -g -Wl,--build-id=0xabcdef01");
  run_in(folder, split_off);
  check_found();
  run_in(folder, "mkdir bin/.debug; mv bin/s.debug bin/.debug; mkfifo bin/s.debug");
  check_found();
  run_in(folder, "mv bin/.debug/s.debug debug");
  check_found(debug_dir);
  run_in(folder,
         "mkdir -p root/usr/lib/debug/.build-id/ab; mv debug/s.debug "
         "root/usr/lib/debug/.build-id/ab/cdef01.debug");
  check_found({.symfs = folder / "root"});

  run_in(folder, "cp " + word(generator::workload("demo")) + " debug/s.debug");
  CHECK(contains(only_warning(debug_dir), "from another build (" + (folder / "debug/s.debug").string()));
}

TEST_CASE_FIXTURE(Sample, "without a build id, the link's checksum must fit") {
  build("clang++-19 -g -Wl,--build-id=none");
  run_in(folder, split_off);
  check_found();
  run_in(folder, "echo >>bin/s.debug");
  CHECK(contains(only_warning(), "from another build"));
}

TEST_CASE_FIXTURE(Sample, "split units are found where they were moved to, and only when they ran") {
  build("clang++-19 -g -gsplit-dwarf");
  const ListedSymbols symbols(file);
  run_in(
      folder,
      "llvm-dwp-19 -e bin/sample -o package; mv bin/*.dwo debug; mkfifo bin/sample-one.dwo bin/sample.dwp");
  check_found(debug_dir);
  CHECK(contains(only_warning(), "sample-one.dwo, and 1 more"));

  run_in(
      folder,
      "mkdir -p root/$PWD/bin; cp debug/*.dwo root/$PWD/bin; cp debug/sample-one.dwo debug/sample-two.dwo");
  check_found({.symfs = folder / "root"});
  Subject subject(file, debug_dir);
  CHECK(subject.locate(symbols["main"]).line == 15);
  CHECK(subject.program().warnings().empty());
  CHECK(subject.function(symbols["_Z3twoi"]).name == "two(int)");
  CHECK(subject.locate(symbols["_Z3twoi"]).line == 7);
  CHECK(contains(only_warning(debug_dir), "sample-two.dwo"));

  run_in(folder, "rm debug/*; mv package debug/sample.dwp");
  check_found(debug_dir);
}

TEST_CASE_FIXTURE(Sample, "a broken line table is not noticed before its unit runs") {
  build("clang++-19 -g");
  const ListedSymbols symbols(file);
  // Cuts the section after the first unit's table.
  run_in(folder,
         "objcopy --dump-section .debug_line=lines bin/sample; truncate -s $(($(od -An -tu4 -N4 lines) + 4)) "
         "lines; "
         "objcopy --update-section .debug_line=lines bin/sample");
  Subject subject(file);
  CHECK(subject.locate(symbols["main"]).line == 15);
  CHECK(subject.function(symbols["_Z3twoi"]).name == "two(int)");
  CHECK(subject.program().warnings().empty());
  CHECK(subject.locate(symbols["_Z3twoi"]).line == 0);
  CHECK(only_warning().starts_with(file + ": broken debug information"));
}

TEST_CASE("MiniDebugInfo gives the names that eu-addr2line gives") {
  const ScratchFolder folder;
  const std::string whole = generator::workload("formulas");
  run_in(folder, fmt::format("objcopy --only-keep-debug {0} mini; strip -g mini; xz mini; strip {0} -o bare; "
                             "objcopy --add-section .gnu_debugdata=mini.xz bare",
                             word(whole)));
  const auto lines =
      split(run_in(folder, "nm -S " + word(whole) + R"( | awk 'NF == 4 && $3 ~ /[TtWw]/ { print "0x" $1 }' |
      DEBUGINFOD_URLS= eu-addr2line -af -e bare | llvm-cxxfilt-19)"));
  REQUIRE(lines.size() > 3 * 30);
  Subject subject(folder / "bare");
  for (std::size_t i = 0; i < lines.size(); i += 3) {
    const std::string name =
        lines[i + 1].substr(0, std::min(lines[i + 1].find(" (."), lines[i + 1].find(".cold")));
    const Function& function = subject.function(hex(lines[i]));
    CHECK_MESSAGE((function.name == name || std::ranges::binary_search(function.aliases, name)), name);
  }
}

/// Overwrites a few bytes of one section of a file, again and again, and asks about every address each time.
void check_damage(const Sample& sample, const std::string& victim, int rounds) {
  const std::string intact = read_file(sample.folder / victim);
  const auto sections = split(run_in(
      sample.folder,
      "readelf -SW " + victim +
          R"( | sed 's/^.*\] //' | awk '$1 ~ /debug|eh_frame|except|plt/ && $5 !~ /^0+$/ { print $4, $5 }')"));
  std::mt19937_64 random(1);
  int warned = 0;
  for (int round = 0; round < rounds; ++round) {
    const std::vector<std::string> section = split(sections[round % sections.size()], ' ');
    std::string damaged = intact;
    for (std::uint64_t count = 1 + random() % 6; count > 0; --count) {
      // Headers are small, and much depends on them.
      const std::uint64_t size = std::min<std::uint64_t>(hex(section[1]), random() % 3 == 0 ? 64 : ~0ULL);
      damaged[hex(section[0]) + random() % size] =
          static_cast<char>(random() % 3 == 0 ? random() % 48 : random());
    }
    sample.folder.write(victim, damaged);
    Subject subject(sample.file);
    for (std::size_t i = round % 4; i < sample.addresses.size(); i += 4) {
      const std::uint64_t address = sample.addresses[i];
      REQUIRE(subject.locate(address).scope->function == &subject.function(address));
      subject.program().landing_pad(0, subject.offset_of(address));
    }
    if (!subject.program().warnings().empty()) ++warned;
  }
  CHECK(warned > rounds / 20);
  CHECK(warned < rounds);
}

TEST_CASE_FIXTURE(Sample, "damaged debug information costs a warning, and nothing more") {
  const char* asked = std::getenv("TRACEDEC_DAMAGE_ROUNDS");
  const int rounds = asked != nullptr ? std::stoi(asked) : 300;
  for (const std::string compiler : {"g++ -g", "g++ -gdwarf-4", "clang++-19 -g", "clang++-19 -g -gz"}) {
    CAPTURE(compiler);
    build(compiler);
    check_damage(*this, "bin/sample", rounds);
  }
  build("clang++-19 -g -gsplit-dwarf");
  run_in(folder, "llvm-dwp-19 -e bin/sample -o bin/sample.dwp; rm bin/*.dwo");
  check_damage(*this, "bin/sample.dwp", rounds);
}

}  // namespace
}  // namespace tracedec::test
