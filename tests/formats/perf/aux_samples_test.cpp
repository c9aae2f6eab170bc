#include <doctest/doctest.h>

#include "perf_file.h"
#include "support/text.h"

namespace tracedec::test {
namespace {

std::string sample(std::int32_t tid, std::int32_t cpu, std::string_view trace) {
  return record(PERF_RECORD_SAMPLE,
                Fields().u64(3).u32(10).u32(tid).u64(1303).u32(cpu).u32(0).u64(trace.size()).raw(trace));
}

std::string sample_without_cpu(std::int32_t tid, std::string_view trace) {
  return record(PERF_RECORD_SAMPLE, Fields().u64(3).u32(10).u32(tid).u64(trace.size()).raw(trace));
}

PerfFile sampling_file(std::uint64_t sample_type) {
  PerfFile file({pt_event(sample_type), event(sample_type | PERF_SAMPLE_AUX, {3})});
  file.pt_info({.shift = 1, .multiplier = 6, .zero = 1000});
  return file;
}

TEST_CASE("each AUX sample is a run in its CPU's stream") {
  PerfFile file = sampling_file(with_time);
  file.add(sample(11, 0, "abcdefgh"));
  const std::uint64_t first_end = file.add(sample(11, 1, "ABCDEFGH"));
  file.add(sample(12, 0, "ijklmnop"));
  file.add(sample(12, 0, ""));
  file.aux(0, 4096);
  const Recording recording = read(file);
  CHECK(recording.samples == 4);
  CHECK(recording.losses.empty());
  CHECK(sketch(recording.streams.at(0)) == "~abcdefgh|~ijklmnop");
  CHECK(sketch(recording.streams.at(1)) == "~ABCDEFGH");
  CHECK(recording.streams[1].cpu == 1);
  CHECK(recording.streams[0].runs[0].input_offset(0) == first_end - 8);
  CHECK(recording.streams[0].runs[1].pid == 10);
  CHECK(recording.streams[0].runs[1].tid == 12);
  CHECK(recording.streams[0].runs[1].moment(0) == 1303);
  CHECK(recording.time_conversion.value().reference_ticks == 101);
  CHECK(fact(recording, "trace_mode") == "samples");
}

TEST_CASE("where switches were recorded, they say whose an AUX sample's trace is") {
  PerfFile file = sampling_file(with_time);
  file.add_with_id(PERF_RECORD_SWITCH, {}, {.time = 1300});
  file.add(sample(12, 0, "abcdefgh"));
  CHECK(read(file).streams.at(0).runs.at(0).tid == unknown_id);
}

TEST_CASE("what AUX samples share from a sync point on is kept once") {
  const std::string psb = repeated("\x02\x82", 8);
  PerfFile file = sampling_file(with_time);
  file.add(sample(11, 0, "abcdefgh" + psb + "ijklm" + std::string(3, '\0')));
  file.add(sample(11, 0, "efgh" + psb + "ijklmnopqrst"));
  file.add(sample(11, 0, psb + "ijklmnoPQRSTUVWX"));
  const TraceStream stream = read(file).streams.at(0);
  CHECK(stream.runs.size() == 2);
  CHECK(stream.runs.at(0).size() == 8 + 16 + 12);
  CHECK(stream.padding == 3 + 4 + 16 + 5);
}

TEST_CASE("AUX samples without a CPU get it from ID_INDEX, or else a stream per thread") {
  PerfFile file = sampling_file(without_time);
  file.add(sample_without_cpu(11, "abcdefgh"));
  file.add(sample_without_cpu(12, "ABCDEFGH"));
  const Recording per_thread = read(file);
  CHECK(sketch(per_thread.streams.at(1)) == "~ABCDEFGH");
  CHECK(per_thread.streams[1].cpu == unknown_id);

  PerfFile indexed = sampling_file(without_time);
  indexed.add(record(id_index, Fields().words({1, 3, 0, 7, 11})));
  indexed.add(file.records());
  const Recording per_cpu = read(indexed);
  CHECK(sketch(per_cpu.streams.at(0)) == "~abcdefgh|~ABCDEFGH");
  CHECK(per_cpu.streams[0].cpu == 7);
}

TEST_CASE("AUX samples inside compressed records stay readable") {
  PerfFile file = sampling_file(with_time);
  const std::uint64_t packed =
      file.compress(sample(11, 0, "abcdefgh") + sample(11, 0, "ijklmnop"), compressed2).at(0);
  const Recording recording = read(file);
  CHECK(sketch(recording.streams.at(0)) == "~abcdefgh|~ijklmnop");
  CHECK(recording.streams[0].runs[1].input_offset(0) == packed);
}

TEST_CASE("the trace is found behind every other field of a sample") {
  constexpr std::uint64_t filler = 0x7777777777777777;
  constexpr std::uint64_t branch_counters = 1 << 19;
  Event everything = event(((PERF_SAMPLE_WEIGHT_STRUCT << 1) - 1) & ~PERF_SAMPLE_WEIGHT);
  perf_event_attr& attr = everything.attr;
  attr.sample_regs_user = 0b1011;
  attr.sample_regs_intr = 0b11;

  Fields body;
  body.words({1, filler}).u32(10).u32(11).words({500, filler, 1, filler}).u32(3).u32(0).u64(filler);
  const auto fill = [&](std::size_t count) { body.words(std::vector(count, filler)); };
  const auto counted = [&](std::uint64_t count, std::size_t words) {
    body.u64(count);
    fill(words);
  };
  SUBCASE("each as long as it gets") {
    attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_ID | PERF_FORMAT_LOST;
    attr.branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX | branch_counters;
    counted(2, 1 + 2 * 3);             // Counter values.
    counted(3, 3);                     // Call chain.
    body.u32(12).raw("twelve bytes");  // Raw data.
    counted(2, 1 + 2 * 3 + 2);         // Branches.
    counted(PERF_SAMPLE_REGS_ABI_64, 3);
    counted(16, 2 + 1);  // Stack.
    fill(3);             // Weight, data source, transaction.
    counted(PERF_SAMPLE_REGS_ABI_64, 2);
  }
  SUBCASE("each empty") {
    attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    fill(2);
    body.u64(0).u32(4).u32(0).words({0, PERF_SAMPLE_REGS_ABI_NONE, 0});
    fill(3);
    body.u64(PERF_SAMPLE_REGS_ABI_NONE);
  }
  fill(4);  // Physical address, cgroup, page sizes.
  body.u64(8).raw("abcdefgh");

  PerfFile file({everything});
  file.add(record(PERF_RECORD_SAMPLE, body));
  const Recording recording = read(file);
  CHECK(sketch(recording.streams.at(0)) == "~abcdefgh");
  CHECK(recording.streams[0].cpu == 3);
}

}  // namespace
}  // namespace tracedec::test
