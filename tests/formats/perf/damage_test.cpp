#include <algorithm>
#include <array>
#include <random>

#include <doctest/doctest.h>

#include "perf_file.h"

namespace tracedec::test {
namespace {

using Mode = PerfFile::Mode;

/// A little of everything, with the places that a test needs to know what a cut must leave.
struct Specimen {
  explicit Specimen(Mode mode)
      : file({pt_event(without_time), event(with_time | PERF_SAMPLE_AUX, {3})}, mode) {
    file.feature(9, Fields().counted_text("GenuineIntel,6,85,4"));
    file.add(record(id_index, Fields().words({1, 1, 0, ~0ULL, 11})));
    file.pt_info({.filter = "filter 0x10/0x20@/bin/a"});
    file.comm("a");
    PerfFile inner({pt_event(without_time)});
    inner.mmap("/bin/a");
    file.compress(inner.records(), compressed2);
    file.aux(0, 11);
    add_trace(0, "abcdefghijk");
    file.aux(11, 5, PERF_AUX_FLAG_TRUNCATED);
    file.aux(16, 8);
    add_trace(11, "lmnopqrstuvwx");
    file.add(record(PERF_RECORD_SAMPLE, Fields().words({3, 10, 500, 0, 0})));
  }

  void add_trace(std::uint64_t offset, std::string_view trace) {
    const std::uint64_t payload = file.trace(offset, trace);
    for (std::uint64_t at = payload; at < file.end(); ++at) payload_offsets.push_back(at);
    for (std::size_t index = 0; index < trace.size(); ++index) trace_offsets.push_back(payload + index);
  }

