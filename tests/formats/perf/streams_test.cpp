#include <doctest/doctest.h>

#include "perf_file.h"

namespace tracedec::test {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t truncated = PERF_AUX_FLAG_TRUNCATED;

PerfFile pt_file(std::uint64_t sample_type = without_time, const PtInfo& info = {}) {
  PerfFile file({pt_event(sample_type)});
  file.pt_info(info);
  return file;
}

std::string only_stream(const PerfFile& file) {
  const Recording recording = read(file);
  REQUIRE(recording.streams.size() == 1);
  CHECK(recording.losses.empty());
  return sketch(recording.streams[0]);
}

TEST_CASE("chunks that continue each other are one run, without their padding") {
  PerfFile file = pt_file();
  file.comm("a");
  file.trace(0, "abc");
  const std::uint64_t second = file.trace(3, "defghijk");
  file.trace(11, "lm\0"sv);
  file.aux(0, 14);
  const Recording recording = read(file);
  const TraceStream& stream = recording.streams.at(0);
  CHECK(sketch(stream) == "abcdefghijklm.");
  CHECK(stream.padding == 10);
  CHECK(stream.protocol == "pt");
  CHECK(stream.cpu == unknown_id);
  CHECK(stream.runs[0].pid == 10);
  CHECK(stream.runs[0].tid == 11);
  CHECK(stream.runs[0].input_offset(4) == second + 1);
  CHECK(fact(recording, "trace_mode") == "per-thread");
  CHECK(fact(recording, "trace_type") == "intel_pt");
}

TEST_CASE("each CPU's buffer is a stream whose runs name no thread") {
  PerfFile file = pt_file(with_time);
  file.trace(0, "BBBBBBBB", {.index = 1, .cpu = 5});
  file.trace(0, "aaaaaaaa", {.index = 0, .cpu = 2});
  file.trace(8, "CCCCCCCC", {.index = 1, .cpu = 5});
  const Recording recording = read(file);
  CHECK(sketch(recording.streams.at(0)) == "aaaaaaaa");
  CHECK(sketch(recording.streams.at(1)) == "BBBBBBBBCCCCCCCC");
  CHECK(recording.streams[1].cpu == 5);
  CHECK(recording.streams[1].runs[0].tid == unknown_id);
  CHECK(fact(recording, "trace_mode") == "per-cpu");
}

TEST_CASE("a truncated AUX record ends the run at its last byte, even inside a chunk") {
  for (const std::uint64_t sample_type : {without_time, with_time}) {
    PerfFile file = pt_file(sample_type);
    file.aux(0, 3, truncated, {.time = 700});
    const std::uint64_t payload = file.trace(0, "abcdefghij");
    file.aux(3, 7, truncated);
    const Recording recording = read(file);
    CHECK(sketch(recording.streams.at(0)) == "abc!|~defghij!");
    CHECK(recording.aux_records == 2);
    CHECK(recording.aux_lost == 2);

    const TraceLoss& loss = recording.streams[0].runs[0].losses_after[0];
    CHECK(loss.input_offset == payload + 3);
    CHECK(loss.tid == 11);
    CHECK(loss.time_ns == (sample_type == with_time ? std::optional<std::uint64_t>(700) : std::nullopt));
  }
}

TEST_CASE("each truncated AUX record is exactly one loss") {
  PerfFile file = pt_file();
  file.trace(0, "abcde");
  SUBCASE("of size 0, at the start and after another") {
    file.aux(0, 0, truncated);
    file.aux(0, 5, truncated);
    file.aux(5, 0, truncated);
    CHECK(only_stream(file) == "!|~abcde!!");
  }
  SUBCASE("with a hole after it") {
    file.aux(0, 5, truncated);
    file.trace(100, "ABCDEFGH");
    CHECK(only_stream(file) == "abcde!|~ABCDEFGH");
  }
  SUBCASE("flagged partial too") {
    file.aux(0, 5, truncated | PERF_AUX_FLAG_PARTIAL);
    CHECK(only_stream(file) == "abcde!");
  }
  SUBCASE("whose bytes are not in the file") {
    file.aux(0, 5);
    file.aux(5, 100, truncated);
    CHECK(only_stream(file) == "abcde!");
  }
}

TEST_CASE("losses that no truncated record announces") {
  PerfFile file = pt_file();
  const std::uint64_t payload = file.trace(0, "abcde");
  SUBCASE("a hole, with nothing to tell padding from trace") {
    file.trace(100, "ABCDEFGH");
    CHECK(only_stream(file) == "abcde!|~ABCDEFGH");
  }
  SUBCASE("a hole that AUX records describe") {
    file.aux(0, 5);
    file.aux(5, 45);
    file.aux(50, 50);
    file.trace(100, "ABCDEFGH");
    CHECK(only_stream(file) == "abcde!|~ABCDEFGH");
  }
  SUBCASE("offsets that start again") {
    file.trace(0, "ABCDEFGH");
    CHECK(only_stream(file) == "abcde!|~ABCDEFGH");
  }
  SUBCASE("an AUX record that reaches past the last chunk") {
    file.aux(0, 50);
    CHECK(only_stream(file) == "abcde!");
  }
  SUBCASE("the partial flag") {
    file.aux(0, 5, PERF_AUX_FLAG_PARTIAL);
    file.trace(5, "ABCDEFGH");
    CHECK(only_stream(file) == "abcde!|~ABCDEFGH");
  }
  const Recording recording = read(file);
  CHECK(recording.aux_lost == 0);
  CHECK(recording.streams[0].runs[0].losses_after.at(0).input_offset == payload + 5);
}

TEST_CASE("bytes that are not zero are never padding") {
  PerfFile file = pt_file();
  file.aux(0, 5);
  file.trace(0, "abcdefgh");
  CHECK(only_stream(file) == "abcdefgh");
}

TEST_CASE("a buffer that an earlier file began starts anywhere, without a loss") {
  PerfFile file = pt_file();
  file.trace(4096, "abcdefgh");
  CHECK(only_stream(file) == "~abcdefgh");
}

TEST_CASE("an AUX record finds its stream by ID_INDEX, else by CPU or thread") {
  PerfFile file = pt_file(with_time);
  Buffer first{.index = 0, .tid = 11};
  Buffer second{.index = 1, .tid = 12};
  SUBCASE("ID_INDEX") {
    file.add(record(id_index, Fields().words({2, 1, 0, ~0ULL, 11, 2, 1, ~0ULL, 12})));
    file.aux(0, 4, truncated, {.tid = 11, .id = 2});
  }
  SUBCASE("thread") { file.aux(0, 4, truncated, {.tid = 12}); }
  SUBCASE("CPU") {
    first.cpu = 4;
    second.cpu = 6;
    file.aux(0, 4, truncated, {.tid = 11, .cpu = 6});
  }
  file.trace(0, "abcdefgh", first);
  file.trace(0, "ABCDEFGH", second);
  const Recording recording = read(file);
  CHECK(sketch(recording.streams.at(0)) == "abcdefgh");
  CHECK(sketch(recording.streams.at(1)) == "ABCD!|~EFGH");
}

TEST_CASE("an AUX record without a sample_id belongs to the only stream") {
  PerfFile file = pt_file(0);
  file.aux(0, 4, truncated);
  file.trace(0, "abcdefgh");
  CHECK(only_stream(file) == "abcd!|~efgh");
}

TEST_CASE("losses of a buffer that was never saved belong to the recording") {
  PerfFile file = pt_file(with_time);
  file.trace(0, "abcdefgh", {.cpu = 0});
  const std::uint64_t flagged = file.aux(0, 4, truncated, {.cpu = 1});
  const std::uint64_t absent = file.aux(4, 4, 0, {.cpu = 1});
  file.aux(8, 0, 0, {.cpu = 1});
  const Recording recording = read(file);
  CHECK(sketch(recording.streams.at(0)) == "abcdefgh");
  REQUIRE(recording.losses.size() == 2);
  CHECK(recording.losses[0].input_offset == flagged);
  CHECK(recording.losses[1].input_offset == absent);
  CHECK(recording.aux_lost == 1);
}

TEST_CASE("a snapshot continues one that ends where it begins, and otherwise trace was overwritten") {
  for (const bool said_by_info : {true, false}) {
    PerfFile file = pt_file(without_time, {.snapshot = said_by_info});
    file.aux(0, 5000, PERF_AUX_FLAG_PARTIAL | (said_by_info ? 0 : PERF_AUX_FLAG_OVERWRITE));
    file.trace(0, "abcdefgh");
    file.trace(8, "ijklmnop");
    file.trace(100, "ABCDEFGH");
    CHECK(only_stream(file) == "~abcdefghijklmnop|~ABCDEFGH");
    CHECK(fact(read(file), "trace_mode") == "snapshot");
    CHECK(read(file).streams.at(0).runs.at(0).losses_after.at(0).cause == GapCause::overwritten);
  }
}

TEST_CASE("untimed trace takes its moments from the AUX records that announce it") {
  PerfFile file = pt_file();
  const std::uint64_t first = file.aux(0, 3);
  file.mmap("/between");
  const std::uint64_t second = file.aux(3, 7);
  file.trace(0, "abcdefgh");
  const std::uint64_t auxtrace_record = file.end();
  file.trace(8, "ijklmnop");
  const Recording recording = read(file);
  const TraceRun& run = recording.streams.at(0).runs.at(0);
  CHECK(run.moment(2) == first);
  CHECK(run.moment(3) == second);
  CHECK(run.moment(9) == second);
  CHECK(run.moment(10) == auxtrace_record);
}

TEST_CASE("timed trace has the time at which it was copied as its moment") {
  PerfFile file = pt_file(with_time, {.shift = 1, .multiplier = 6, .zero = 1000});
  file.trace(0, "abcdefgh", {.reference = 100});
  CHECK(read(file).streams.at(0).runs.at(0).moment(0) == 1300);
}

TEST_CASE("other kinds of trace are named and have no registers") {
  for (const auto& [type, protocol] :
       {std::pair(3, "cs_etm"), std::pair(4, "arm_spe"), std::pair(99, "unknown")}) {
    PerfFile file({pt_event(with_time)});
    file.add(record(auxtrace_info, Fields().u32(type).u32(0).words({pt_pmu, 1, 1, 1, 1, pt_tsc})));
    file.trace(0, "abcdefgh");
    const Recording recording = read(file);
    CHECK(recording.streams.at(0).protocol == protocol);
    CHECK(recording.streams[0].registers.empty());
    CHECK_FALSE(recording.sideband.timed);
  }
}

}  // namespace
}  // namespace tracedec::test
