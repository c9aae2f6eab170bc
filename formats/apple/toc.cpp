#include "formats/apple/toc.h"

#include <filesystem>

#include <fmt/format.h>

#include "formats/apple/elements.h"

namespace tracedec::apple {
namespace {

namespace fs = std::filesystem;

/// Each in double quotes, or a word without them.
std::vector<std::string> names_in(std::string_view list) {
  std::vector<std::string> names;
  for (std::size_t at = 0; (at = list.find_first_not_of(' ', at)) != std::string_view::npos;) {
    const bool is_quoted = list[at] == '"';
    if (is_quoted) ++at;
    const std::size_t end = std::min(list.find(is_quoted ? '"' : ' ', at), list.size());
    if (end > at) names.emplace_back(list.substr(at, end - at));
    at = end + 1;
  }
  return names;
}

struct TocParser final : xml::Parser {
  void start(std::string_view name, const xml::Attributes& attributes) override {
    if (!toc && name != "trace-toc") return stop();
    if (!toc) toc.emplace();
    if (name == "run") {
      ++last.run_position;
      last.run = static_cast<std::uint32_t>(number_in(attributes["number"]).value_or(last.run_position));
      last.position = 0;
    } else if (name == "process") {
      if (const auto pid = number_in(attributes["pid"]); pid > 0U) toc->pids.insert(*pid);
    } else if (name == "table") {
      const std::vector<std::string> event = names_in(attributes["pmi-event"]);
      toc->tables.push_back({std::string(attributes["schema"]), last.run, last.run_position, ++last.position,
                             std::string(attributes["trigger"]), event.empty() ? "" : event.front(),
                             number_in(attributes["pmi-threshold"]), names_in(attributes["pmc-events"])});
    }
  }
  void end(std::string_view /*name*/, std::string_view /*text*/) override {}

  std::optional<Toc> toc;
  ListedTable last;
};

bool can_be(const ListedTable& listed, const CounterTable& table) {
  const bool is_pmi = listed.trigger.empty() ? !listed.pmi_event.empty() : listed.trigger == "pmi";
  return listed.schema == counters_schema && listed.counters.size() == table.counters &&
         is_pmi == table.pmi_threshold.has_value();
}

bool shares_process(const Toc& toc, const CounterTable& table) {
  return toc.pids.empty() || table.pids.empty() ||
         std::ranges::any_of(table.pids, [&](std::uint64_t pid) { return toc.pids.contains(pid); });
}

/// The more signs that it is the very table, the higher. Below `plausible`, it seems to be another.
constexpr int plausible = 8;
int likeness(const Toc& toc, const ListedTable& listed, const CounterTable& table) {
  const bool is_in_run = listed.run_position == table.table.run || listed.run == table.table.run;
  const bool is_in_place = is_in_run && listed.position == table.table.position;
  const bool has_process = shares_process(toc, table);
  const bool has_threshold = !listed.pmi_threshold || listed.pmi_threshold == table.pmi_threshold;
  return ((is_in_place || has_process) && has_threshold ? plausible : 0) + (has_process ? 4 : 0) +
         (is_in_place ? 2 : 0) + (is_in_run ? 1 : 0);
}

ListedTable with_plain_names(const CounterTable& table) {
  ListedTable plain;
  for (std::size_t i = 0; i < table.counters; ++i) plain.counters.push_back(fmt::format("counter{}", i));
  return plain;
}

}  // namespace

std::optional<Toc> read_toc(const File& file) {
  TocParser parser;
  parser.parse(file);
  return std::move(parser.toc);
}

std::string xpath_of(std::uint64_t run, std::string_view schema) {
  return fmt::format(R"(/trace-toc/run[@number="{}"]/data/table[@schema="{}"])", run, schema);
}

Error advice_for(const Toc& toc) {
  std::set<std::string_view> others;
  std::set<std::pair<std::uint32_t, std::string_view>> seen;
  std::vector<std::string> commands;
  for (const ListedTable& table : toc.tables) {
    if (!is_known(table.schema)) {
      others.insert(table.schema);
    } else if (seen.emplace(table.run, table.schema).second) {
      commands.push_back(fmt::format("xctrace export --input X.trace --output {}.xml --xpath '{}'",
                                     table.schema, xpath_of(table.run, table.schema)));
    }
  }
  const std::string rest =
      others.empty() ? "" : fmt::format("; its other tables: {}", fmt::join(others, ", "));
  if (commands.empty()) {
    return {
        fmt::format("is a table of contents, and lists no table of a known schema ({}); record with Time "
                    "Profiler, CPU Profiler, CPU Counters or Processor Trace{}",
                    fmt::join(known_schemas, ", "), rest)};
  }
  return {
      fmt::format("is a table of contents, which has no rows; export one of its tables, and name that: {}{}",
                  fmt::join(commands, " or "), rest)};
}

Result<CounterNamer> CounterNamer::open(const File& file, const std::string& folder,
                                        const std::string& given) {
  CounterNamer namer;
  namer.folder_ = folder;
  namer.is_given_ = !given.empty();
  const auto add = [&](const File& candidate, const std::string& path) {
    std::optional<Toc> toc = read_toc(candidate);
    if (!toc) return;
    toc->path = path;
    namer.tocs_.push_back(std::move(*toc));
  };
  if (namer.is_given_) {
    const auto opened = open_file(given);
    if (!opened) return opened.error();
    add(**opened, given);
    if (!namer.tocs_.empty()) return namer;
    return Error{
        fmt::format("{} is no table of contents; give --toc what xctrace export --toc wrote", given)};
  }
  add(file, "");
  std::set<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if ((name.ends_with(".xml") || name.find("toc") != std::string::npos) && entry->is_regular_file(error))
      paths.insert(entry->path());
  }
  for (const fs::path& path : paths) {
    if (const auto opened = open_regular_file(path)) add(**opened, path);
  }
  return namer;
}

