#include "formats/apple/export.h"

#include <fmt/format.h>

#include "formats/apple/interval_tables.h"
#include "formats/apple/sample_tables.h"
#include "formats/xml/parser.h"

namespace tracedec::apple {
namespace {

/// Reads samples, of which there are few, until it is clear that the export is of calls.
struct Survey final : TableVisitor {
  bool table(const Table& table) override {
    if (std::ranges::count(schemas, table.schema) == 0) schemas.push_back(table.schema);
    present = table.schema;
    if (present == intervals_schema || present == gaps_schema) return true;
    // Two kinds of table would count the same samples twice.
    if (!is_known(present) || (!samples.empty() && present != sampled)) return false;
    sampled = present;
    samples.begin(table);
    return true;
  }

  bool row(std::span<const Cell> cells, std::uint64_t /*offset*/) override {
    if (present == sampled) return samples.add(cells, *values);
    (present == gaps_schema ? has_gaps : has_intervals) = true;
    return true;
  }

  void loss(const TraceLoss& loss) override { losses.push_back(loss); }
  bool is_open() const override { return !has_intervals; }

  std::shared_ptr<Values> values = std::make_shared<Values>();
  std::vector<std::string> schemas;
  std::string present;
  std::string sampled;
  SampleTables samples;
  std::vector<TraceLoss> losses;
  bool has_intervals = false;
  bool has_gaps = false;
};

Error why_empty(const Survey& survey, const File& file) {
  const auto known = std::ranges::find_if(survey.schemas, is_known);
  if (known == survey.schemas.end() && !survey.schemas.empty() && !survey.schemas.front().empty()) {
    return {fmt::format("the schema {} is not known; export one of: {}", fmt::join(survey.schemas, ", "),
                        fmt::join(known_schemas, ", "))};
  }
  if (const auto toc = survey.schemas.empty() ? read_toc(file) : std::nullopt) return advice_for(*toc);
  if (!survey.losses.empty()) {
    return {fmt::format("has no row that can be read: at offset {}, {}", survey.losses.front().input_offset,
                        survey.losses.front().detail)};
  }
  if (known != survey.schemas.end())
    return {fmt::format("the {} table has no rows; check that the target ran while it was recorded", *known)};
  return {"holds no table with a schema; check the --xpath against what xctrace export --toc lists"};
}

}  // namespace

bool recognises_export(Bytes head) {
  const std::string root = xml::root_of(head);
  if (root == "trace-query-result" || root == "trace-toc") return true;
  // Some scripts put the run's description in front of its tables.
  const std::string_view text = as_text(head);
  return root == "info" && (text.find("<target") != std::string_view::npos ||
                            text.find("<trace-query-result") != std::string_view::npos);
}

Result<Recording> read_export(const std::shared_ptr<File>& file, const std::string& folder,
                              const Options& options) {
  Survey survey;
  read_tables(*file, *survey.values, survey);
  Recording recording{.format = "xctrace export", .files = {file}};
  if (survey.has_intervals || (survey.has_gaps && survey.samples.empty())) {
    recording.facts.emplace_back("schema", survey.has_intervals ? intervals_schema : gaps_schema);
    recording.call_source = calls_in(file, recording.places);
    return recording;
  }
  if (survey.samples.empty()) return why_empty(survey, *file);

  const auto namer = CounterNamer::open(*file, survey.sampled == counters_schema ? folder : "", options.toc);
  if (!namer) return namer.error();
  recording.facts.emplace_back("schema", survey.sampled);
  for (const std::string& schema : survey.schemas) {
    if (schema != survey.sampled) recording.warnings.push_back(left_out(schema, survey.sampled));
  }
  recording.losses = std::move(survey.losses);
  survey.samples.move_into(recording, survey.values, *namer);
  return recording;
}

}  // namespace tracedec::apple
