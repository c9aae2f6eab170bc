// pprof and callgrind files, as pprof and callgrind_annotate read them.

#include <regex>

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "recorded/traced_program.h"

namespace tracedec::test {
namespace {

using nlohmann::json;

constexpr std::string_view source = R"c(volatile int sink;
static inline __attribute__((always_inline)) void stir(int x) {
  sink = x * 3;
  sink = x ^ sink;
}
__attribute__((noipa)) void leaf(int x) { stir(x); }
__attribute__((noipa)) void climb(int n) {
  if (n > 0) climb(n - 1);
  leaf(n);
  sink++;
}
void odd(void);
__asm__(".text; .type \"(1) a=b\033c\", @function; \"(1) a=b\033c\": .Lodd: nop; ret; .size \"(1) a=b\033c\", 2");
int main(void) {
  for (int i = 0; i < 37; i++) leaf(i);
  climb(9);
  __asm__("call .Lodd");
  return 0;
}
)c";

struct Exported {
  Exported(const std::string& format, const std::string& input) {
    ledger = json::parse(
        shell_output(fmt::format("{}export --to {} -o {} --summary -{}", program, format, file, input)));
    CHECK(shell(fmt::format("{}export --to {} -j1{}| cmp - {}", program, format, input, file)).status == 0);
  }

  std::string pprof(const std::string& options) const {
    return shell_output(
        fmt::format("HOME={} \"$(go env GOTOOLDIR)/pprof\" -nodefraction=0 -edgefraction=0 {} {}",
                    word(folder.path()), options, file));
  }

  std::string callgrind(const std::string& options) const {
    const Finished finished =
        shell(fmt::format("callgrind_annotate --threshold=100 --show-percs=no {} {}", options, file));
    CHECK(finished.err.empty());
    return std::regex_replace(finished.out, std::regex(R"((\d),(?=\d))"), "$1");
  }

  ScratchFolder folder;
  std::string file = word(folder / "profile");
  json ledger;
};

/// The words of the first line that has the text.
std::vector<std::string> line_with(const std::string& output, std::string_view text) {
  for (const std::string& line : split(output)) {
    if (!contains(line + '\n', text)) continue;
    std::vector<std::string> words = split(line, ' ');
    std::erase(words, "");
    return words;
  }
  throw std::runtime_error(fmt::format("no line has {} in\n{}", text, output));
}

const TracedProgram& traced() {
  static const TracedProgram one(source);
  return one;
}

TEST_CASE("pprof reads the totals, the inlined frames and the calls") {
  const Exported exported("pprof", traced().recording);
  const std::string top = exported.pprof("-top");
  CHECK(contains(top, fmt::format("of {} total", exported.ledger["instructions"].dump())));
  CHECK(contains(exported.pprof("-top -sample_index=cycles"),
                 fmt::format("of {} total", exported.ledger["cycles"]["attributed"].dump())));
  const std::uint64_t leaf = traced().instructions_in("leaf");
  CHECK(std::stoull(line_with(top, " stir (inline)\n")[0]) + std::stoull(line_with(top, " leaf\n")[0]) ==
        leaf);
  CHECK(std::stoull(line_with(top, " leaf\n")[3]) == leaf);
  CHECK(std::stoull(line_with(top, " climb\n")[0]) == traced().instructions_in("climb"));
  CHECK(line_with(top, " (1) a=b\033c\n")[0] == "2");

  const std::string calls = exported.pprof("-top -sample_index=calls");
  CHECK(line_with(calls, " leaf\n")[0] == "47");
  CHECK(line_with(calls, " stir (inline)\n")[0] == "47");
  CHECK(contains(exported.pprof("-top -lines"), "program.c:4"));
  CHECK(contains(exported.pprof("-tags"), std::to_string(traced().truth.threads[0].tid)));
}

TEST_CASE("callgrind_annotate reads the totals, the lines and exact call counts") {
  const Exported exported("callgrind", traced().recording);
  const std::string self = exported.callgrind("");
  CHECK(line_with(self, "PROGRAM TOTALS")[0] == exported.ledger["instructions"].dump());
  CHECK(line_with(self, "PROGRAM TOTALS")[1] == exported.ledger["cycles"]["attributed"].dump());
  CHECK(std::stoull(line_with(self, "program.c:leaf ")[0]) == traced().instructions_in("leaf"));
  CHECK(line_with(self, "(1) a=b\\x1bc ")[0] == "2");
  CHECK(std::stoull(line_with(self, "sink = x ^ sink;")[0]) % 47 == 0);
  CHECK(contains(self, "program.c:leaf (37x)"));
  CHECK(contains(self, "program.c:leaf (10x)"));
  CHECK(contains(self, "program.c:climb (9x)"));

  const std::string inclusive = exported.callgrind("--inclusive=yes --auto=no");
  CHECK(std::stoull(line_with(inclusive, "program.c:climb ")[0]) ==
        traced().instructions_in("climb") + traced().instructions_in("leaf") / 47 * 10);
}

TEST_CASE("recursion from several lines makes few stacks, and still has its true calls and totals") {
  const TracedProgram program(R"(volatile int sink;
void (*volatile next)(int);
__attribute__((noipa)) void leaf(int n) { sink = n; }
__attribute__((noipa)) void odd(int n);
__attribute__((noipa)) void even(int n) {
  next = n > 0 ? odd : leaf;
  next(n - 1);
  if (n > 1) odd(n - 2);
  sink++;
}
void odd(int n) { even(n); sink++; }
int main(void) { even(18); return 0; })",
                              "-static");
  const std::uint64_t leaf = program.instructions_in("leaf");
  const std::uint64_t leaves = program.executions.at(program.range_of("leaf").first);
  const Exported pprof("pprof", program.recording + "--within even ");
  CHECK(split(pprof.pprof("-raw")).size() < leaves / 10);
  CHECK(std::stoull(line_with(pprof.pprof("-top"), " even\n")[3]) ==
        program.instructions_in("even") + program.instructions_in("odd") + leaf);

