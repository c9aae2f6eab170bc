#include "formats/apple/xctrace.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <ranges>

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "formats/apple/export.h"
#include "formats/apple/toc.h"
#include "formats/archive/tar.h"
#include "formats/xml/parser.h"

#ifdef __APPLE__
extern char** environ;
#endif

namespace tracedec::apple {
namespace {

namespace fs = std::filesystem;

std::string xpath_of_all(std::uint64_t run, const TableChoice& choice) {
  std::vector<std::string> paths;
  paths.reserve(choice.schemas.size());
  for (const std::string_view schema : choice.schemas) paths.push_back(xpath_of(run, schema));
  return fmt::format("{}", fmt::join(paths, " | "));
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::strchr("._-+", letter) != nullptr;
  };
  if (std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return word + "'";
}

/// An unpacked copy has the bundle's name, but not its path.
std::string name_of(const std::string& bundle) {
  std::error_code ignored;
  const fs::path name = fs::canonical(bundle, ignored).filename();
  return name.extension() == ".trace" ? name : "NAME.trace";
}

/// Unlike `read_toc`, it keeps the runs that have no tables.
class RunParser final : public xml::Parser {
 public:
  std::map<std::uint64_t, std::set<std::string>> schemas_by_run;

 private:
  void start(std::string_view name, const xml::Attributes& attributes) override {
    if (name == "run")
      run_ = &schemas_by_run[std::strtoull(std::string(attributes["number"]).c_str(), nullptr, 10)];
    if (name == "table" && run_ != nullptr) run_->emplace(attributes["schema"]);
  }
  void end(std::string_view /*name*/, std::string_view /*text*/) override {}

  std::set<std::string>* run_ = nullptr;
};

/// No shell is involved.
Result<std::shared_ptr<File>> run_export(const std::string& bundle, const std::vector<std::string>& what,
                                         const fs::path& output) {
  std::error_code ignored;
  std::vector<std::string> words{"xcrun",    "xctrace", "export", "--input", fs::canonical(bundle, ignored),
                                 "--output", output};
  words.insert(words.end(), what.begin(), what.end());
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });

  const std::string log = output.native() + ".log";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, "xcrun", &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) return Error{fmt::format("cannot run xcrun ({})", std::strerror(failure))};
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status == 0 && fs::exists(output, ignored)) return open_file(output);

  std::string last_words = "it says nothing";
  std::ifstream said(log);
  for (std::string line; std::getline(said, line);) {
    if (!line.empty()) last_words = line;
  }
  return Error{fmt::format("xctrace export failed ({})", last_words)};
}

}  // namespace

std::vector<TableChoice> choices_among(const std::set<std::string>& schemas) {
  std::vector<TableChoice> choices{
      {"Processor Trace", {intervals_schema, gaps_schema}},
      {"CPU Counters", {counters_schema}},
      {"CPU Profiler", {"cpu-profile"}},
      {"Time Profiler", {schemas.contains("time-profile") ? "time-profile" : "time-sample"}}};
  const auto is_absent = [&](std::string_view schema) { return !schemas.contains(std::string(schema)); };
  std::erase_if(choices, [&](const TableChoice& choice) { return is_absent(choice.schemas.front()); });
  for (TableChoice& choice : choices) std::erase_if(choice.schemas, is_absent);
  return choices;
}

std::string export_command(const std::string& bundle, std::uint64_t run, const TableChoice& choice) {
  const std::string start = "xctrace export --input " + shell_word(name_of(bundle));
  std::string toc = start + " --toc --output toc.xml";
  if (choice.schemas.empty()) return toc;
  const std::string table = fmt::format("{} --xpath '{}' --output {}.xml", start, xpath_of_all(run, choice),
                                        choice.schemas.front());
  // Only the table of contents names the counters.
  return choice.schemas.front() == counters_schema ? fmt::format("{} && {}", toc, table) : table;
}

std::string note_on_runs(std::size_t count, std::uint64_t taken) {
  return fmt::format("the bundle holds {} runs, and only run {} is read; xctrace export can give the others",
                     count, taken);
}

Result<Recording> read_through_xctrace(const std::string& bundle, const Options& options) {
  const auto folder = archive::TemporaryFolder::create();
  if (!folder) return folder.error();
  Options with_toc = options;
  const fs::path toc_path = (*folder)->path() / "toc.xml";
  if (with_toc.toc.empty()) with_toc.toc = toc_path;
  const auto toc = run_export(bundle, {"--toc"}, toc_path);
  if (!toc) return toc.error();
  RunParser parser;
  parser.parse(**toc);
  for (const auto& [run, schemas] : std::views::reverse(parser.schemas_by_run)) {
    const std::vector<TableChoice> choices = choices_among(schemas);
    if (choices.empty()) continue;
    const auto table =
        run_export(bundle, {"--xpath", xpath_of_all(run, choices.front())}, (*folder)->path() / "table.xml");
    if (!table) return table.error();
    auto recording = read_export(*table, "", with_toc);
    if (recording && parser.schemas_by_run.size() > 1)
      recording->warnings.push_back(note_on_runs(parser.schemas_by_run.size(), run));
    return recording;
  }
  return Error{"xctrace lists no table that can be read"};
}

}  // namespace tracedec::apple
