#pragma once

#include <string>

#include "support/text.h"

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

}  // namespace tracedec::test