  const std::string callers = Exported("callgrind", program.recording).callgrind("--tree=caller --auto=no");
  CHECK(std::stoull(line_with(callers, fmt::format("program.c:even ({}x)", leaves))[0]) == leaf);
}

TEST_CASE("with gaps, every function's own cost still adds up to the ledger") {
  const Exported exported("callgrind", recording("pt-lossy"));
  std::uint64_t sum = 0;
  for (const std::string& line : split(exported.callgrind("--auto=no"))) {
    if (line.ends_with("demo]")) sum += std::stoull(line);
  }
  CHECK(sum == exported.ledger["instructions"]);
  const std::string inclusive = exported.callgrind("--inclusive=yes --auto=no");
  CHECK(line_with(inclusive, "[stack bottom]")[0] == exported.ledger["instructions"].dump());
  for (const json& row : objects_from("report" + recording("pt-lossy"))) {
    if (row["name"] == "demo::run(unsigned int)")
      CHECK(line_with(inclusive, "demo.cpp:demo::run(")[0] == row["total_instructions"].dump());
  }
  CHECK(contains(Exported("pprof", recording("pt-lossy")).pprof("-comments"), "gaps"));
}

TEST_CASE("an export that would be empty says why, fails and leaves no file") {
  const ScratchFolder folder;
  const auto copy = folder.write("lone/perf.data", read_file(traced().folder / "recording/perf.data"));
  for (const char* format : {"folded", "pprof", "callgrind", "bolt"}) {
    for (const auto& [input, cause] :
         {std::pair(recording("pt-demo") + "--within absent", "nothing ran within absent"),
          std::pair(recording("pt-demo") + "--tid 5", "the selection leaves nothing"),
          std::pair(fmt::format(" {0} --symfs {0}", word(copy)), "the code that ran is missing")}) {
      const Finished finished =
          run(fmt::format("export --to {} -o {}{}", format, word(folder / "out"), input));
      CHECK(finished.status == 1);
      CHECK(contains(finished.err, cause));
      CHECK(!std::filesystem::exists(folder / "out"));
    }
  }
}

}  // namespace
}  // namespace tracedec::test
