#include "support/shell.h"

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

}  // namespace tracedec::test
