#include "formats/html/page.h"

#include <algorithm>

#include <fmt/format.h>

#include "core/names.h"
#include "formats/documents/readable.h"
#include "formats/html/excerpts.h"
#include "formats/html/flames.h"
#include "formats/text/text.h"

namespace tracedec::html {
namespace {

template <typename Items, typename Describe>
std::string each_of(const Items& items, const Describe& describe) {
  std::vector<std::string> parts;
  parts.reserve(items.size());
  for (const auto& item : items) parts.push_back(describe(item));
  return array_of(parts);
}

std::string strings_of(const std::vector<std::string>& texts) {
  return each_of(texts, [](const std::string& text) { return string_of(text); });
}

template <typename Number>
std::string or_null(const std::optional<Number>& number) {
  return number ? std::to_string(*number) : "null";
}

/// The lines that end a run on the terminal.
std::string notes_json(const Ledger& ledger) {
  constexpr std::size_t kept_at_each_end = 40;
  std::vector<std::string> notes = readable::summary(ledger);
  if (notes.size() > 2 * kept_at_each_end + 1) {
    const std::size_t surplus = notes.size() - 2 * kept_at_each_end;
    notes.erase(notes.begin() + kept_at_each_end + 1, notes.end() - kept_at_each_end);
    notes[kept_at_each_end] = fmt::format("and {} more lines; --summary FILE has all", surplus);
  }
  return strings_of(notes);
}

std::string ledger_json(const Ledger& ledger) {
  const std::string gaps = each_of(ledger.gap_counts, [](const auto& entry) {
    return fmt::format("[{},{}]", string_of(name(entry.first)), entry.second);
  });
  const std::string cycles =
      ledger.cycles ? fmt::format(R"({{"total":{},"unattributed":{},"estimated":{}}})", ledger.cycles->total,
                                  ledger.cycles->unattributed, ledger.cycles->estimated)
                    : "null";
  return fmt::format(
      R"({{"bytes":{},"skipped":{},"unselected":{},"cycles":{},"gaps":{},"missingImages":{},"warnings":{},)"
      R"("notes":{}}})",
      ledger.bytes.total, ledger.bytes.skipped, ledger.bytes.unselected, cycles, gaps,
      ledger.missing_images.size(), ledger.warnings.size(), notes_json(ledger));
}

std::string lane_json(const Activity::Lane& lane, std::uint64_t start) {
  const std::string columns = each_of(lane.columns, [](const Activity::Column& column) {
    return fmt::format("[{},{}]", column.index, fmt::join(column.work, ","));
  });
  const std::string marks = each_of(lane.marks, [&](const Activity::Mark& mark) {
    constexpr std::size_t longest = 240;
    const std::string line = readable::gap_line(mark.first, false);
    const std::size_t place = line.find(": ") + 2;
    return fmt::format("[{},{},{},{},{}]", mark.start - start, mark.end - start, mark.count,
                       string_of(name(mark.first.cause)),
                       string_of(line.substr(place, line.size() - place - 1), longest));
  });
  return fmt::format(R"({{"comm":{},"tid":{},"cpu":{},"threads":{},"columns":{},"marks":{}}})",
                     string_of(lane.thread.comm), or_null(lane.thread.tid), or_null(lane.thread.cpu),
                     lane.threads, columns, marks);
}

/// The start is a string, as times may have more digits than a JavaScript number.
std::string timeline_json(const Activity& activity, const Catalog& catalog) {
  const std::string functions = each_of(activity.functions, [&](const Function* function) {
    return fmt::format("[{},{}]", or_null(catalog.find(function->origin)),
                       string_of(shortened(without_parameters(function->name))));
  });
  return fmt::format(
      R"({{"hasTime":{},"ofCalls":{},"start":"{}","columnWidth":{},"columnCount":{},"untimed":{},"functions":{},"lanes":{}}})",
      activity.has_time, activity.is_of_calls, activity.start, activity.column_width, activity.column_count,
      activity.untimed_work, functions,
      each_of(activity.lanes, [&](const Activity::Lane& lane) { return lane_json(lane, activity.start); }));
}

}  // namespace

void write_page(const Contents& contents, Output& output) {
  const Report& report = contents.by_inline;
  const Scales scales(report);
  const Catalog catalog(contents, scales);
  char separator = '{';
  const auto put = [&](std::string_view key, std::string_view value) {
    output.write(fmt::format("{}\n\"{}\":", std::exchange(separator, ','), key));
    output.write(value);
  };

  output.write(before_document);
  put("input", string_of(contents.input_name));
  put("filters", strings_of(contents.filters));
  put("weights",
      each_of(scales.all(), [&](Weight weight) { return string_of(report.measures.name_of(weight)); }));
  put("weight", string_of(report.measures.name_of(report.weight)));
  put("sum", scales.json(report.sum));
  put("hasCalls", report.measures.calls ? "true" : "false");
  put("ledger", ledger_json(contents.ledger));
  put("timeline", timeline_json(contents.activity, catalog));
  put("images", catalog.images_json());
  put("functions", catalog.functions_json());
  put("real", catalog.table_json(contents.by_function));
  put("written", catalog.table_json(contents.by_inline));
  put("flames", flames_json(contents.stacks, catalog, scales));
  put("source", excerpts_json(contents, catalog, scales));
  output.write("}");
  output.write(after_document);
}

}  // namespace tracedec::html
