// Real exports, against what the projects that published them read there.

#include <algorithm>

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "exports.h"

namespace tracedec::test::xctrace {
namespace {

using nlohmann::json;

std::string real(const std::string& name) { return ' ' + word(outside_recording("apple/" + name)); }

/// As JMH writes it: time, weight, the leaf's address as it is in the table, symbol, image and counters.
std::string as_jmh(const json& sample, const std::vector<std::string>& counters, bool has_frames) {
  const auto text = [&](const char* key) {
    return sample[key].is_null() ? "" : sample[key].get<std::string>();
  };
  const std::uint64_t address =
      sample["ip"].is_null() ? 0 : std::stoull(text("ip"), nullptr, 16) + (has_frames ? 1 : 0);
  std::string image = std::filesystem::path(text("image")).filename();
  if (!has_frames && !text("sym").starts_with("0x")) image = "[unknown]";
  std::vector<std::string> counts;
  counts.reserve(counters.size());
  for (const std::string& counter : counters) counts.push_back(sample["counters"].at(counter).dump());
  return fmt::format("{};{};{:#x};{};{};{}", sample["time"].dump(), sample["period"].dump(), address,
                     text("sym"), image, fmt::join(counts, " "));
}

TEST_CASE("JMH's tables agree row by row" * doctest::skip(no_outside_recordings())) {
  for (const auto& [name, counters] : std::vector<std::pair<std::string, std::vector<std::string>>>{
           {"counters-profile", {"L1D_CACHE_MISS_LD", "MEM_LOAD_RETIRED.L1_HIT"}},
           {"counters-time-profile", {"counter0", "counter1"}},
           {"cpu-profile", {}},
           {"cpu-profile.xcode26.4.1", {}},
           {"time-profile", {}},
           {"time-profile.xcode12.5", {}},
           {"time-profile.xcode26.4.1", {}}}) {
    const auto expected = split(read_file(outside_recording("apple/jmh/" + name + ".csv")));
    const auto samples = objects_from("inline-synth" + real("jmh/" + name + ".xml"));
    REQUIRE(samples.size() == expected.size());
    for (std::size_t i = 0; i < samples.size(); ++i)
      CHECK(as_jmh(samples[i], counters, !name.ends_with("12.5")) == expected[i]);
  }
}

TEST_CASE("inferno's stacks agree" * doctest::skip(no_outside_recordings())) {
  auto stacks = split(run("export --to folded --full-names -o -" + real("inferno/basic.xml")).out);
  std::ranges::sort(stacks);
  CHECK(stacks == split(read_file(outside_recording("apple/inferno/results/basic.folded"))));
}

TEST_CASE("real excerpts give their figures" * doctest::skip(no_outside_recordings())) {
  CHECK(run("export --to folded -o -" + real("topdown-profiler/apple_processor_intervals_m6.xml")).out ==
        "main 28\nmain;0x104120460 8\nmain;0x10412046c 499996\n");
  CHECK(contains(run("report" + real("topdown-profiler/apple_processor_gaps_m6.xml")).err, "1 not-recorded"));
  CHECK(objects_from("inline-synth" + real("topdown-profiler/apple_fixed_profile_m6.xml")).size() == 5);
  CHECK(objects_from("inline-synth" + real("xct2cli/time-sample.xml")).size() == 39);
  CHECK(objects_from("inline-synth" + real("xctrace-query-mcp/time-sample.xcode27.xml")).size() == 4);
  CHECK(contains(run("report" + real("xctrace-query-mcp/detected-fs-antipattern.xcode27.xml")).err,
                 "the schema detected-fs-antipattern is not known"));
}

}  // namespace
}  // namespace tracedec::test::xctrace
