#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "perf_file.h"
#include "support/files.h"

namespace tracedec::test {
namespace {

Recording read_outside(const std::string& name) { return read(read_file(outside_recording(name))); }

std::uint64_t total_records(const Recording& recording) {
  std::uint64_t total = 0;
  for (const auto& [name, count] : recording.records) total += count;
  return total;
}

TEST_CASE("real recordings have the counts that other tools find" * doctest::skip(no_outside_recordings())) {
  struct Expected {
    std::string name;
    std::uint64_t records;
    std::uint64_t samples;
  };
  // From `perf report --stats`; for the lpd files, which perf 6.1 cannot read, from a walk over the record
  // headers after unpacking with the zstd program.
  const std::vector<Expected> table{
      {"intel-pt/aux-sample-ptwrite.data", 282, 252},
      {"intel-pt/percpu-kernel.data", 257, 15},
      {"intel-pt/percpu-kernel-pipe.data", 667, 11},
      {"perf-container/lpd.sleep.compressed.data", 96, 8},
      {"perf-container/lpd.sleep.compressed.pipe.data", 119, 8},
      {"perf-container/lpd.sleep.compressed2.data", 21, 7},
      {"perf-container/lpd.sleep.compressed2.pipe.data", 210, 7},
      {"perf-container/lpd.sleep.data", 20, 7},
      {"perf-container/quipper.ctx_switch_namespaces-4.14.data", 42, 2},
      {"perf-container/quipper.group_desc-4.14.data", 50, 13},
      {"perf-container/quipper.i686-3.4.data", 2499, 703},
      {"perf-container/quipper.lost_samples-4.4.data", 243, 191},
      {"perf-container/quipper.piped.header_features_aligned-6.12.data", 45, 9},
      {"perf-container/quipper.piped.no_attr_ids-4.14.data", 57, 7},
      {"perf-container/quipper.singleprocess-3.4.data", 132, 77},
  };
  for (const Expected& expected : table) {
    CAPTURE(expected.name);
    const Recording recording = read_outside(expected.name);
    CHECK(total_records(recording) == expected.records);
    CHECK(recording.samples == expected.samples);
    CHECK(recording.unknown_records == 0);
    CHECK(recording.losses.empty());
    CHECK(recording.sideband.timed);
    CHECK(recording.warnings.size() == (expected.name.ends_with("compressed2.pipe.data") ? 1 : 0));
  }
}

TEST_CASE("a real per-cpu recording agrees with perf's dump" * doctest::skip(no_outside_recordings())) {
  const Recording recording = read_outside("intel-pt/percpu-kernel.data");
  CHECK(recording.aux_records == 10);
  CHECK(recording.events == std::vector<std::string>{"intel_pt//", "cycles", "dummy:u", "dummy:u"});
  CHECK(recording.time_conversion.value().reference_ticks == 0xbc4cd519a6);
  CHECK(recording.sideband.switches.size() == 152 + 2);
  CHECK(recording.sideband.mappings.size() == 56 + 10);
  CHECK(recording.sideband.mappings.at(0).build_id == "672679ceaecf17b7a879e56c56802afc568aa242");
  REQUIRE(recording.streams.size() == 2);
  CHECK(recording.streams[0].size() == 0x2fd0);
  CHECK(recording.streams[1].size() == 0x21a00);
  CHECK(recording.streams[1].cpu == 3);
  CHECK(recording.streams[1].runs.size() == 1);
  CHECK(recording.streams[1].registers.at("model") == 78);
}

TEST_CASE("real AUX samples become one stream" * doctest::skip(no_outside_recordings())) {
  const Recording recording = read_outside("intel-pt/aux-sample-ptwrite.data");
  const TraceStream& stream = recording.streams.at(0);
  CHECK(stream.size() + stream.padding == 252 * 8192);
  CHECK(stream.runs.at(0).tid == unknown_id);  // The switch records say who ran.
  CHECK(stream.registers.at("branch") == 0);
}

TEST_CASE("simulated recordings give the simulator's bytes and losses" *
          doctest::skip(no_outside_recordings())) {
  // A loss can span threads, so the number of truncated records is taken from perf's dump.
  const std::map<std::string, std::size_t> truncated{
      {"pt-lose", 8}, {"pt-percpu-lose", 4}, {"pt-percpu", 0}, {"pt-split-packets", 0}, {"etm-lose", 8}};
  for (const auto& entry : truncated) {
    const std::string& name = entry.first;
    CAPTURE(name);
    const auto truth =
        nlohmann::json::parse(read_file(outside_recording("simulated/" + name + "/truth.json")));

    const Recording recording = read_outside("simulated/" + name + "/perf.data");
    std::uint64_t bytes = 0;
    std::size_t losses = recording.losses.size();
    for (const TraceStream& stream : recording.streams) {
      // The simulator counts CoreSight frames whole.
      bytes += stream.size() + (stream.trace_id ? stream.padding : 0);
      for (const TraceRun& run : stream.runs) losses += run.losses_after.size();
    }
    CHECK(bytes == truth["trace_bytes"].get<std::uint64_t>());
    CHECK(recording.aux_records == truth["aux_records"].get<std::uint64_t>());
    CHECK(recording.aux_lost == entry.second);
    CHECK(losses == entry.second);
  }
}

}  // namespace
}  // namespace tracedec::test