ListedTable CounterNamer::name(const CounterTable& table, Recording& recording) const {
  const Toc* source = nullptr;
  const ListedTable* best = nullptr;
  int highest = is_given_ ? -1 : plausible - 1;
  bool is_ambiguous = false;
  for (const Toc& toc : tocs_) {
    for (const ListedTable& listed : toc.tables) {
      const int score = can_be(listed, table) ? likeness(toc, listed, table) : -1;
      if (score == highest && best != nullptr)
        is_ambiguous =
            is_ambiguous || listed.counters != best->counters || listed.pmi_event != best->pmi_event;
      if (score > highest)
        std::tie(source, best, highest, is_ambiguous) = std::tuple(&toc, &listed, score, false);
    }
  }
  if (best == nullptr || is_ambiguous) {
    const std::string why =
        is_ambiguous ? "the tables of contents differ on the counters"
        : is_given_  ? fmt::format("{} lists no counters-profile table with this trigger and {} counters",
                                   tocs_.front().path, table.counters)
                     : "no table of contents beside the export fits it";
    recording.warnings.push_back(
        why +
        ", so the counters have no names; give --toc what xctrace export --toc writes for this recording");
    return with_plain_names(table);
  }
  if (source->path.empty()) return *best;
  const fs::path path = source->path;
  std::error_code ignored;
  if (fs::equivalent(path.has_parent_path() ? path.parent_path() : ".", folder_, ignored))
    recording.companions.push_back(path.filename());
  const std::pair<std::string, std::string> fact("toc", path.filename());
  if (std::ranges::count(recording.facts, fact) != 0) return *best;
  recording.facts.push_back(fact);
  if (!is_given_ && !shares_process(*source, table)) {
    recording.warnings.push_back(
        fmt::format("the counters are named from {}, which fits the table but is of another process; if it "
                    "is the wrong one, give --toc",
                    path.filename().string()));
  }
  return *best;
}

}  // namespace tracedec::apple
