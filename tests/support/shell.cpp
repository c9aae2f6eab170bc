#include "support/shell.h"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include <sys/wait.h>

#include "support/files.h"

namespace tracedec::test {

Finished shell(const std::string& command) {
  const ScratchFolder scratch;
  const std::string line = "bash -o pipefail -c " + word(command) + " </dev/null >" + word(scratch / "out") +
                           " 2>" + word(scratch / "err");
  const int status = std::system(line.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read_file(scratch / "out"),
          read_file(scratch / "err")};
}

std::string shell_output(const std::string& command) {
  Finished finished = shell(command);
  if (finished.status != 0) throw std::runtime_error(command + ": " + finished.err);
  return std::move(finished.out);
}

std::string word(const std::string& text) {
  std::string quoted = "'";
  for (const char letter : text) quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    parts.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

}  // namespace tracedec::test
