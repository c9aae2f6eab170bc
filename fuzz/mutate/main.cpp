// Runs the program on damaged copies of the specimens. A mutation's number decides all about it.

#include <cstdio>
#include <map>

#include <fmt/format.h>

#include "common/commands.h"
#include "common/damage.h"
#include "common/specimen.h"
#include "common/trial.h"
#include "support/files.h"
#include "support/shell.h"

namespace tracedec::fuzz {
namespace {

namespace fs = std::filesystem;

struct Mutation {
  std::string description;
  std::vector<std::string> words;
};

/// Leaves the damaged copy in the folder, as `input`.
Mutation make_mutation(const std::string& program, const std::vector<Specimen>& specimens,
                       std::uint64_t number, const fs::path& folder) {
  std::mt19937_64 random(number);
  const Specimen& specimen = specimens[number % specimens.size()];
  specimen.copy_to(folder / "input");
  const std::string& part = specimen.parts[random() % specimen.parts.size()].path;
  Mutation mutation{fmt::format("{}/{}", specimen.folder.filename().string(), part), {program}};
  std::string bytes = test::read_file(folder / "input" / part);
  for (std::uint64_t left = 1 + random() % 3; left > 0; --left)
    mutation.description += ", " + damage(bytes, random);
  write_file(folder / "input" / part, bytes);

  const auto add = [&](const std::vector<std::string>& more) {
    mutation.words.insert(mutation.words.end(), more.begin(), more.end());
  };
  const std::string_view command = specimen.command(random());
  add(test::split(command, ' '));
  add(specimen.arguments_for("input"));
  add({"-o", "output"});
  if (has_ledger(command)) add({"--summary", "summary.json", "-j", std::to_string(1 + random() % 2)});
  return mutation;
}

/// Mutations of what does not work in the first place would show nothing.
bool specimens_work(const std::string& program, const std::vector<Specimen>& specimens, const Caps& caps) {
  bool all_work = true;
  for (const Specimen& specimen : specimens) {
    const test::ScratchFolder folder;
    std::vector<std::string> words = specimen.arguments_for(specimen.folder);
    words.insert(words.begin(), {program, std::string(specimen.command(1))});
    const Outcome outcome = run_trial(words, folder.path(), caps);
    if (outcome.status == 0 && !outcome.fault) continue;
    fmt::print("{}, undamaged: {}\n", specimen.folder.string(),
               outcome.fault.value_or(test::read_file(folder / "messages")));
    all_work = false;
  }
  return all_work;
}

int run(const std::string& program, const fs::path& home, std::uint64_t count, std::uint64_t first) {
  const std::vector<Specimen> specimens = Specimen::read_all(home);
  const Caps caps{.is_sanitized = test::contains(test::read_file(program), "__asan_init")};
  if (specimens.empty() || (count > 1 && !specimens_work(program, specimens, caps))) return 1;
  std::map<int, std::uint64_t> statuses;
  std::uint64_t faults = 0;
  std::uint64_t ledgers = 0;
  Outcome most;
  for (std::uint64_t number = first; number < first + count; ++number) {
    const test::ScratchFolder folder;
    const Mutation mutation = make_mutation(program, specimens, number, folder.path());
    const Outcome outcome = run_trial(mutation.words, folder.path(), caps);
    ++statuses[outcome.status];
    ledgers += outcome.had_ledger ? 1 : 0;
    most.cpu_seconds = std::max(most.cpu_seconds, outcome.cpu_seconds);
    most.peak_kilobytes = std::max(most.peak_kilobytes, outcome.peak_kilobytes);
    if (!outcome.fault) continue;
    ++faults;
    const fs::path kept = home / "failures" / std::to_string(number);
    fs::remove_all(kept);
    fs::create_directories(kept);
    fs::copy(folder.path(), kept, fs::copy_options::recursive);
    fmt::print("mutation {} ({}): {}\n  to repeat: cd {} && {}\n", number, mutation.description,
               *outcome.fault, test::word(kept), fmt::join(mutation.words, " "));
    std::fflush(stdout);
  }
  fmt::print(
      "{} mutations of {} specimens: {} faults, {} refused, {} ledgers; at most {:.2f} s of CPU time and {} "
      "MB\n",
      count, specimens.size(), faults, statuses[1], ledgers, most.cpu_seconds, most.peak_kilobytes / 1024);
  return faults > 0 ? 1 : 0;
}

}  // namespace
}  // namespace tracedec::fuzz

int main(int argc, char** argv) {
  try {
    using std::filesystem::absolute;
    if (argc == 4 || argc == 5)
      return tracedec::fuzz::run(absolute(argv[1]), absolute(argv[2]), std::stoull(argv[3]),
                                 argc == 5 ? std::stoull(argv[4]) : 0);
    std::fputs("usage: tracedec-mutate PROGRAM SPECIMENS COUNT [FIRST]\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tracedec-mutate: %s\n", error.what());
  }
  return 2;
}
