#include <doctest/doctest.h>

#include "subject.h"
#include "support/shell.h"

namespace tracedec::test {
namespace {

TEST_CASE("landing pads are the labels that the compiler wrote into the call-site table") {
  for (const std::string compiler :
       {"g++ -fpic", "g++ -m32 -fpic", "clang++-19 -fpic", "clang++-19 --target=aarch64-linux-gnu -fpic"}) {
    CAPTURE(compiler);
    const ScratchFolder folder;
    folder.write("code.cpp", R"(
        void call(int); struct Guard { ~Guard(); };
        int run(int x) {
          call(0);
          Guard guard;
          try { call(1); } catch (int) { call(2); }
          if (x == 9) throw x;
          return x;
        })");
    run_in(folder, compiler + " -O2 -S code.cpp");
    run_in(folder, compiler + " -Wa,-L -c code.s; ld.lld-19 -shared --discard-none code.o -o code");
    // A site is three lines: start - function, end - start, and pad - function or 0.
    const auto sites = split(run_in(folder, R"(awk '
        /^\t\.(uleb128|byte)/ { split($2, term, "-"); if (end != "") print end, term[1]
                                end = term[2] != "" && term[2] == last ? term[1] : ""; last = term[1] }' code.s)"));
    const ListedSymbols labels(folder / "code");
    Subject subject(folder / "code");
    std::size_t pads = 0;
    for (const std::string& site : sites) {
      CAPTURE(site);
      const std::vector<std::string> names = split(site, ' ');
      const auto pad = subject.program().landing_pad(0, subject.offset_of(labels[names[0]] - 1) + 1);
      CHECK(pad == (names[1] == "0" ? std::nullopt : std::optional(subject.offset_of(labels[names[1]]))));
      if (pad) ++pads;
    }
    CHECK(pads >= 3);
    CHECK(pads < sites.size());
  }
}

}  // namespace
}  // namespace tracedec::test
