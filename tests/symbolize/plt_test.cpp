#include <set>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "subject.h"
#include "support/shell.h"

namespace tracedec::test {
namespace {

constexpr std::string_view caller = R"(
  void first(void), second(void), taken(void);
  static void real(void) {}
  static void* choose(void) { return real; }
  __attribute__((ifunc("choose"))) void chosen(void);
  void* volatile kept;
  void _start(void) { first(); second(); kept = taken; taken(); chosen(); })";

void check_stubs(const ScratchFolder& folder, const std::vector<std::string>& callees) {
  // The order of the calls says which stub is which.
  const auto targets =
      split(run_in(folder, R"(llvm-objdump-19 --disassemble-symbols=_start --no-show-raw-insn out |
      awk '$2 ~ /^(call.?|bl)$/ && $4 !~ /_start/ { print $3 }')"));
  REQUIRE(targets.size() == callees.size());
  Subject subject(folder / "out");
  std::set<const Function*> stubs;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const Function& stub = subject.function(hex(targets[i]));
    CHECK(stub.name == callees[i] + "@plt");
    CHECK(stub.entry == subject.offset_of(hex(targets[i])));
    stubs.insert(&stub);
  }
  // Whatever else runs there is the header, or a stub's second part.
  for (const std::string& line : split(run_in(folder,
                                              "llvm-objdump-19 -d -j .plt -j .plt.sec -j .plt.got -j .iplt "
                                              "out | grep -P '\\t(jmp|br|push|adrp)'"))) {
    const Function& function = subject.function(hex(line));
    CHECK_MESSAGE((stubs.contains(&function) || function.name == ".plt"), line);
    if (contains(line, "push") && contains(line, "$0x")) CHECK_MESSAGE(stubs.contains(&function), line);
  }
}

TEST_CASE("each linker's stubs are named after the functions that they lead to") {
  const ScratchFolder folder;
  folder.write("caller.c", caller);
  folder.write("callee.c", "void first(void) {} void second(void) {} void taken(void) {}");
  const std::vector<std::pair<std::string, std::string>> machines{
      {"x86_64", "-fcf-protection"},
      {"i386", "-fcf-protection"},
      {"aarch64", "-mbranch-protection=standard"}};
  for (const auto& machine : machines) {
    for (const std::string& protection : {std::string(), machine.second}) {
      const std::string compiler =
          fmt::format("clang-19 --target={}-linux-gnu -nostdlib {}", machine.first, protection);
      run_in(folder, fmt::format("{0} -c -fpic caller.c; {0} -c -fno-pic caller.c -o fixed.o; {0} -shared "
                                 "-fpic -fuse-ld=lld callee.c -o callee.so",
                                 compiler));
      for (const std::string linker : {"bfd", "lld", "mold"}) {
        for (const std::string output : {"-shared caller.o", "-no-pie fixed.o callee.so -Wl,-z,now"}) {
          const std::string command = fmt::format("{} -fuse-ld={} {} -o out", compiler, linker, output);
          CAPTURE(command);
          run_in(folder, command);
          check_stubs(folder, {"first", "second", "taken", "chosen"});
        }
      }
    }
  }
}

TEST_CASE("so are those of a static program, which has no header") {
  const ScratchFolder folder;
  folder.write("caller.c", caller);
  run_in(folder,
         "clang-19 -nostdlib -static -Dfirst=chosen -Dsecond=chosen -Dtaken=chosen "
         "caller.c -o out");
  check_stubs(folder, {4, "chosen"});
}

}  // namespace
}  // namespace tracedec::test
