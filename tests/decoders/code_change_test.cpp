#include <doctest/doctest.h>

#include "generator/clock.h"
#include "generator/pt_perf_file.h"
#include "scenario.h"
#include "support/files.h"

namespace tracedec::test {
namespace {

std::string write_code(const ScratchFolder& folder, std::string_view name, const Scenario& scenario) {
  return folder.write(name, std::string(scenario.code().begin(), scenario.code().end()));
}

}  // namespace

TEST_CASE("code that is replaced in mid-segment takes effect at its time") {
  Scenario before("a: jmp*; b: nop; c: nop; d: jmp*; e: syscall");
  const Scenario after("a: jmp*; b: jmp*; d: hlt");
  const ScratchFolder folder;
  constexpr std::uint64_t start = 1'000'000;
  constexpr std::uint64_t later = 2'000'000;

  generator::PerfFile file = generator::pt_perf_file({}, {.timestamps = true});
  file.mmap2({.time = generator::clock::perf_time(start)},
             {write_code(folder, "old", before), Scenario::origin, 0x1000});
  file.mmap2({.time = generator::clock::perf_time(later)},
             {write_code(folder, "new", after), before.address("b"), 2, 2});
  file.trace(
      {},
      before.trace("psb+ tsc(1000000) mode(64) fup(a) psbend tip(b) tip(a) tsc(2000100) tip(b) tip(e) pgd"));
  const generator::Bytes bytes = file.bytes();

  auto session = Session::open_memory(bytes);
  REQUIRE(session);
  CHECK(before.flow_of(*session) == "a b c d a b e [off]");
}

TEST_CASE("an instruction may lie across two stretches of one file") {
  Scenario code("a: nop; b: jmp c; c: syscall");
  const ScratchFolder folder;
  const std::string path = write_code(folder, "code", code);
  const std::vector<std::uint8_t> trace = code.trace("psb(a) pgd");
  auto session = Session::open_memory(
      trace, {.images = {{.path = path, .offset = 0, .size = 3, .address = Scenario::origin},
                         {.path = path, .offset = 3, .address = Scenario::origin + 3}}});
  REQUIRE(session);
  CHECK(code.flow_of(*session) == "a b c [off]");
}

}  // namespace tracedec::test
