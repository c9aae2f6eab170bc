#include "common/trial.h"

#include <algorithm>
#include <csignal>
#include <cstring>

#include <fcntl.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/books.h"
#include "support/files.h"
#include "support/shell.h"

namespace tracedec::fuzz {
namespace {

namespace fs = std::filesystem;

void redirect(int descriptor, const char* path, int flags) {
  const int opened = open(path, flags, 0600);
  if (opened < 0 || dup2(opened, descriptor) < 0) _exit(127);
}

[[noreturn]] void become(std::vector<std::string> words, const fs::path& folder, const Caps& caps) {
  fs::current_path(folder);
  redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
  redirect(STDOUT_FILENO, "/dev/null", O_WRONLY);
  redirect(STDERR_FILENO, "messages", O_WRONLY | O_CREAT | O_TRUNC);
  unsetenv("DEBUGINFOD_URLS");
  setenv("PERF_BUILDID_DIR", "/dev/null", 1);
  setenv("TMPDIR", folder.c_str(), 1);
  const std::string limits = fmt::format("hard_rss_limit_mb={0}:max_allocation_size_mb={0}", caps.megabytes);
  setenv("ASAN_OPTIONS", limits.c_str(), 1);
  const rlim_t bytes = rlim_t{caps.megabytes} << 20;
  const rlimit memory{bytes, bytes};
  if (!caps.is_sanitized) setrlimit(RLIMIT_AS, &memory);
  alarm(caps.seconds);

  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  execv(pointers[0], pointers.data());
  _exit(127);
}

Ledger ledger_from(const nlohmann::json& summary) {
  const auto& bytes = summary.at("bytes");
  Ledger ledger{.instructions = summary.at("instructions"),
                .bytes = {bytes.at("total"), bytes.at("decoded"), bytes.at("padding"), bytes.at("skipped"),
                          bytes.at("unselected")},
                .fast_bytes = summary.at("engines").at("fast"),
                .reference_bytes = summary.at("engines").at("reference")};
  if (const auto& cycles = summary.at("cycles"); !cycles.is_null())
    ledger.cycles = CycleCounts{cycles.at("total"), cycles.at("attributed"), cycles.at("unattributed")};
  if (const auto& symbols = summary.at("symbols"); !symbols.is_null())
    ledger.symbols = SymbolCounts{symbols.at("named"), symbols.at("unnamed"), symbols.at("out_of_range")};
  return ledger;
}

std::optional<std::string> judge(int ending, const std::vector<std::string>& words, const fs::path& folder) {
  const std::string messages = test::read_file(folder / "messages");
  for (const std::string& line : test::split(messages)) {
    for (const char* sign : {"Sanitizer", "runtime error:", "tracedec: cannot go on"}) {
      if (test::contains(line, sign)) return line;
    }
  }
  if (WIFSIGNALED(ending)) return WTERMSIG(ending) == SIGALRM ? "out of time" : strsignal(WTERMSIG(ending));

  const auto has = [&](std::string_view word) { return std::ranges::count(words, word) != 0; };
  const int status = WEXITSTATUS(ending);
  if (status > 1 && (status != 3 || !has("--strict")) && (status != 4 || !has("verify")))
    return fmt::format("exit status {}", status);
  if (status == 1 && messages.empty()) return "a failure without a message";
  if (!fs::exists(folder / "summary.json")) {
    if (status != 1 && has("--summary")) return "no summary";
    return std::nullopt;
  }
  try {
    return imbalance(ledger_from(nlohmann::json::parse(test::read_file(folder / "summary.json"))));
  } catch (const nlohmann::json::exception& error) {
    return fmt::format("the summary cannot be read: {}", error.what());
  }
}

}  // namespace

Outcome run_trial(const std::vector<std::string>& words, const fs::path& folder, const Caps& caps) {
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("cannot start a process");
  if (child == 0) become(words, folder, caps);
  int ending = 0;
  rusage usage{};
  wait4(child, &ending, 0, &usage);
  const auto seconds = [](const timeval& time) {
    return static_cast<double>(time.tv_sec * 1'000'000 + time.tv_usec) / 1e6;
  };
  return {WEXITSTATUS(ending), fs::exists(folder / "summary.json"),
          seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss, judge(ending, words, folder)};
}

}  // namespace tracedec::fuzz
