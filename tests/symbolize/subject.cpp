#include "subject.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "support/shell.h"

namespace tracedec::test {
namespace {

/// The judges differ in what they say of a file whose line is unknown, and in what follows the line.
std::string place(std::string_view file, std::uint64_t line) {
  return line != 0 ? fmt::format("{}:{}", file, line) : "?";
}

std::string parsed_place(const std::string& text) {
  const std::size_t colon = text.find(':');
  return place(text.substr(0, colon), std::strtoull(text.c_str() + colon + 1, nullptr, 10));
}

}  // namespace

Subject::Subject(const std::string& file, SearchPaths paths) {
  auto program = Program::load({}, {{.path = file}}, std::move(paths));
  if (!program) FAIL(program.error().message);
  program_ = std::move(*program);
}

std::uint64_t Subject::offset_of(std::uint64_t address) const {
  const auto mapping = program_->space(unknown_id, 0).find(address);
  if (!mapping) throw std::runtime_error(fmt::format("no code at {:x}", address));
  return mapping->offset_of(address);
}

std::string Subject::chain(std::uint64_t address) {
  const Location& location = locate(address);
  std::string text = place(location.file, location.line);
  for (const Scope* scope = location.scope; scope->is_inlined(); scope = scope->parent) {
    text += fmt::format(" in {} from {}", scope->name, place(scope->call_file, scope->call_line));
  }
  return text;
}

std::string run_in(const ScratchFolder& folder, const std::string& command) {
  return shell_output(fmt::format("set -e; cd {}; {}", word(folder.path()), command));
}

ListedSymbols::ListedSymbols(const std::string& file) {
  for (const std::string& line : split(shell_output("llvm-nm-19 --defined-only " + word(file)))) {
    addresses[split(line, ' ').at(2)].push_back(hex(line));
  }
}

std::uint64_t ListedSymbols::operator[](const std::string& name) const {
  const auto found = addresses.find(name);
  if (found == addresses.end() || found->second.size() != 1)
    throw std::runtime_error("not one symbol: " + name);
  return found->second.front();
}

Addresses instruction_addresses(const std::string& file) {
  Addresses addresses;
  for (const std::string& line : split(
           shell_output("llvm-objdump-19 -d " + word(file) + " | grep -v nop | grep -oE '^ *[0-9a-f]+: '"))) {
    addresses.push_back(hex(line));
  }
  return addresses;
}

std::vector<std::string> judged_chains(Judge judge, const std::string& file, const Addresses& addresses) {
  const ScratchFolder folder;
  const std::string list = folder.write("addresses", fmt::format("{:#x}\n", fmt::join(addresses, "\n")));
  // Demanglers differ, so elfutils' names go through LLVM's. It fails if the last address has no line.
  const std::string command =
      judge == Judge::llvm
          ? fmt::format("llvm-symbolizer-19 --output-style=GNU -a -e {} <{}", word(file), word(list))
          : fmt::format("(eu-addr2line -aifA -e {} <{} || true) | sed 's/ inlined at .*//' | llvm-cxxfilt-19",
                        word(file), word(list));
  const std::vector<std::string> lines = split(shell_output("DEBUGINFOD_URLS=; " + command));
  std::vector<std::string> chains;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    std::string& chain = chains.emplace_back(parsed_place(lines.at(i + 2)));
    for (i += 2; i + 1 < lines.size() && !lines[i + 1].starts_with("0x"); i += 2) {
      chain += fmt::format(" in {} from {}", lines[i - 1], parsed_place(lines.at(i + 2)));
    }
  }
  return chains;
}

void check_chains(Subject& subject, const Addresses& addresses, const std::vector<std::string>& expected,
                  int inlined) {
  REQUIRE(expected.size() == addresses.size());
  int found = 0;
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    INFO(fmt::format("at {:#x}", addresses[i]));
    REQUIRE(subject.chain(addresses[i]) == expected[i]);
    const Scope& scope = *subject.locate(addresses[i]).scope;
    REQUIRE(scope.function == &subject.function(addresses[i]));
    if (scope.is_inlined()) ++found;
  }
  CHECK(found > inlined);
  CHECK(fmt::format("{}", fmt::join(subject.program().warnings(), "\n")) == "");
}

void write_sample(const ScratchFolder& folder) {
  folder.write("both.h", R"(
#define INLINE inline __attribute__((always_inline))
#define APART __attribute__((noinline))
extern volatile int sink;
__attribute__((cold)) void complain(int);
int two(int);
static INLINE int scramble(int x) {
  sink = x * 31;
  return sink ^ (x >> 3);
}
template <typename T> struct Box {
  T value;
  INLINE explicit Box(T v) : value(v) { sink = 1; }
  INLINE ~Box() { sink = 2; }
  static INLINE void touch() { sink = sizeof(T); }
  INLINE int mixed(int x) const { return scramble(x) + sink; }
};
INLINE int twice(int x) { return scramble(scramble(x)); }
)");
  folder.write("one.cpp", R"(#include "both.h"
volatile int sink;
APART void complain(int x) { sink = x; }
namespace { struct Small { char c; }; struct Large { char c[9]; }; }
static APART int check(int x, int limit) {
  if (x > limit) { complain(x); complain(twice(x)); complain(limit); return 0; }
  return scramble(x);
}
int (*volatile checker)(int, int) = check;
int (*volatile doubler)(int) = twice;
static APART int scale(int x, int by) {
  for (int i = 0; i < x; ++i) sink = sink * by + twice(i);
  return sink;
}
int main(int count, char**) {
  Box<int> box(count);
  auto up = [](int x) { sink = x + 1; }; auto down = [](int x) { sink = x - 7; };
  up(count);
  down(count);
  Box<Small>::touch();
  Box<Large>::touch();
  try {
    return box.mixed(count) + checker(count, 5) + scale(count, 3) + two(count) + scale(sink, 3);
  } catch (int thrown) {
    return twice(thrown);
  }
}
)");
  folder.write("two.cpp", R"(#include "both.h"
static APART int check(int x, int limit) {
  if (x < limit) { complain(limit); complain(scramble(x)); complain(x); return 1; }
  return twice(x + limit);
}
int (*volatile other_checker)(int, int) = check;
int two(int x) {
  Box<int> box(x);
  if (other_checker(x, 0) == 77) throw x;
  return box.mixed(x);
}
#ifdef DEAD_CODE
int never_called(int x) {
#define TEN(a) a a a a a a a a a a
  TEN(TEN(x = twice(twice(twice(x)));))
  return x;
}
#endif
)");
}

}  // namespace tracedec::test
