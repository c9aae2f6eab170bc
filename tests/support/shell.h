#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tracedec::test {

struct Finished {
  int status = 0;  ///< As the shell reports it.
  std::string out{};
  std::string err{};
};

/// Runs a bash command with no input. A pipeline fails if any part of it does.
Finished shell(const std::string& command);

/// The standard output of a command. Throws if it fails.
std::string shell_output(const std::string& command);

/// As one word for the shell.
std::string word(const std::string& text);

/// The parts between separators; a last part that is empty is left out.
std::vector<std::string> split(std::string_view text, char separator = '\n');

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace tracedec::test
