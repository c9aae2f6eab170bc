#include "formats/perf/features.h"

#include <algorithm>
#include <array>
#include <string_view>

#include <fmt/core.h>

#include "formats/cursor.h"

namespace tracedec::perf {
namespace {

std::string plain_text(Cursor& fields) { return fields.counted_text(); }

std::string online_cpus(Cursor& fields) {
  fields.skip(4);  // Those present, online or not.
  return std::to_string(fields.u32());
}

std::string command_line(Cursor& fields) {
  std::string line;
  for (std::uint32_t left = fields.u32(); left > 0 && fields.ok(); --left) {
    line += fields.counted_text();
    if (left > 1) line += ' ';
  }
  return line;
}

std::string compression(Cursor& fields) {
  constexpr std::uint32_t zstd = 1;
  fields.skip(4);  // version
  const std::uint32_t method = fields.u32();
  const std::uint32_t level = fields.u32();
  return method == zstd ? fmt::format("zstd level {}", level) : std::string();
}

/// simpleperf's own section is a list of keys and values.
std::string simpleperf_version(Cursor& fields) {
  while (!fields.rest().empty()) {
    const std::string key = fields.terminated_text();
    std::string value = fields.terminated_text();
    if (key == "simpleperf_version") return value;
  }
  return "unknown";
}

struct Fact {
  std::uint64_t feature;
  std::string_view key;
  std::string (*read)(Cursor&);
};

constexpr auto known_facts = std::to_array<Fact>({
    {hostname_feature, "hostname", plain_text},
    {release_feature, "os_release", plain_text},
    {version_feature, "perf_version", plain_text},
    {arch_feature, "arch", plain_text},
    {cpu_count_feature, "cpus", online_cpus},
    {cpu_description_feature, "cpu_description", plain_text},
    {cpuid_feature, "cpuid", plain_text},
    {command_line_feature, "command_line", command_line},
    {compression_feature, "compression", compression},
    {simpleperf_feature, "simpleperf_version", simpleperf_version},
});

const Fact* find_fact(std::uint64_t feature) {
  const auto* found = std::ranges::find(known_facts, feature, &Fact::feature);
  return found != known_facts.end() ? found : nullptr;
}

bool is_read(std::uint64_t feature) {
  return feature == build_id_feature || feature == event_description_feature || feature == pmu_feature ||
         feature == folder_feature || feature == bpf_feature || find_fact(feature) != nullptr;
}

}  // namespace

bool Features::add_sections(const File& file, const FileHeader& header) {
  if (!header.data_end || header.features.none()) return true;
  const auto table =
      read_section(file, {.offset = *header.data_end, .size = header.features.count() * Section::length});
  if (!table) return false;

  bool whole = true;
  Cursor entries(*table);
  for (std::size_t feature = 0; feature < header.features.size(); ++feature) {
    if (!header.features[feature]) continue;
    const Section section{.offset = entries.u64(), .size = entries.u64()};
    // Some writers announce a feature and leave its section empty.
    if (!is_read(feature) || section.size == 0) continue;
    const auto contents = read_section(file, section);
    if (!contents || !add(feature, *contents)) whole = false;
  }
  return whole;
}

bool Features::add_record(Bytes body) {
  Cursor fields(body);
  const std::uint64_t feature = fields.u64();
  // The record that closes the list is empty, and its number depends on perf's version.
  return fields.ok() && (fields.rest().empty() || add(feature, fields.rest()));
}

bool Features::add(std::uint64_t feature, Bytes contents) {
  if (feature == build_id_feature) return build_ids.add_section(contents);
  if (feature == event_description_feature) return add_event_names(contents);
  if (feature == pmu_feature) return add_pmus(contents);
  if (feature == bpf_feature) return bpf_programs.add_section(contents);
  if (feature == folder_feature) spread_over_folder = Cursor(contents).u64() > 0;

  const Fact* fact = find_fact(feature);
  if (fact == nullptr) return true;
  Cursor fields(contents);
  std::string text = fact->read(fields);
  if (fields.ok() && !text.empty()) fact_by_feature_[feature] = std::move(text);
  return fields.ok();
}

bool Features::add_event_names(Bytes contents) {
  Cursor fields(contents);
  const std::uint32_t count = fields.u32();
  const std::uint32_t attr_size = fields.u32();
  event_names.clear();
  while (fields.ok() && event_names.size() < count) {
    fields.skip(attr_size);
    const std::uint32_t ids = fields.u32();
    event_names.push_back(fields.counted_text());
    fields.skip(ids, 8);
  }
  return fields.ok();
}

bool Features::add_pmus(Bytes contents) {
  Cursor fields(contents);
  for (std::uint32_t left = fields.u32(); left > 0 && fields.ok(); --left) {
    const std::uint32_t type = fields.u32();
    std::string name = fields.counted_text();
    if (fields.ok()) pmus[type] = std::move(name);
  }
  return fields.ok();
}

std::vector<std::pair<std::string, std::string>> Features::facts() const {
  std::vector<std::pair<std::string, std::string>> facts;
  facts.reserve(fact_by_feature_.size());
  for (const auto& [feature, text] : fact_by_feature_) facts.emplace_back(find_fact(feature)->key, text);
  return facts;
}

bool Features::from_simpleperf() const { return fact_by_feature_.contains(simpleperf_feature); }

std::string Features::cpuid() const { return fact(cpuid_feature); }
std::string Features::os_release() const { return fact(release_feature); }

std::string Features::fact(std::uint64_t feature) const {
  const auto found = fact_by_feature_.find(feature);
  return found != fact_by_feature_.end() ? found->second : std::string();
}

}  // namespace tracedec::perf
