#include "formats/apple/sample_tables.h"

#include <cctype>
#include <map>

#include <fmt/core.h>

#include "formats/apple/backtraces.h"

namespace tracedec::apple {
namespace {

using Kind = Cell::Kind;

/// What the weight and the counts of some rows add to.
struct Scale {
  std::uint32_t event = 0;
  std::optional<Weight> weight{};
  std::vector<Weight> counters{};
};

template <typename Items, typename Item, typename Key>
std::size_t find_or_add(Items& items, const Item& item, const Key& key) {
  const auto index =
      static_cast<std::size_t>(std::ranges::find(items, std::invoke(key, item), key) - items.begin());
  if (index == items.size()) items.push_back(item);
  return index;
}

/// `timer-fired` for `Timer Fired`.
std::string as_event_name(std::string_view kind) {
  std::string name;
  for (const unsigned char letter : kind)
    name += letter == ' ' ? '-' : static_cast<char>(std::tolower(letter));
  return name.empty() ? "sample" : name;
}

Scale scale_for(const CounterTable& table, const ListedTable& names, std::string_view kind,
                std::vector<SampledEvent>& events, Measures& measures) {
  const auto column = [&](const std::string& name) {
    return counter_weight(find_or_add(measures.counters, name, std::identity()));
  };
  SampledEvent event{"time", Weight::time};
  if (table.table.schema == "cpu-profile") event = {"cycles", Weight::cycles};
  if (table.table.schema == "time-sample") event = {as_event_name(kind)};
  if (table.pmi_threshold) event = {names.pmi_event.empty() ? "pmi-event" : names.pmi_event};

  Scale scale{static_cast<std::uint32_t>(find_or_add(events, event, &SampledEvent::name)), event.measures};
  if (event.measures) measures.common.insert(*event.measures);
  // An event that is also counted has that column.
  if (!event.measures && std::ranges::count(names.counters, event.name) == 0)
    scale.weight = column(event.name);
  std::map<std::string_view, int> uses;
  for (const std::string& name : names.counters) {
    const int use = ++uses[name];
    scale.counters.push_back(column(use == 1 ? name : fmt::format("{}#{}", name, use)));
  }
  return scale;
}

struct Samples {
  std::shared_ptr<const Values> values;
  std::shared_ptr<RecordedPlaces> places;
  Backtraces backtraces;
  std::deque<SampleTables::Row> rows;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Scale> scales{};  // By table and kind.

  void for_each(const SampleSource::Visitor& visit) {
    std::vector<Backtraces::Level> levels;
    std::vector<const RecordedPlace*> stack;
    for (const SampleTables::Row& row : rows) {
      levels.clear();
      backtraces.expand(row.kernel_stack, levels);
      backtraces.expand(row.stack, levels);
      stack.clear();
      for (const Backtraces::Level& level : levels) stack.push_back(level.place);
      if (stack.empty()) stack.push_back(&places->add(RecordedPlace{}));

      const Scale& scale = scales[{row.table, row.kind}];
      Weights weights;
      weights.add(Weight::samples, 1);
      if (scale.weight) weights.add(*scale.weight, row.weight);
      for (std::size_t i = 0; i < values->counts[row.counts]; ++i)
        weights.add(scale.counters[i], values->counts[row.counts + 1 + i]);
      visit({.time_ns = row.time_ns,
             .cpu = row.cpu,
             .pid = row.pid,
             .tid = tid_of(*values, row.thread),
             .event = scale.event,
             .period = row.weight,
             .places = stack,
             .comm = values->texts[values->threads[row.thread].name],
             .weights = &weights});
    }
  }
};

}  // namespace

void SampleTables::begin(const Table& table) {
  const bool is_raw = table.schema == "time-sample";
  columns_ = {table.column("time"),
              table.column("thread"),
              table.column("process"),
              table.column(is_raw ? "core-index" : "core"),
              table.column("weight"),
              table.column("cp-kernel-callstack"),
              table.column(is_raw ? "cp-user-callstack" : "stack"),
              table.column("counters-array"),
              table.column("sample-type")};
  tables_.push_back({table});
}

bool SampleTables::add(std::span<const Cell> cells, const Values& values) {
  bool is_sound = cells[columns_.time].is(Kind::number);
  const auto value = [&](std::size_t column, Kind kind, std::uint64_t otherwise = 0) {
    is_sound = is_sound && (cells[column].is(kind) || cells[column].is(Kind::missing));
    return cells[column].is(kind) ? cells[column].value : otherwise;
  };
  CounterTable& table = tables_.back();
  const bool is_pmi = cells[columns_.weight].is(Kind::event_count);
  const auto thread = static_cast<std::uint32_t>(value(columns_.thread, Kind::thread));
  const Row row{cells[columns_.time].value,
                value(columns_.weight, is_pmi ? Kind::event_count : Kind::number,
                      table.table.schema == "time-sample" ? 1 : 0),
                value(columns_.kernel_stack, Kind::stack),
                value(columns_.stack, Kind::stack),
                value(columns_.counts, Kind::counts),
                thread,
                static_cast<std::int32_t>(value(columns_.process, Kind::process, values.threads[thread].pid)),
                static_cast<std::int32_t>(value(columns_.core, Kind::number, unknown_id)),
                static_cast<std::uint32_t>(tables_.size() - 1),
                static_cast<std::uint32_t>(value(columns_.kind, Kind::text))};
  if (!is_sound) return false;
  if (is_pmi && !table.pmi_threshold) table.pmi_threshold = row.weight;
  table.counters = std::max<std::size_t>(table.counters, values.counts[row.counts]);
  if (row.pid > 0) table.pids.insert(row.pid);
  rows_.push_back(row);
  return true;
}

void SampleTables::move_into(Recording& recording, const std::shared_ptr<const Values>& values,
                             const CounterNamer& namer) {
  recording.samples = rows_.size();
  const auto samples = std::make_shared<Samples>(Samples{
      values, recording.places, {*values, *recording.places, Backtraces::Leaves::biased}, std::move(rows_)});
  SampleSource& source = recording.sample_source;
  Measures measures{.common = {Weight::samples}};
  for (const Row& row : samples->rows) {
    const auto [entry, is_new] = samples->scales.try_emplace({row.table, row.kind});
    if (!is_new) continue;
    const CounterTable& table = tables_[row.table];
    const ListedTable names =
        table.counters > 0 || table.pmi_threshold ? namer.name(table, recording) : ListedTable{};
    entry->second = scale_for(table, names, values->texts[row.kind], source.events, measures);
  }
  for (const SampledEvent& event : source.events) recording.events.push_back(event.name);
  for (const std::string& counter : measures.counters)
    find_or_add(recording.events, counter, std::identity());
  source.measures = std::move(measures);
  source.for_each = [samples](const SampleSource::Visitor& visit) { samples->for_each(visit); };
}

}  // namespace tracedec::apple
