#include <doctest/doctest.h>

#include "formats/coresight/framer.h"
#include "formats/perf/perf_file.h"
#include "support/files.h"

namespace tracedec::test {
namespace {

constexpr std::uint64_t etm3 = 0x3030303030303030;
constexpr std::uint64_t etm4 = 0x4040404040404040;
constexpr std::uint64_t ete = 0x5050505050505050;
constexpr std::uint64_t truncated = 1;
constexpr std::uint64_t overwrite = 2;
constexpr std::uint64_t partial = 4;
constexpr std::uint64_t collision = 8;
constexpr std::uint64_t unframed = 0x100;
constexpr std::uint32_t hw_id_record = 21;
constexpr Buffer cpu0{.index = 0, .cpu = 0};
constexpr Buffer cpu1{.index = 1, .cpu = 1};

using Words = std::vector<std::uint64_t>;

Words etm4_unit(std::uint64_t cpu, std::uint64_t config = 0, std::uint64_t time_source = 0) {
  return {etm4, cpu, 8, config, 0x10 + 2 * cpu, 0x28000ea1, 0x4100f403, 0x488, 0, 0xcc, time_source};
}

PerfFile etm_file(const std::vector<Words>& units = {etm4_unit(0), etm4_unit(1)}, std::uint64_t version = 2,
                  std::uint64_t config = 0, bool snapshot = false) {
  PerfFile file({pt_event(with_time, config)});
  Fields info;
  info.u32(3).u32(0).u64(version).u32(std::ssize(units)).u32(pt_pmu).u64(snapshot ? 1 : 0);
  for (const Words& unit : units) info.words(unit);
  file.add(record(auxtrace_info, info));
  return file;
}

std::size_t aux_lost_gaps(const Recording& recording) {
  std::size_t gaps = recording.losses.size();
  for (const TraceStream& stream : recording.streams) {
    for (const TraceRun& run : stream.runs) gaps += run.losses_after.size();
  }
  return gaps;
}

TEST_CASE("cs_etm: a thread's buffer has a stream for each CPU and a run for each AUX record") {
  PerfFile file = etm_file();
  file.comm("program");
  file.aux(0, 16, 0, {.time = 600});
  file.aux(16, 16, 0, {.time = 700, .cpu = 1});
  file.aux(32, 32, 0, {.time = 800});
  const std::string bytes =
      frames({{0x10, "one"}}) + frames({{0x12, "two"}}) + frames({{0x10, "spans the copies"}, {0x20, "?"}});
  const std::uint64_t offset = file.trace(0, bytes.substr(0, 48));
  file.trace(48, bytes.substr(48));

  const Recording recording = read(file);
  REQUIRE(recording.streams.size() == 3);
  CHECK(recording.streams[0].protocol == "unknown");
  const TraceStream& first = recording.streams[1];
  CHECK(sketch(first) == "~one|spans the copies");
  CHECK(sketch(recording.streams[2]) == "~two");
  CHECK(recording.streams[2].cpu == 1);
  CHECK(recording.streams[0].padding == 64 - 23);
  CHECK(first.runs[0].input_offset(0) == offset + 1);
  CHECK(first.runs[1].moment(0) == 800);
  CHECK(first.runs[1].pid == 10);
  CHECK(first.runs[1].tid == 11);
  CHECK(fact(recording, "trace_mode") == "per-thread");
}

TEST_CASE("cs_etm: a sink with frames loses the start of a record, once") {
  PerfFile file = etm_file();
  file.aux(0, 16);
  file.aux(16, 32, truncated);
  file.aux(48, 32);
  file.aux(80, 0, truncated);
  file.aux(80, 16, partial);
  const std::uint64_t offset = file.trace(0,
                                          frames({{0x10, "a"}}) + barrier + frames({{0x10, "b"}}) + barrier +
                                              frames({{0x10, "c"}}) + frames({{0x10, "d"}}),
                                          cpu0);
  const Recording recording = read(file);
  CHECK(sketch(recording.streams.at(0)) == "~a!|~b!|~c!|~d!");
  CHECK(recording.streams[0].runs[0].losses_after[0].input_offset == offset + 16);
  CHECK(recording.aux_lost == 2);
}

TEST_CASE("cs_etm: without a barrier, what is lost follows the record") {
  PerfFile file = etm_file();
  file.aux(0, 16, truncated);
  file.aux(0, 3, unframed | truncated, {.cpu = 1});
  file.aux(3, 3, unframed | collision, {.cpu = 1});
  file.aux(6, 5, unframed, {.cpu = 1});
  file.trace(0, frames({{0x10, "framed"}}), cpu0);
  file.trace(0, "onetwo", cpu1);
  file.trace(6, "three", cpu1);
  const Recording recording = read(file);
  CHECK(sketch(recording.streams.at(0)) == "~framed!");
  CHECK(sketch(recording.streams.at(1)) == "~one!|~two!|~three");
  CHECK(recording.streams[1].padding == 5);
}

TEST_CASE("cs_etm: records without bytes are losses, and bytes without records are trace") {
  PerfFile file = etm_file();
  file.aux(0, 16);
  file.aux(16, 16);
  file.aux(32, 16, truncated);
  file.aux(48, 16);
  file.trace(0, frames({{0x10, "a"}}), cpu0);
  file.trace(48, frames({{0x10, "b"}}) + frames({{0x10, "c"}}), cpu0);
  CHECK(sketch(read(file).streams.at(0)) == "~a!!|~b|c");
}

TEST_CASE("cs_etm: in a snapshot, a record gives its end and wrapping is no loss") {
  PerfFile file = etm_file({etm4_unit(0)}, 2, 0, true);
  file.aux(64, 64, overwrite);
  file.aux(96, 32, overwrite);
  file.trace(48, frames({{0x10, "a"}}) + frames({{0x10, "b"}}) + frames({{0x10, "c"}}), cpu0);
  file.aux(128, 32, overwrite);
  file.trace(96, barrier + frames({{0x10, "d"}}), cpu0);
  CHECK(sketch(read(file).streams.at(0)) == "~a|~bc|~d");
}

TEST_CASE("cs_etm: announced IDs replace the header's, and belong to a sink") {
  PerfFile file = etm_file({etm4_unit(0), etm4_unit(1), etm4_unit(2), etm4_unit(3)});
  const auto announce = [&](std::int32_t cpu, std::uint64_t id, std::uint64_t sink) {
    file.add_with_id(hw_id_record, Fields().u64(std::uint64_t{1} << 56 | sink << 8 | id), {.cpu = cpu});
  };
  announce(0, 1, 0xaa);
  announce(2, 2, 0xaa);
  announce(1, 1, 0xbb);
  announce(3, 2, 0xbb);
  file.trace(0, frames({{1, "one"}, {2, "three"}, {0x12, "?"}}), cpu1);
  const Recording recording = read(file);
  REQUIRE(recording.streams.size() == 3);
  CHECK(recording.streams[0].protocol == "unknown");
  CHECK(recording.streams[1].cpu == 1);
  CHECK(recording.streams[2].cpu == 3);
  CHECK(recording.streams[2].registers.at("TRCTRACEIDR") == 2);
}

TraceStream only_stream(const Words& unit, std::uint64_t version = 2, std::uint64_t config = 0) {
  PerfFile file = etm_file({unit}, version, config);
  file.aux(0, 16);
  file.trace(0, frames({{0x10, "a"}}), cpu0);
  return read(file).streams.at(0);
}

TEST_CASE("cs_etm: registers are those that the hardware ran with") {
  constexpr std::uint64_t cycles_and_time = 0x10001000;
  const Words early{etm4, 0, cycles_and_time, 0x10, 0x28000ea1, 0x4100f403, 0x488, 0, 0xcc};
  CHECK(only_stream(early, 0, cycles_and_time).registers.at("TRCCONFIGR") == 0x810);
  const Words no_return_stack{etm4, 0, 7, 0x1000, 0x10, 0x28000ca1, 0x4100f403, 0x488, 0, 0xcc};
  CHECK(only_stream(no_return_stack, 1).registers.at("TRCCONFIGR") == 0);
  const TraceStream ptm = only_stream({etm3, 0, 0x30004000, 0x10, 0x34c01ac2, 0x411cf312}, 0);
  CHECK(ptm.protocol == "ptm");
  CHECK(ptm.registers.at("ETMCR") == 0x30000000);
  CHECK(only_stream({etm3, 0, 4, 0, 0x10, 0x344008f2, 0x410cf250}, 1).protocol == "etm3");
  CHECK(only_stream({ete, 0, 8, 0, 0x10, 0, 0, 0, 0, 0, 0x47705a13}).protocol == "ete");
  CHECK(only_stream({ete, 0, 8, 0, 0x10, 0, 0, 0, 0, 0, 0x47724a13}).protocol == "etm4");
  CHECK(only_stream(etm4_unit(0), 3).protocol == "cs_etm");
}

TEST_CASE("cs_etm: a CPU's AUX records name the thread only if the trace does not") {
  CHECK(only_stream(etm4_unit(0)).runs.at(0).tid == 11);
  CHECK(only_stream(etm4_unit(0, 0x40)).runs.at(0).tid == unknown_id);
  CHECK(only_stream(etm4_unit(0, 0x40)).registers.at("tid_in") == 1);
  CHECK(only_stream(etm4_unit(0, 0x8080)).registers.at("tid_in") == 2);
}

TEST_CASE("cs_etm: timestamps are time only if they come from the kernel's counter") {
  const auto conversion = [](std::uint64_t time_source) {
    PerfFile file = etm_file({etm4_unit(0, 0x800, time_source)});
    file.add(record(time_conv, Fields().words({0, 2, 1000, 0x1f0, 0xff, 0x0101})));
    return read(file).time_conversion;
  };
  CHECK_FALSE(conversion(0));
  REQUIRE(conversion(1));
  CHECK(conversion(1)->to_ns(0x10) == 1000 + 2 * 0x210);
}

TEST_CASE("simpleperf's files open and report their losses" * doctest::skip(no_outside_recordings())) {
  struct Expected {
    std::string name;
    std::uint64_t records, truncated, gaps, bytes;
    std::string protocol;
  };
  for (const Expected& expected : std::vector<Expected>{{"2019-08-02", 14, 0, 0, 663904, "etm4"},
                                                        {"kernel", 3, 2, 2, 39200, "etm4"},
                                                        {"with_recording_process", 4, 4, 4, 32736, "etm4"},
                                                        {"with_missing_aux_data", 6, 0, 6, 0, ""},
                                                        {"with_unformatted_trace", 7, 0, 0, 80, "ete"}}) {
    CAPTURE(expected.name);
    const Recording recording =
        read(read_file(outside_recording("coresight/simpleperf/perf_" + expected.name + ".data")));
    CHECK(recording.aux_records == expected.records);
    CHECK(recording.aux_lost == expected.truncated);
    CHECK(aux_lost_gaps(recording) == expected.gaps);
    CHECK(recording.warnings.empty());
    std::uint64_t bytes = 0;
    for (const TraceStream& stream : recording.streams) {
      CHECK(stream.protocol == expected.protocol);
      bytes += stream.size() + stream.padding;
    }
    CHECK(bytes == expected.bytes);
  }
}

}  // namespace
}  // namespace tracedec::test
