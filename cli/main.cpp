#include <csignal>
#include <cstdio>
#include <exception>

#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/interruption.h"
#include "cli/plugins.h"
#include "cli/shrunk_files.h"

int main(int argc, char** argv) {
  using tracedec::cli::Exit;
  using tracedec::cli::Request;
  // A reader that has left, or a file that has reached its size limit, is then seen as a failed write.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  tracedec::cli::interruption::install();
  tracedec::cli::survive_shrunk_files();
  try {
    auto parsed = tracedec::cli::parse_arguments(argc, argv);
    Request* request = std::get_if<Request>(&parsed);
    if (request == nullptr) return static_cast<int>(std::get<Exit>(parsed));
    const auto error = tracedec::cli::load_plugins(*request);
    return static_cast<int>(error ? tracedec::cli::fail(*error) : request->command(*request));
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "tracedec: cannot go on: %s\n", failure.what());
    return static_cast<int>(Exit::failed);
  }
}
