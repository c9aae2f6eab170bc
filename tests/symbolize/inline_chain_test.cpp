// Inline chains against llvm-symbolizer and eu-addr2line.

#include <algorithm>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "generator/generate.h"
#include "subject.h"
#include "support/shell.h"

namespace tracedec::test {
namespace {

void check_file(const std::string& file, int inlined, Judge judge = Judge::llvm) {
  CAPTURE(file);
  const Addresses addresses = instruction_addresses(file);
  Subject subject(file);
  check_chains(subject, addresses, judged_chains(judge, file, addresses), inlined);
}

TEST_CASE("every instruction of the workloads has llvm-symbolizer's chain") {
  check_file(generator::workload("formulas"), 1000);
  check_file(generator::workload("packer"), 300);
  check_file(generator::workload("demo32"), 30);
  check_file(generator::workload("demo-arm64"), 30);
}

TEST_CASE("so has every instruction of the mixed programs" * doctest::skip(no_outside_recordings())) {
  check_file(outside_recording("simulated/symfs/opt/demo/mixed-x86"), 10'000);
  check_file(outside_recording("simulated/symfs/opt/demo/mixed-arm64"), 10'000);
}

TEST_CASE("so has code from either compiler, in each form of DWARF") {
  const std::string package = "; llvm-dwp-19 -e sample -o sample.dwp; rm *.dwo";
  const std::vector<std::pair<std::string, std::string>> builds{
      {"g++ -gdwarf-4", ""},
      {"g++ -gdwarf-5 -gdwarf64 -fdebug-types-section", ""},
      {"g++ -g1", ""},
      {"g++ -g -flto", ""},
      {"g++ -g -gz=zlib", ""},
      {"g++ -g", "; objcopy --compress-debug-sections=zstd sample"},
      {"g++ -gdwarf-4 -gsplit-dwarf", ""},
      {"g++ -gdwarf-4 -gsplit-dwarf", "; dwp -e sample; rm *.dwo"},
      {"g++ -gdwarf-5 -gsplit-dwarf", ""},
      {"clang++-19 -gdwarf-4", ""},
      {"clang++-19 -gdwarf-5 -ffunction-sections -Wl,--gc-sections -fuse-ld=lld", ""},
      {"clang++-19 -gline-tables-only", ""},
      {"clang++-19 -g -flto -fuse-ld=lld", ""},
      {"clang++-19 -g -flto=thin -fuse-ld=lld", ""},
      {"clang++-19 -gdwarf-5 -gsplit-dwarf", ""},
      {"clang++-19 -gdwarf-4 -gsplit-dwarf", package},
      {"clang++-19 -gdwarf-5 -gsplit-dwarf -ffunction-sections", package}};
  for (const auto& build : builds) {
    const std::string command = build.first + " -O2 one.cpp two.cpp -o sample" + build.second;
    CAPTURE(command);
    const ScratchFolder folder;
    write_sample(folder);
    run_in(folder, command);
    check_file(folder / "sample", 50);
  }
}

TEST_CASE("sections compressed in the old GNU way read like plain ones") {
  const ScratchFolder folder;
  const std::string plain = generator::workload("demo32");
  run_in(folder,
         "objcopy --compress-debug-sections=zlib-gnu " + word(plain) + " packed; grep -q zdebug_info packed");
  const Addresses addresses = instruction_addresses(plain);
  Subject subject(folder / "packed");
  check_chains(subject, addresses, judged_chains(Judge::llvm, plain, addresses), 30);
}

/// elfutils leaves a frame out now and then, dwz or not. It judges where it had agreed with LLVM before.
void check_with_elfutils(const std::string& before, const std::string& after, Addresses addresses) {
  const std::vector<std::string> by_llvm = judged_chains(Judge::llvm, before, addresses);
  const std::vector<std::string> by_elfutils = judged_chains(Judge::elfutils, before, addresses);
  for (std::size_t i = 0; i < by_llvm.size(); ++i) {
    if (by_llvm[i] != by_elfutils.at(i)) addresses[i] = 0;
  }
  const std::size_t disputed = std::erase(addresses, 0);
  CHECK(disputed < addresses.size() / 10);
  Subject subject(after);
  check_chains(subject, addresses, judged_chains(Judge::elfutils, after, addresses), 300);
}

TEST_CASE("what dwz moved to a shared file is found, as by eu-addr2line") {
  const std::string before = generator::workload("packer");
  const Addresses addresses = instruction_addresses(before);
  const std::vector<std::string> expected = judged_chains(Judge::llvm, before, addresses);
  for (const std::string options : {"-M \"$PWD/shared.debug\"", "-r --dwarf-5"}) {
    CAPTURE(options);
    const ScratchFolder folder;
    run_in(folder, fmt::format("cp {0} a; cp {0} b; dwz -m shared.debug {1} a b", word(before), options));
    Subject subject(folder / "a");
    check_chains(subject, addresses, expected, 300);
    // elfutils 0.188 does not know DWARF 5's form of the link.
    if (!contains(options, "dwarf-5")) check_with_elfutils(before, folder / "a", addresses);

    run_in(folder, "mkdir moved; mv shared.debug moved");
    Subject helped(folder / "a", {.debug_dirs = {folder / "moved"}});
    Subject alone(folder / "a");
    for (const std::uint64_t address : addresses) {
      REQUIRE(helped.chain(address) == subject.chain(address));
      REQUIRE(alone.function(address).name == subject.function(address).name);
    }
    REQUIRE(alone.program().warnings().size() == 1);
    CHECK(contains(alone.program().warnings()[0], "shared.debug"));
  }
}

TEST_CASE("the DWARF of discarded code is ignored") {
  for (const std::string linker : {"bfd", "gold", "lld", "mold"}) {
    CAPTURE(linker);
    const ScratchFolder folder;
    write_sample(folder);
    run_in(folder,
           "g++ -O2 -g -DDEAD_CODE -B$(llvm-config-19 --bindir) -ffunction-sections -Wl,--gc-sections "
           "one.cpp two.cpp -o sample -fuse-ld=" +
               linker);
    const ListedSymbols symbols(folder / "sample");
    REQUIRE(!symbols.addresses.contains("_Z12never_calledi"));
    Subject subject(folder / "sample");
    // It is longer than the distance from 0 to this code, which has no DWARF of its own.
    CHECK(subject.chain(symbols["_start"]) == "?");
    CHECK(subject.function(symbols["_start"]).name == "_start");
    CHECK(subject.function(symbols["_start"]).starts_process);
    CHECK(subject.locate(symbols["_Z8complaini"]).line == 3);
    CHECK(subject.program().warnings().empty());
  }
}

TEST_CASE("an inlined copy is entered where llvm-dwarfdump says, or at its lowest address") {
  for (const std::string name : {"packer", "demo-arm64"}) {
    const std::string file = generator::workload(name);
    // Each copy's call line and entry. Addresses are padded, so they compare as text. Empty ranges are
    // skipped.
    const std::string listed = shell_output("llvm-dwarfdump-19 --debug-info " + word(file) + R"( | awk '
        /DW_TAG_/ { copy = /inlined_subroutine/; entry = low = "" }
        !copy || ($1 ~ /^\[/ && substr($1, 2, 18) == substr($2, 1, 18)) { next }
        match($0, /[[(]0x[0-9a-f]+/) { value = "x" substr($0, RSTART + 3, RLENGTH - 3) }
        /DW_AT_entry_pc/ { entry = value }
        (/DW_AT_low_pc/ || /^ +\[0x/) && (low == "" || value < low) { low = value }
        /DW_AT_call_line/ { line = $2 }
        /^$/ { entry = entry != "" ? entry : low; sub(/^x0*/, "", entry); print line, entry }')");
    Subject subject(file);
    int copies = 0;
    for (const std::uint64_t address : instruction_addresses(file)) {
      const Scope& scope = *subject.locate(address).scope;
      INFO(fmt::format("{} at {:x}", name, address));
      if (!scope.is_inlined()) {
        REQUIRE(scope.entry == scope.function->entry);
        continue;
      }
      REQUIRE(contains(listed,
                       fmt::format("({}) {:x}\n", scope.call_line, scope.entry + scope.function->link_bias)));
      REQUIRE(scope.depth == scope.parent->depth + 1);
      ++copies;
    }
    CHECK(copies > 30);
  }
}

TEST_CASE("answers do not depend on the order of the questions") {
  const std::string file = generator::workload("formulas");
  const auto describe = [](Subject& subject, std::uint64_t address) {
    const Function& function = subject.function(address);
    return fmt::format("{} {} {} {}", function.name, function.entry, function.neighbour.name,
                       subject.chain(address));
  };
  Addresses addresses = instruction_addresses(file);
  Subject forwards(file);
  Subject backwards(file);
  for (const std::uint64_t address : addresses) forwards.locate(address);
  std::ranges::reverse(addresses);
  std::map<const Origin*, const Origin*> pairs;
  for (const std::uint64_t address : addresses) {
    REQUIRE(describe(backwards, address) == describe(forwards, address));
    const Origin* origin = backwards.locate(address).scope->origin;
    REQUIRE(pairs.try_emplace(forwards.locate(address).scope->origin, origin).first->second == origin);
  }
}

}  // namespace
}  // namespace tracedec::test
