#include "formats/profiles/latency_table.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "formats/profiles/amounts.h"
#include "formats/text/table.h"
#include "formats/text/text.h"

namespace tracedec {
namespace {

using listing::Spelling;

std::string json_line(const Latency& row, Weight unit, const Spelling& json) {
  const auto measured = [&](std::uint64_t amount) { return json.number_if(row.calls > 0, amount); };
  std::vector<std::string> bins;
  bins.reserve(row.histogram.size());
  for (const auto& [from, to, calls] : row.histogram)
    bins.push_back(fmt::format(R"({{"from":{},"to":{},"calls":{}}})", from, to, calls));
  return fmt::format(R"({{"type":"latency","name":{},"image":{},"unit":"{}","calls":{},"cut":{},"open":{},)"
                     R"("min":{},"median":{},"p99":{},"max":{},"total":{},"histogram":[{}]}})"
                     "\n",
                     json.text(row.name), json.text(row.image), unit_name(unit), row.calls, row.cut, row.open,
                     measured(row.min), measured(row.median), measured(row.p99), measured(row.max), row.total,
                     fmt::join(bins, ","));
}

/// From 0 to `steps`. The scale is logarithmic, or the few slow calls would not show.
std::size_t height_of(const Latency::Bin& bin, const Latency& row, std::size_t steps) {
  const auto tallest = static_cast<double>(std::ranges::max(row.histogram, {}, &Latency::Bin::calls).calls);
  const double part = std::log1p(static_cast<double>(bin.calls)) / std::log1p(tallest);
  return static_cast<std::size_t>(std::ceil(part * static_cast<double>(steps)));
}

std::string sparkline(const Latency& row) {
  constexpr auto marks = std::to_array<std::string_view>({" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"});
  std::string line;
  for (const Latency::Bin& bin : row.histogram) line += marks.at(height_of(bin, row, marks.size() - 1));
  return line;
}

void write_histogram(const Latency& row, Weight unit, bool color, Output& output) {
  constexpr std::size_t width = 40;
  using Bin = Latency::Bin;
  const auto& bins = row.histogram;
  output.write("\n");
  text::write_table(
      {text::column_of("from", bins, [&](const Bin& bin) { return amount(unit, bin.from); }),
       text::column_of("to", bins, [&](const Bin& bin) { return amount(unit, bin.to); }),
       text::column_of("calls", bins, [](const Bin& bin) { return text::grouped(bin.calls); }),
       text::column_of(
           "(logarithmic)", bins,
           [&](const Bin& bin) { return fmt::format("{:█<{}}", "", height_of(bin, row, width)); }, false)},
      color, output);
}

std::string heading(std::span<const Latency> rows, Weight unit) {
  std::uint64_t cut = 0;
  std::uint64_t open = 0;
  for (const Latency& row : rows) {
    cut += row.cut;
    open += row.open;
  }
  return fmt::format(
      "# {} of each call, callees included; left out: {} cut by a gap, {} open at an end of the trace\n",
      weight_names[static_cast<std::size_t>(unit)], text::grouped(cut), text::grouped(open));
}

std::vector<text::Column> columns_of(std::span<const Latency> rows, Weight unit, const Spelling& spelling) {
  std::vector<text::Column> columns;
  const auto add_count = [&](const char* title, std::uint64_t Latency::* count) {
    if (count != &Latency::calls && std::ranges::count(rows, 0, count) == std::ssize(rows)) return;
    columns.push_back(
        text::column_of(title, rows, [&](const Latency& row) { return text::grouped(row.*count); }));
  };
  add_count("calls", &Latency::calls);
  add_count("cut", &Latency::cut);
  add_count("open", &Latency::open);
  for (const auto& [title, measured] :
       {std::pair("min", &Latency::min), std::pair("median", &Latency::median),
        std::pair("p99", &Latency::p99), std::pair("max", &Latency::max),
        std::pair("total", &Latency::total)}) {
    columns.push_back(text::column_of(title, rows, [&, member = measured](const Latency& row) {
      return row.calls > 0 ? amount(unit, row.*member) : spelling.unknown();
    }));
  }
  columns.push_back(text::column_of("min to max", rows, sparkline, false));
  columns.push_back(
      text::column_of("name", rows, [&](const Latency& row) { return spelling.function(row.name); }, false));
  return columns;
}

}  // namespace

void write_latencies(std::span<const Latency> rows, Weight unit, std::size_t top, const Spelling& spelling,
                     Output& output) {
  const auto shown = rows.first(std::min(top, rows.size()));
  if (spelling.json) {
    for (const Latency& row : shown) output.write(json_line(row, unit, spelling));
    return;
  }
  output.write(heading(rows, unit));
  text::write_table(columns_of(shown, unit, spelling), spelling.color, output);
  output.write(more_rows(rows.size() - shown.size()));
  if (rows.size() == 1 && rows.front().calls > rows.front().histogram.size() &&
      rows.front().min < rows.front().max)
    write_histogram(rows.front(), unit, spelling.color, output);
}

}  // namespace tracedec