  PerfFile file;
  std::vector<std::uint64_t> payload_offsets;
  std::vector<std::uint64_t> trace_offsets;
};

std::size_t count_before(const std::vector<std::uint64_t>& offsets, std::uint64_t cut) {
  return std::ranges::lower_bound(offsets, cut) - offsets.begin();
}

std::vector<TraceLoss> losses(const Recording& recording, GapCause cause) {
  std::vector<TraceLoss> all = recording.losses;
  for (const TraceStream& stream : recording.streams) {
    for (const TraceRun& run : stream.runs)
      all.insert(all.end(), run.losses_after.begin(), run.losses_after.end());
  }
  std::erase_if(all, [&](const TraceLoss& loss) { return loss.cause != cause; });
  return all;
}

void check_trace_before(const Specimen& specimen, const Recording& recording, std::uint64_t cut) {
  std::string trace;
  std::uint64_t payload = 0;
  for (const TraceStream& stream : recording.streams) {
    for (const TraceRun& run : stream.runs) trace += contents(run);
    payload += stream.size() + stream.padding;
  }
  CHECK(trace == std::string("abcdefghijklmnopqrstuvwx", count_before(specimen.trace_offsets, cut)));
  CHECK(payload == count_before(specimen.payload_offsets, cut));
}

TEST_CASE("a file cut at any byte keeps all the trace before the cut, and says that it was cut") {
  const Specimen specimen(Mode::file);
  const std::string bytes = specimen.file.bytes();
  const std::uint64_t data_begin = specimen.file.end() - specimen.file.records().size();
  for (std::uint64_t cut = 0; cut < bytes.size(); ++cut) {
    CAPTURE(cut);
    const auto recording = try_read(bytes.substr(0, cut));
    REQUIRE(static_cast<bool>(recording) == (cut >= data_begin));
    if (!recording) continue;
    check_trace_before(specimen, *recording, cut);
    CHECK(losses(*recording, GapCause::file_truncated).size() == (cut < specimen.file.end() ? 1 : 0));
    CHECK(losses(*recording, GapCause::aux_lost).size() == recording->aux_lost);
    CHECK(warns(*recording, "feature sections"));
  }
}

TEST_CASE(
    "a pipe cut at any byte keeps all the trace before the cut, and only a cut between records is silent") {
  const Specimen specimen(Mode::pipe);
  const std::string bytes = specimen.file.bytes();
  std::uint64_t silent_cuts = 0;
  for (std::uint64_t cut = 16; cut < bytes.size(); ++cut) {
    CAPTURE(cut);
    const Recording recording = read(bytes.substr(0, cut));
    check_trace_before(specimen, recording, cut);
    if (losses(recording, GapCause::file_truncated).empty()) ++silent_cuts;
  }
  CHECK(silent_cuts == 13);
}

TEST_CASE("reading goes on after a damaged record, which is located") {
  PerfFile file({pt_event(with_time)});
  file.trace(0, "abcdefgh", {.index = 0, .cpu = 0});
  file.trace(0, "ABCDEFGH", {.index = 1, .cpu = 1});
  const std::uint64_t damage = file.end();
  SUBCASE("zeros") { file.add(std::string(16, '\0')); }
  SUBCASE("an odd number of bytes") { file.add("junk."); }
  SUBCASE("size too small") { file.add(Fields().u32(PERF_RECORD_COMM).u32(4 << 16).bytes); }
  SUBCASE("size too large") { file.add(Fields().u32(PERF_RECORD_COMM).u32(24 << 16).bytes); }
  SUBCASE("size past the data") { file.add(Fields().u32(PERF_RECORD_COMM).u32(4000 << 16).bytes); }
  SUBCASE("absurd type") { file.add(record(0x12345678)); }
  SUBCASE("payload past the data") { file.add(record(auxtrace, Fields().words({~0ULL, 8, 0, 0, 0}))); }
  SUBCASE("not zstd") { file.add(record(compressed, {"this is no zstd."})); }
  SUBCASE("compressed size past its record") { file.add(record(compressed2, Fields().words({9, 0}))); }
  SUBCASE("zeros inside a compressed record") { file.compress(std::string(16, '\0'), compressed); }
  SUBCASE("compressed inside compressed") { file.compress(record(compressed), compressed); }
  file.comm("after");
  file.trace(8, "ijklmnop", {.index = 0, .cpu = 0});

  const Recording recording = read(file);
  CHECK(sketch(recording.streams.at(0)) == "abcdefghijklmnop");
  CHECK(sketch(recording.streams.at(1)) == "ABCDEFGH");
  CHECK(recording.sideband.tasks.size() == 1);
  REQUIRE(recording.losses.size() == 1);
  CHECK(recording.losses[0].cause == GapCause::file_damaged);
  CHECK(recording.losses[0].input_offset == damage);
}

TEST_CASE("a record in which zeros begin is not believed") {
  PerfFile file;
  file.mmap("/bin/whole");
  const std::uint64_t victim = file.mmap("/bin/half-of-this-name-is-lost");
  file.comm("lost");
  const std::uint64_t survivor = file.comm("survivor");
  const std::uint64_t start = victim + 48;
  const Recording recording = read(file.bytes().replace(start, survivor - start, survivor - start, '\0'));
  CHECK(recording.sideband.mappings.size() == 1);
  CHECK(recording.sideband.tasks.at(0).comm == "survivor");
  CHECK(recording.losses.at(0).input_offset == victim);
}

TEST_CASE("a payload whose record is destroyed is still read") {
  const std::string lost(32, 'x');
  PerfFile file({pt_event(without_time)});
  file.aux(0, 5);
  file.trace(0, "abcde");
  file.aux(5, 64);
  const std::uint64_t payload = file.trace(5, lost + std::string(32, 'y'));
  std::string rest;
  SUBCASE("the last") {}
  SUBCASE("one before another") {
    file.aux(69, 8);
    file.trace(69, rest = "ijklmnop");
  }
  file.add(record(finished_round));
  const Recording recording = read(file.bytes().replace(payload - 48, 80, 80, '\0'));
  CHECK(sketch(recording.streams.at(0)) == "abcde$|~" + std::string(32, 'y') + rest);
}

TEST_CASE("a payload whose record is destroyed is not given to another thread") {
  PerfFile file({pt_event(without_time)});
  const Who other{.tid = 12};
  file.aux(0, 8);
  file.trace(0, "abcdefgh");
  std::uint64_t zeros_begin = 0;
  SUBCASE("which has the only buffer that is left") {
    file.aux(0, 64, 0, other);
    zeros_begin = file.end();
  }
  SUBCASE("whose own copy lies in the zeros") {
    file.trace(0, "ABCDEFGH", {.index = 1, .tid = 12});
    zeros_begin = file.aux(8, 256);
    file.trace(8, std::string(256, 'x'));
  }
  const std::uint64_t zeros = file.trace(8, std::string(64, 'Y'), {.index = 1, .tid = 12}) - zeros_begin;
  file.aux(264, 8);
  file.trace(264, "ijklmnop");
  const Recording recording = read(file.bytes().replace(zeros_begin, zeros, zeros, '\0'));
  CHECK(sketch(recording.streams.at(0)) == "abcdefgh$|~ijklmnop");
}

TEST_CASE("a sample in which zeros begin is not believed, though its id is whole") {
  PerfFile file;
  const std::string sample = record(PERF_RECORD_SAMPLE, Fields().words({1, 10, 500, 1}));
  const std::uint64_t victim = file.add(sample);
  file.add(sample);
  file.add(sample);
  CHECK(read(file.bytes().replace(victim + 16, 64, 64, '\0')).samples == 1);
}

TEST_CASE("each copy is broken once, however much damage comes before it") {
  constexpr std::uint64_t copies = 20000;
  PerfFile file({pt_event(without_time)});
  file.aux(0, 8);
  for (std::uint64_t i = 0; i < copies; ++i) {
    file.trace(8 * i, "abcdefgh");
    file.add("junk");
  }
  CHECK(read(file).streams.at(0).size() == 8 * copies);
}

TEST_CASE("a cut file's trace is withheld where its side-band is lost") {
  PerfFile file({pt_event(with_time)});
  file.aux(0, 8);
  file.trace(0, "abcdefghijklmnop", {.cpu = 0});
  const std::uint64_t cut = file.aux(8, 8);
  const Recording recording = read(file.bytes().substr(0, cut));
  CHECK(sketch(recording.streams.at(0)) == "abcdefgh$");
  CHECK(recording.withheld_bytes == 8);
}

TEST_CASE("compressed records that unpack without end are a gap") {
  std::string rounds;
  for (int i = 0; i < 2000; ++i) rounds += record(finished_round, {std::string(65000, '\0')});
  PerfFile file;
  file.compress(rounds, compressed);
  CHECK(read(file).losses.at(0).cause == GapCause::over_limit);
}

TEST_CASE("more trace buffers than the limit are refused") {
  PerfFile file({pt_event(without_time)});
  for (std::uint32_t index = 0; index <= 65536; ++index) file.trace(0, "", {.index = index});
  const auto recording = try_read(file.bytes());
  REQUIRE_FALSE(recording);
  CHECK(recording.error().message.starts_with("has more than 65536 trace buffers"));
}

TEST_CASE("compressed data that ends inside a record is a truncation") {
  PerfFile inner;
  inner.comm("whole");
  inner.comm("cut");
  PerfFile file;
  file.compress(inner.records().substr(0, inner.records().size() - 1), compressed);
  const Recording recording = read(file);
  CHECK(recording.sideband.tasks.size() == 1);
  CHECK(recording.losses.at(0).cause == GapCause::file_truncated);
}

TEST_CASE("a file whose data size was never written is read to its end") {
  PerfFile file({pt_event(without_time)});
  file.trace(0, "abcdefgh");
  file.feature(3, Fields().counted_text("announced, never written"));
  constexpr std::size_t data_size_field = 48;
  const Recording recording = read(file.bytes().substr(0, file.end()).replace(data_size_field, 8, 8, '\0'));
  CHECK(sketch(recording.streams.at(0)) == "abcdefgh$");
  CHECK(warns(recording, "did not finish"));
}

TEST_CASE("text after the last record of a pipe is a warning, but not if records follow it") {
  PerfFile file({event(with_time)}, Mode::pipe);
  file.comm("a");
  file.add("[ perf record: done ]\n");
  CHECK(warns(read(file), "22 bytes of text"));
  CHECK(read(file).losses.empty());
  file.comm("b");
  CHECK(read(file).losses.at(0).cause == GapCause::file_damaged);
}

TEST_CASE("mutated files are refused or give runs that lie inside the file") {
  std::mt19937_64 random(2024);
  std::size_t refused = 0;
  for (const Mode mode : {Mode::file, Mode::pipe}) {
    const std::string original = Specimen(mode).file.bytes();
    for (int round = 0; round < 3000; ++round) {
      CAPTURE(round);
      std::string bytes = original;
      for (std::uint64_t left = 1 + random() % 3; left > 0; --left) {
        const std::size_t length = random() % 2 == 0 ? 1 : 8;
        const char value = std::array{'\0', '\xff', static_cast<char>(random())}[random() % 3];
        bytes.replace(random() % (bytes.size() / length) * length, length, length, value);
      }
      const auto recording = try_read(bytes);
      if (!recording) {
        ++refused;
        continue;
      }
      std::uint64_t payload = 0;
      for (const TraceStream& stream : recording->streams) {
        for (const TraceRun& run : stream.runs) payload += contents(run).size();
        CHECK(stream.padding <= bytes.size());
      }
      CHECK(payload <= bytes.size());
      CHECK(losses(*recording, GapCause::aux_lost).size() >= recording->aux_lost);
    }
  }
  CHECK(refused < 1000);
}

}  // namespace
}  // namespace tracedec::test
