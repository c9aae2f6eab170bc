// Prints the inline chain of each address on standard input, laid out as llvm-symbolizer does in its GNU
// style.

#include <cinttypes>
#include <cstdio>

#include <fmt/core.h>

#include "symbolize/program.h"

namespace {

void print_chain(const tracedec::Location& location) {
  std::string_view file = location.file;
  std::uint32_t line = location.line;
  for (const tracedec::Scope* scope = location.scope; scope != nullptr; scope = scope->parent) {
    fmt::print("{}\n{}:{}\n", scope->name, file.empty() ? "??" : file, line);
    file = scope->call_file;
    line = scope->call_line;
  }
}

}  // namespace

int main(int count, char** arguments) try {
  if (count < 2) {
    fmt::print(stderr, "usage: symbols-locate ELF_FILE [DEBUG_DIR...] < LINK_TIME_ADDRESSES\n");
    return 2;
  }
  auto loaded = tracedec::Program::load({}, {{.path = arguments[1]}},
                                        {.debug_dirs = {arguments + 2, arguments + count}});
  if (!loaded) {
    fmt::print(stderr, "{}\n", loaded.error().message);
    return 1;
  }
  tracedec::Program& program = **loaded;
  for (std::uint64_t address = 0; std::scanf("%" SCNx64, &address) == 1;) {
    fmt::print("{:#x}\n", address);
    const auto mapping = program.space(tracedec::unknown_id, 0).find(address);
    if (mapping) print_chain(program.locate(mapping->image, mapping->offset_of(address)));
  }
  for (const std::string& warning : program.warnings()) fmt::print(stderr, "{}\n", warning);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
