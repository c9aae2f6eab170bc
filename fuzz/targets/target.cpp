#include "targets/target.h"

#include <cstdio>
#include <cstdlib>

#include <unistd.h>

#include "cli/arguments.h"
#include "common/books.h"
#include "common/commands.h"
#include "support/shell.h"

namespace tracedec::fuzz {
namespace {

/// An analysis is a plain function, so the one that stands in for it finds this here.
struct Watched {
  analysis::Run analysis = nullptr;
  const std::function<void()>* prepare = nullptr;
} watched;

Result<Ledger> watched_analysis(const analysis::Job& job) {
  if (*watched.prepare) (*watched.prepare)();
  Result<Ledger> ledger = watched.analysis(job);
  if (ledger) check_books(*ledger);
  return ledger;
}

/// libFuzzer's -close_fd_mask silences the program's messages, and must not silence ours.
const int messages = dup(STDERR_FILENO);

std::unique_ptr<Target> chosen;

}  // namespace

cli::Request parse(std::string_view command, const std::vector<std::string>& arguments) {
  std::vector<std::string> words = test::split(command, ' ');
  words.insert(words.end(), arguments.begin(), arguments.end());
  words.insert(words.end(), {"-o", "/dev/null"});
  if (has_ledger(command)) words.emplace_back("--quiet");
  std::vector<const char*> pointers{"tracedec"};
  for (const std::string& word : words) pointers.push_back(word.c_str());
  auto parsed = cli::parse_arguments(static_cast<int>(pointers.size()), pointers.data());
  auto* request = std::get_if<cli::Request>(&parsed);
  if (request == nullptr) fail("the program refuses the command " + std::string(command));
  request->options.threads = 1;
  return std::move(*request);
}

void run(cli::Request request, const std::function<void()>& prepare) {
  watched = {std::exchange(request.analysis, watched_analysis), &prepare};
  request.command(request);
}

void check_books(const Ledger& ledger) {
  if (const auto fault = imbalance(ledger)) fail(*fault);
}

void fail(const std::string& reason) {
  dprintf(messages, "tracedec-fuzz: %s\n", reason.c_str());
  std::abort();
}

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.

/// libFuzzer leaves alone what starts with two dashes.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  const auto option = [&](std::string_view start) {
    for (const std::string_view word : std::span(*arguments, *count)) {
      if (word.starts_with(start)) return word.substr(start.size());
    }
    std::fputs("usage: tracedec-fuzz --target=NAME --specimens=FOLDER [LIBFUZZER'S ARGUMENT...]\n", stderr);
    std::exit(2);
  };
  unsetenv("DEBUGINFOD_URLS");
  setenv("PERF_BUILDID_DIR", "/dev/null", 1);
  const std::string_view name = option("--target=");
  const std::filesystem::path specimens = option("--specimens=");
  chosen = make_stream_target(name, specimens);
  if (!chosen) chosen = make_engines_target(name);
  if (!chosen) chosen = make_file_target(name, specimens);
  if (chosen) return 0;
  std::fputs("tracedec-fuzz: no such target; docs/fuzzing.md lists them\n", stderr);
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  chosen->test({bytes, size});
  return 0;
}

// NOLINTEND(readability-identifier-naming)

}  // namespace tracedec::fuzz
