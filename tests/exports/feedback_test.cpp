// The exports for compilers, as their consumers read them. The counts to expect follow from the source.

#include <algorithm>
#include <filesystem>
#include <map>
#include <regex>
#include <set>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "exports/built_program.h"

namespace tracedec::test {
namespace {

namespace fs = std::filesystem;

const std::string clang = "clang-19 -O2 -gdwarf-4 -Wl,--emit-relocs ";

/// The first group of the first match, as a number; -1 if there is none.
long number_in(const std::string& text, const std::string& pattern) {
  std::smatch match;
  return std::regex_search(text, match, std::regex(pattern)) ? std::stol(match[1]) : -1;
}

/// A function's part of a profile in LLVM's or autofdo's text form.
std::string part_of(const std::string& profile, const std::string& function) {
  std::string part;
  bool is_inside = false;
  for (const std::string& line : split(profile)) {
    if (!line.starts_with(' '))
      is_inside = line.starts_with(function + ':') || line.starts_with(function + ' ');
    if (is_inside) part += line + '\n';
  }
  return part;
}

std::string llvm_profile(const BuiltProgram& traced, std::string_view options = {}) {
  run_next(traced.export_to("llvm-profgen", "ranges", options));
  return shell_output("llvm-profdata-19 merge --sample --text -o - " + word(traced.folder / "ranges.prof"));
}

void check_llvm_profgen(const BuiltProgram& traced, std::string_view options = {}) {
  const std::string profile = llvm_profile(traced, options);
  INFO(profile);
  // Heads are NAME:TOTAL:ENTRIES, and lines count from the function's first.
  CHECK(number_in(profile, R"((?:^|\n)main:\d+:(\d+))") == 1);
  CHECK(number_in(profile, R"((?:^|\n)work:\d+:(\d+))") == 1000);
  CHECK(number_in(profile, R"((?:^|\n)rare:\d+:(\d+))") == 100);
  const std::string work = part_of(profile, "work");
  CHECK(contains(work, "\n 1: 1000\n"));
  CHECK(contains(work, "\n 2: 100 rare:100\n"));
  CHECK(contains(work, "\n 4: 0\n"));
  CHECK(number_in(work, R"(5: square:\d+\n  1: (\d+))") == 1000);
  CHECK(part_of(profile, "never").empty());
}

void check_bolt(const BuiltProgram& traced, std::string_view options = {}) {
  const std::string said = run_next(traced.export_to("bolt", "edges", options));
  const std::string profile = read_file(traced.folder / "edges.fdata");
  INFO(said, profile);
  CHECK(number_in(profile, R"(0 \[unknown\] 0 1 main 0 0 (\d+))") == 1);
  CHECK(number_in(profile, R"(1 work \w+ 1 rare 0 0 (\d+))") == 100);
  CHECK_FALSE(contains(profile, "never"));
  // One of the ways on from the first condition falls through, so it is known from the ranges alone.
  std::map<std::string, std::multiset<long>> ways_by_branch;
  for (const std::string& line : split(profile)) {
    const auto words = split(line, ' ');
    if (words.at(1) == "work" && words.at(4) == "work")
      ways_by_branch[words[2]].insert(std::stol(words.at(7)));
  }
  CHECK(std::ranges::any_of(
      ways_by_branch, [](const auto& branch) { return branch.second == std::multiset<long>{100, 900}; }));
}

void check_autofdo(const BuiltProgram& traced, std::string_view options = {}) {
  run_next(traced.export_to("autofdo", "text", options));
  const std::string profile = shell_output("dump_gcov -gcov_version=2 " + word(traced.folder / "text.gcov"));
  INFO(profile);
  CHECK(number_in(profile, R"(work total:\d+ head:(\d+))") == 1000);
  CHECK(number_in(profile, R"(rare total:\d+ head:(\d+))") == 100);
  CHECK(contains(part_of(profile, "work"), "\n  1: 1000\n"));
  CHECK(contains(part_of(profile, "work"), "\n  2: 100  rare:100\n"));
}

TEST_CASE("each consumer finds the right counts, however the program was linked") {
  for (const char* flags :
       {"-fuse-ld=lld -pie", "-fuse-ld=bfd -pie", "-fuse-ld=lld -no-pie", "-fuse-ld=bfd -no-pie"}) {
    INFO(std::string(flags));
    const BuiltProgram traced(clang + flags, {.pt = {.psb_period = 64}});
    check_llvm_profgen(traced);
    check_bolt(traced);
    check_autofdo(traced);
  }
}

TEST_CASE("each consumer finds the right counts in a library") {
  const ScratchFolder folder;
  const std::string library = folder / "libcounting.so";
  shell_output(fmt::format("{} -fuse-ld=lld -shared -fPIC -Wl,-Bsymbolic {} -o {}", clang,
                           word(folder.write("counting.c", counting_program)), word(library)));
  const BuiltProgram traced(clang + word(library), {}, "int unused;\n");
  check_llvm_profgen(traced, "--binary libcounting.so");
  check_bolt(traced, "--binary " + word(library));
  check_autofdo(traced, "--binary libcounting.so");
  // The library runs most, but is not the program.
  CHECK(contains(traced.export_to("bolt", "default").err, fmt::format("exporting {},", Recorded::image)));
}

TEST_CASE("each consumer finds the right counts in an AArch64 program") {
  const std::string start = R"(
void _start(void) {
  int (*volatile entry)(int, char**) = main;
  entry(1, 0);
  __asm__ volatile("mov x0, 0; mov x8, 93; svc 0");
}
)";
  const BuiltProgram traced(clang + "--target=aarch64-linux-gnu -nostdlib -static-pie -fuse-ld=lld",
                            {.etm = {.sync_period = 64}}, std::string(counting_program) + start);
  check_llvm_profgen(traced);
  check_autofdo(traced);
  run_next(traced.export_to("bolt", "edges"));
  CHECK(number_in(read_file(traced.folder / "edges.fdata"), R"(1 work \w+ 1 rare 0 0 (\d+))") == 100);
}

TEST_CASE("a trace of an lld-linked PIE leads to working programs, rebuilt by clang and by BOLT") {
  const std::string compile = clang + "-fuse-ld=lld -pie -fdebug-info-for-profiling";
  const BuiltProgram traced(compile);
  const auto status_of = [](const std::string& binary) { return shell(word(binary) + " two three").status; };
  const int status = status_of(traced.binary);
  REQUIRE(status > 0);
  REQUIRE(status < 200);

  run_next(traced.export_to("llvm-profgen", "ranges"));
  const std::string rebuild = fmt::format("{} -fprofile-sample-use={} {}", compile,
                                          word(traced.folder / "ranges.prof"), word(traced.source_file));
  const std::string remarks = shell_output(
      fmt::format("{} -Rpass-analysis=sample-profile -o {} 2>&1", rebuild, word(traced.folder / "rebuilt")));
  CHECK(contains(remarks, "Applied 1000 samples from profile (offset: 1"));
  CHECK(contains(remarks, "Applied 100 samples from profile (offset: 2"));
  CHECK(contains(shell_output(rebuild + " -S -emit-llvm -o -"), R"(!"function_entry_count", i64 1001})"));
  CHECK(status_of(traced.folder / "rebuilt") == status);

  run_next(traced.export_to("bolt", "edges"));
  const std::string said = shell_output(fmt::format(
      "{}llvm-bolt {} -data={} -o {} -reorder-blocks=ext-tsp -reorder-functions=cdsort "
      "-split-functions -split-all-cold -print-cfg -print-only=work 2>&1",
      with_llvm, word(traced.binary), word(traced.folder / "edges.fdata"), word(traced.folder / "bolted")));
  INFO(said);
  CHECK(number_in(said, R"(Exec Count +: (\d+))") == 1000);
  CHECK_FALSE(contains(said, "invalid (possibly stale) profile"));
  CHECK(contains(shell_output("nm " + word(traced.folder / "bolted")), "work.cold"));
  CHECK(status_of(traced.folder / "bolted") == status);
}

TEST_CASE("--within keeps what ran in a function, and its entries") {
  const BuiltProgram traced(clang + "-fuse-ld=lld");
  const std::string profile = llvm_profile(traced, "--within work");
  INFO(profile);
  CHECK(number_in(profile, R"((?:^|\n)work:\d+:(\d+))") == 1000);
  CHECK(number_in(profile, R"((?:^|\n)rare:\d+:(\d+))") == 100);
  CHECK(part_of(profile, "main").empty());
}

TEST_CASE("a range that falls into the next function is cut there") {
  const BuiltProgram traced(clang + "-no-pie", {}, R"(
__asm__(".globl upper, lower; .type upper, @function; .type lower, @function;"
        "upper: nop; nop; .size upper, 2; lower: nop; ret; .size lower, 2");
void upper(void);
int main(void) { upper(); upper(); return 0; }
)");
  REQUIRE(traced.export_to("bolt", "edges").status == 0);
  const auto upper = std::stoul(shell_output("nm " + word(traced.binary) + " | grep upper"), nullptr, 16);
  const std::string edges = read_file(traced.folder / "edges");
  CHECK(
      contains(edges, fmt::format("F {:x} {:x} 2\nF {:x} {:x} 2\n", upper, upper + 1, upper + 2, upper + 3)));
}

TEST_CASE("the commands hold for awkward names, and for debug information in another file") {
  const BuiltProgram traced(clang + "-fuse-ld=lld -Wl,--build-id");
  for (const std::string name : {"it's a $name", "two\nlines\\'"}) {
    run_next(traced.export_to("llvm-profgen", name));
    CHECK(fs::file_size(traced.folder / (name + ".prof")) > 0);
  }
  const Finished dashed = shell(fmt::format("cd {} && {} export {} --to bolt --output=-x",
                                            word(traced.folder.path()), program, traced.recording));
  CHECK(contains(dashed.err, " -p ./-x "));

  const std::string copy = traced.folder / (std::string("recording/symfs") + Recorded::image);
  shell_output(
      fmt::format("llvm-objcopy-19 --only-keep-debug {0} {1} && "
                  "llvm-objcopy-19 --strip-debug --add-gnu-debuglink={1} {0}",
                  word(copy), word(copy + ".debug")));
  check_llvm_profgen(traced);
  CHECK(contains(traced.export_to("autofdo", "text").err, "holds no debug information"));
}

TEST_CASE("a warning tells where a consumer would give nothing") {
  const BuiltProgram fit(clang + "-fuse-ld=lld -Wl,-z,separate-code");
  const BuiltProgram plain("clang-19 -O2 -gdwarf-5 -fuse-ld=lld");
  const BuiltProgram stripped("clang-19 -O2 -s");
  for (const char* format : {"llvm-profgen", "bolt", "autofdo"})
    CHECK_FALSE(contains(fit.export_to(format, "out").err, fmt::format("tracedec: {} ", Recorded::image)));
  CHECK(contains(plain.export_to("autofdo", "out").err, "has DWARF 5"));
  CHECK(contains(plain.export_to("autofdo", "out").err, "suits autofdo 0.19 only"));
  CHECK(contains(plain.export_to("bolt", "out").err, "--emit-relocs"));
  CHECK(contains(stripped.export_to("bolt", "out").err, "is stripped"));
  CHECK(contains(stripped.export_to("llvm-profgen", "out").err, "has no debug information"));
}

}  // namespace
}  // namespace tracedec::test
