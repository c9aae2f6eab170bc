#include "formats/profiles/report_table.h"

#include <algorithm>

#include <fmt/format.h>

#include "core/files.h"
#include "formats/profiles/amounts.h"
#include "formats/text/table.h"

namespace tracedec {
namespace {

using listing::Spelling;
using Row = Report::Row;
using text::Column;

constexpr std::array common_weights{Weight::instructions, Weight::cycles, Weight::samples, Weight::time};

bool has_calls(const Report& report) { return report.measures.calls && report.by != Grouping::line; }

std::string json_line(const Report& report, const Row& row, const Spelling& json) {
  constexpr auto coverages = std::to_array<std::string_view>({"named", "unnamed", "out-of-range"});
  std::string line =
      fmt::format(R"({{"type":"row","name":{},"image":{})", json.text(row.name), json.text(row.image));
  if (report.by == Grouping::line) {
    line += fmt::format(R"(,"file":{},"line":{})", json.text(row.file),
                        json.number_if(!row.file.empty(), row.line));
  } else if (report.by == Grouping::thread) {
    line += fmt::format(R"(,"pid":{},"tid":{},"comm":{})", json.number(row.thread.pid),
                        json.number(row.thread.tid), json.text(row.thread.comm));
  } else if (row.function != nullptr) {
    std::vector<std::string> aliases;
    aliases.reserve(row.function->aliases.size());
    for (const std::string& alias : row.function->aliases) aliases.push_back(json.text(alias));
    line += fmt::format(R"(,"coverage":"{}","aliases":[{}])",
                        coverages[static_cast<std::size_t>(row.function->coverage)], fmt::join(aliases, ","));
  }
  const Measures& measures = report.measures;
  line += fmt::format(R"(,"calls":{},"counters":{})", json.number_if(has_calls(report), row.calls),
                      json_counters(row.self, measures, json));
  for (const auto& [prefix, weights] : {std::pair("self", &row.self), std::pair("total", &row.total)}) {
    for (const Weight weight : common_weights) {
      const bool is_known = measures.has(weight) && (measures.stacks || weights == &row.self);
      line += fmt::format(R"(,"{}_{}{}":{})", prefix, measures.name_of(weight),
                          weight == Weight::time ? "_ns" : "", json.number_if(is_known, (*weights)[weight]));
    }
  }
  if (row.callers.empty()) return line + "}\n";
  std::vector<std::string> callers;
  callers.reserve(row.callers.size());
  for (const auto& [name, image, samples] : row.callers)
    callers.push_back(
        fmt::format(R"({{"name":{},"image":{},"samples":{}}})", json.text(name), json.text(image), samples));
  return line + fmt::format(R"(,"callers":[{}]}})", fmt::join(callers, ",")) + '\n';
}

std::string heading(const Report& report, const Ledger& ledger) {
  const std::string_view time_word = report.measures.has(Weight::samples) ? "sampled" : "traced";
  std::vector<std::string> sums;
  for (const Weight weight : common_weights) {
    if (!report.measures.has(weight)) continue;
    const bool is_estimate = weight == Weight::cycles && ledger.cycles && ledger.cycles->estimated;
    sums.push_back(fmt::format("{} {}{}", amount(weight, report.sum[weight]), is_estimate ? "estimated " : "",
                               weight == Weight::time ? time_word : report.measures.name_of(weight)));
  }
  const std::uint64_t gaps = gap_count(ledger);
  return fmt::format("# {}{}; per cent of {}\n", fmt::join(sums, ", "),
                     gaps > 0 ? fmt::format(", without what ran in {}", text::counted(gaps, "gap")) : "",
                     text::printable(report.measures.name_of(report.weight)));
}

std::string label(const Report& report, const Row& row, const Spelling& spelling) {
  if (report.by == Grouping::image || report.by == Grouping::thread) return spelling.text(row.name);
  std::string name = spelling.function(row.name);
  if (row.function != nullptr && !row.function->aliases.empty())
    name += fmt::format(" (and {})", text::counted(row.function->aliases.size(), "other name"));
  if (row.callers.empty()) return name;
  const Report::Caller& first = row.callers.front();
  name += "  <- " + spelling.function(first.name);
  if (first.image != row.image) name += fmt::format(" ({})", spelling.text(file_name(first.image)));
  return row.callers.size() > 1 ? name + " and " + text::counted(row.callers.size() - 1, "other") : name;
}

std::vector<Column> columns_of(const Report& report, std::span<const Row> rows, const Spelling& spelling) {
  std::vector<Column> columns;
  const auto add = [&](std::string_view title, const auto& cell_of, bool is_number = true) {
    columns.push_back(text::column_of(std::string(title), rows, cell_of, is_number));
  };
  const auto share = [&](const Weights& weights) {
    return fmt::format("{:.2f}%", per_cent(weights[report.weight], report.sum[report.weight]));
  };
  const auto add_weight = [&](Weight weight) {
    add(text::printable(report.measures.name_of(weight)),
        [&](const Row& row) { return amount(weight, row.self[weight]); });
  };
  add("self", [&](const Row& row) { return share(row.self); });
  if (report.by != Grouping::thread && report.measures.stacks)
    add("total", [&](const Row& row) { return share(row.total); });
  for (const Weight weight : common_weights) {
    if (report.measures.has(weight) && (weight != Weight::time || report.weight == weight))
      add_weight(weight);
  }
  // A lone counter says no more than the samples.
  for (std::size_t i = 0; i < report.measures.counters.size(); ++i) {
    if (report.measures.counters.size() > 1 || report.weight == counter_weight(i))
      add_weight(counter_weight(i));
  }
  if (has_calls(report)) add("calls", [](const Row& row) { return text::grouped(row.calls); });
  if (report.by == Grouping::line) {
    add("line", [&](const Row& row) { return spelling.source(row.file, row.line); }, false);
  } else if (report.by != Grouping::image && report.by != Grouping::thread) {
    add("image", [&](const Row& row) { return spelling.text(file_name(row.image)); }, false);
  }
  add("name", [&](const Row& row) { return label(report, row, spelling); }, false);
  return columns;
}

}  // namespace

void write_report(const Report& report, const Ledger& ledger, std::size_t top, const Spelling& spelling,
                  Output& output) {
  const auto rows = std::span(report.rows).first(std::min(top, report.rows.size()));
  if (spelling.json) {
    for (const Row& row : rows) output.write(json_line(report, row, spelling));
    return;
  }
  output.write(heading(report, ledger));
  write_table(columns_of(report, rows, spelling), spelling.color, output);
  output.write(more_rows(report.rows.size() - rows.size()));
}

}  // namespace tracedec
