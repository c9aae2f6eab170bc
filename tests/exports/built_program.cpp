#include "exports/built_program.h"

#include <algorithm>

#include <doctest/doctest.h>
#include <fmt/core.h>

namespace tracedec::test {

const std::string_view counting_program = R"(volatile int sink;
static inline __attribute__((always_inline)) int square(int x) {
  sink = x;
  return x * x + sink;
}
__attribute__((noinline)) int rare(int x) {
  sink = 3;
  return x + sink;
}
__attribute__((noinline)) int never(int x) {
  sink = 4;
  return square(x) - 7;
}
__attribute__((noinline)) int work(int x) {
  if (x % 10 == 0)
    x = rare(x);
  if (sink < 0)
    x = never(x) + 1;
  return square(x) & 15;
}
int main(int count, char** words) {
  int total = 0;
  for (int i = 0; i < 1000 * count; ++i)
    total += work(i);
  square(count);
  return total % 200;
}
)";

int line_of(std::string_view source, std::string_view text) {
  REQUIRE(contains(source, text));
  return 1 + static_cast<int>(std::ranges::count(source.substr(0, source.find(text)), '\n'));
}

BuiltProgram::BuiltProgram(const std::string& compile, const generator::Plan& plan, std::string_view text,
                           std::string_view file_name)
    : Recorded(compile, text, file_name), recording(record(plan)) {}

Finished BuiltProgram::export_to(std::string_view format, std::string_view name,
                                 std::string_view options) const {
  return run(fmt::format("export {} --to {} -o {} {}", recording, format, word(folder / name), options));
}

std::vector<std::string> next_commands(const Finished& exported) {
  constexpr std::string_view lead = "tracedec: next: ";
  std::vector<std::string> commands;
  for (const std::string& line : split(exported.err)) {
    if (line.starts_with(lead)) commands.push_back(line.substr(lead.size()));
  }
  return commands;
}

std::string run_next(const Finished& exported) {
  INFO(exported.err);
  REQUIRE(exported.status == 0);
  const auto commands = next_commands(exported);
  REQUIRE(commands.size() == 1);
  return shell_output(with_llvm + commands.front() + " 2>&1");
}

}  // namespace tracedec::test
