#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "recorded/recorded.h"

namespace tracedec::test {

/// A C program whose counts follow from its source. `work` runs 1,000 times for each word of the command.
extern const std::string_view counting_program;

/// The number of the first line that holds the text.
int line_of(std::string_view source, std::string_view text);

/// A C program that is compiled and recorded.
struct BuiltProgram : Recorded {
  /// `compile` lacks the source file.
  explicit BuiltProgram(const std::string& compile, const generator::Plan& plan = {},
                        std::string_view text = counting_program, std::string_view file_name = "program.c");

  /// Exports to a file or folder of that name in the scratch folder.
  Finished export_to(std::string_view format, std::string_view name, std::string_view options = {}) const;

  std::string recording;
};

/// The commands that an export says to run next.
std::vector<std::string> next_commands(const Finished& exported);

/// Runs the only one of them, and returns all that it printed.
std::string run_next(const Finished& exported);

/// The start of a shell command that finds LLVM's tools under their plain names.
inline const std::string with_llvm = "export PATH=\"$(llvm-config-19 --bindir):$PATH\"; ";

}  // namespace tracedec::test
