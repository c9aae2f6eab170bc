#pragma once

#include <string>
#include <vector>

#include <fmt/format.h>

#include "recorded/recorded.h"

/// Writes the XML of `xctrace export`.
namespace tracedec::test::xctrace {

inline std::string table(std::string_view schema, std::string_view mnemonics, std::string_view rows) {
  std::string columns;
  for (const std::string& name : split(mnemonics, ' '))
    columns += fmt::format("<col><mnemonic>{}</mnemonic></col>", name);
  return fmt::format(
      R"(<node xpath='//trace-toc[1]/run[1]/data[1]/table[2]'><schema name="{}">{}</schema>{}</node>)",
      schema, columns, rows);
}

inline std::string document(std::string_view nodes) {
  return fmt::format("<?xml version=\"1.0\"?>\n<trace-query-result>\n{}</trace-query-result>\n", nodes);
}

inline std::string thread(int tid) {
  return fmt::format(
      R"x(<thread fmt="worker  {0:#x} (app, pid: 7)"><tid>{0}</tid><process><pid>7</pid></process></thread>)x",
      tid);
}

inline constexpr std::uint64_t load_address = 0x100000000;

inline std::string frame(std::string_view name, std::uint64_t offset,
                         std::string_view architecture = "arm64") {
  return fmt::format(
      R"(<frame name="{}" addr="{:#x}"><binary name="app" UUID="00000000-0000-00AB-0000-0000000000CD" )"
      R"(arch="{}" load-addr="{:#x}" path="/Users/you/app"/></frame>)",
      name, load_address + offset, architecture, load_address);
}

/// An export in a folder of its own.
struct Export {
  explicit Export(std::string_view text) : path(' ' + word(folder.write("table.xml", text))) {}

  std::string folded(const std::string& options = "") const {
    return shell_output(program + "export --to folded -o - " + options + path);
  }

  ScratchFolder folder;
  std::string path;  ///< As an argument, after a space.
};

}  // namespace tracedec::test::xctrace
