// Names that would steer a terminal, and an image that is cut while it is in use.

#include <algorithm>

#include <doctest/doctest.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "recorded/recorded.h"

namespace tracedec::test {
namespace {

constexpr const char* source = R"(
static inline __attribute__((always_inline)) void inlined_MARKING(void) { asm volatile("nop"); /* MARKING */ }
__attribute__((noinline)) void called_MARKING(void) { inlined_MARKING(); }
void _start(void) {
  for (int i = 0; i < 3; ++i) called_MARKING();
  asm volatile("syscall" : : "a"(60), "D"(0));
}
)";

std::vector<std::string> every_command(const std::string& name) {
  std::vector<std::string> commands{"info",
                                    "info --format json",
                                    "packets",
                                    "decode --summary - --show none",
                                    "pack -o pack.tar",
                                    "report --html /dev/stdout",
                                    "decode --fields comm,sym,image,src,inline,insn",
                                    "inline-synth --period 1i --fields comm,sym,image,src,inline",
                                    "report --function " + word("nowhere" + name)};
  for (const std::string& command : std::vector<std::string>{
           "decode", "decode --show insns", "decode --show branches", "decode --show calls",
           "inline-synth --period 1i", "inline-synth --frames", "report", "report --by inline",
           "report --by line", "report --by image", "report --by thread", "report --latency",
           "report --function " + word("called_" + name),
           "report --slowest 2 --function " + word("called_" + name)})
    commands.insert(commands.end(), {command, command + " --format jsonl"});
  for (const char* format :
       {"folded", "callgrind", "speedscope", "lcov", "llvm-profgen -o out", "bolt -o out", "autofdo -o out",
        "pprof -o out", "perfetto -o out", "perf-data -o out"})
    commands.push_back(fmt::format("export --to {}", format));
  return commands;
}

TEST_CASE("no command or export passes on a control character in a name") {
  const ScratchFolder folder;
  Recorded recorded("gcc -O1 -g -nostdlib -static " + word(folder.write("MARKING.c", source)));
  recorded.record({.pt = {.cyc = true}, .timestamps = true});

  // The comm, the event, the image, the functions, the source file and its text all get the name.
  const auto outputs = [&](const std::string& name) {
    const auto renamed = [&](const std::string& text) {
      return replaced(replaced(replaced(text, "MARKING", name), "program", name), "dummy:u", name);
    };
    const ScratchFolder copy;
    folder.write(name + ".c", replaced(replaced(source, "MARKING", name), name, replaced(name, "\n", " ")));
    copy.write("perf.data", renamed(read_file(recorded.folder / "recording/perf.data")));
    copy.write(renamed("root/opt/workloads/program"), renamed(read_file(recorded.binary)));
    const std::string options = fmt::format(" --symfs root --source-map {0}={0}", word(folder.path()));
    std::vector<std::pair<std::string, Finished>> all;
    for (const std::string& command : every_command(name)) {
      const bool takes_sources = command.starts_with("report") || command.starts_with("export");
      all.emplace_back(command, shell(fmt::format("cd {} && {}{}{}", word(copy.path()), program, command,
                                                  command == "packets" ? ""
                                                  : takes_sources      ? options
                                                                       : " --symfs root")));
    }
    all.emplace_back("without images", shell(fmt::format("cd {} && {} decode", word(copy.path()), program)));
    return all;
  };

  const auto plain = outputs("harmles");
  for (const std::string name : {"\x1b\n\t\x9b\xe2\x80\xae", "\r\x7f\xc2\x9b\xff\"\\"}) {
    const auto hostile = outputs(name);
    for (std::size_t i = 0; i < plain.size(); ++i) {
      const auto& [command, expected] = plain[i];
      const Finished& found = hostile[i].second;
      CAPTURE(command);
      CHECK(found.status == (contains(command, "nowhere") ? 1 : 0));
      for (const char* control : {"\x1b", "\r", "\x7f", "\x9b", "\xe2\x80\xae"})
        CHECK(!contains(found.out + found.err, control));
      for (const char separator : {'\n', '\t'})
        CHECK(std::ranges::count(found.out, separator) == std::ranges::count(expected.out, separator));
      if (contains(command, "jsonl")) {
        for (const std::string& line : split(found.out)) CHECK(nlohmann::json::accept(line));
      } else if (expected.out.starts_with('{')) {
        CHECK(nlohmann::json::accept(found.out));
      } else if (contains(command, "html")) {
        CHECK(shell("iconv -f UTF-8 -t UTF-8 " + word(folder.write("page", found.out))).status == 0);
      }
    }
  }
}

TEST_CASE("an image that is emptied during a run still gives the true flow, and a warning") {
  const ScratchFolder folder;
  folder.write("demo", read_file(testdata("pt-demo/demo")));
  std::filesystem::resize_file(folder / "demo", 8 << 20);
  const std::string decode = program + "decode --show insns --fields ip,src -j 1 --symfs " +
                             word(folder.path()) + recording("pt-demo");
  const std::string expected = shell_output(decode + "| cut -f1");
  // The listing is longer than a pipe holds, so the program waits for its reader.
  const Finished cut = shell(fmt::format("{} | {{ read -r line; : > {}; echo \"$line\"; cat; }} | cut -f1",
                                         decode, word(folder / "demo")));
  CHECK(cut.status == 0);
  CHECK((cut.out == expected));
  CHECK(contains(cut.err, "demo: changed while it was being read"));
}

}  // namespace
}  // namespace tracedec::test
