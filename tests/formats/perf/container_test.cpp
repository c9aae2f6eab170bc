#include <doctest/doctest.h>

#include "formats/perf/reader.h"
#include "perf_file.h"
#include "support/text.h"

namespace tracedec::test {
namespace {

using Mode = PerfFile::Mode;
using Names = std::vector<std::string>;
using Counts = std::map<std::string, std::uint64_t>;

bool recognised(std::string_view head) { return perf::recognises(bytes_of(head)); }

TEST_CASE("perf.data is recognised in either byte order, and big-endian is refused by name") {
  CHECK(recognised("PERFILE2 and more"));
  CHECK(recognised("2ELIFREP"));
  CHECK_FALSE(recognised("PERFILE"));
  CHECK_FALSE(recognised("\177ELF and more"));

  const auto swapped = try_read("2ELIFREP" + PerfFile().bytes().substr(8));
  REQUIRE_FALSE(swapped);
  CHECK(swapped.error().message.find("big-endian") != std::string::npos);
}

TEST_CASE("attrs of any length are read in both modes") {
  for (const Mode mode : {Mode::file, Mode::pipe}) {
    for (const std::uint32_t attr_size : {64, 80, 96, 112, 136, 256}) {
      CAPTURE(attr_size);
      PerfFile file({event(without_time, {1}), event(with_time, {2})}, mode, attr_size);
      file.add_with_id(PERF_RECORD_SWITCH, {}, {.time = 77, .cpu = 3, .id = 2});
      const Recording recording = read(file);
      CHECK(recording.events.size() == 2);
      CHECK(recording.sideband.switches.at(0).time_ns == 77);
      CHECK(fact(recording, "mode") == (mode == Mode::pipe ? "pipe" : "file"));
    }
  }
}

TEST_CASE("events with different layouts are told apart by ID without IDENTIFIER") {
  const std::uint64_t common = PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
  PerfFile file(
      {event(common | PERF_SAMPLE_IP, {1}), event(common | PERF_SAMPLE_TID | PERF_SAMPLE_AUX, {2})});
  file.add_with_id(PERF_RECORD_SWITCH, {}, {.tid = 42, .id = 2});
  file.add(record(PERF_RECORD_SAMPLE, Fields().u32(10).u32(42).words({500, 2, 999, 0, 8}).raw("abcdefgh")));
  const Recording recording = read(file);
  CHECK(recording.sideband.switches.at(0).tid == 42);
  CHECK(sketch(recording.streams.at(0)) == "~abcdefgh");
}

TEST_CASE("records are counted by name; unknown and malformed ones are skipped") {
  PerfFile file;
  file.add(record(50, Fields().u64(1)));
  file.add(record(32700));
  file.add(record(50));
  file.add(record(PERF_RECORD_MMAP, Fields().u64(1)));
  file.add(record(finished_round));
  file.comm("last");
  const Recording recording = read(file);
  CHECK(recording.records ==
        Counts{{"UNKNOWN_50", 2}, {"UNKNOWN_32700", 1}, {"MMAP", 1}, {"FINISHED_ROUND", 1}, {"COMM", 1}});
  CHECK(recording.unknown_records == 3);
  CHECK(recording.sideband.mappings.empty());
  CHECK(recording.sideband.tasks.at(0).comm == "last");
  CHECK(warns(recording, "malformed records skipped: 1"));
}

TEST_CASE("the payload after tracing data is not taken for records") {
  PerfFile file({event(with_time)}, Mode::pipe);
  file.add(record(header_tracing_data, Fields().u32(8).u32(0)) + record(finished_round));
  file.comm("after");
  CHECK(read(file).records == Counts{{"HEADER_ATTR", 1}, {"HEADER_TRACING_DATA", 1}, {"COMM", 1}});
}

TEST_CASE("features become facts in both modes") {
  for (const Mode mode : {Mode::file, Mode::pipe}) {
    PerfFile file({event(with_time)}, mode);
    file.feature(3, Fields().counted_text("box"));
    file.feature(4, Fields().counted_text("6.1.0"));
    file.feature(5, Fields().counted_text("6.16"));
    file.feature(6, Fields().counted_text("x86_64"));
    file.feature(7, Fields().u32(8).u32(6));
    file.feature(8, Fields().counted_text("Some CPU"));
    file.feature(9, Fields().counted_text("GenuineIntel,6,85,4"));
    file.feature(11, Fields().u32(2).counted_text("perf").counted_text("record"));
    file.feature(13, Fields().raw("not read"));
    file.feature(27, Fields().u32(0).u32(1).u32(3).u32(5).u32(4096));
    file.comm("a");
    const Recording recording = read(file);
    CHECK(recording.facts == decltype(recording.facts){{"hostname", "box"},
                                                       {"os_release", "6.1.0"},
                                                       {"perf_version", "6.16"},
                                                       {"arch", "x86_64"},
                                                       {"cpus", "6"},
                                                       {"cpu_description", "Some CPU"},
                                                       {"cpuid", "GenuineIntel,6,85,4"},
                                                       {"command_line", "perf record"},
                                                       {"compression", "zstd level 3"},
                                                       {"mode", mode == Mode::pipe ? "pipe" : "file"}});
    CHECK(recording.warnings.empty());
  }
}

TEST_CASE("the head of a recording that is spread over a folder, without the rest, has a loss") {
  PerfFile file;
  file.comm("a");
  file.feature(24, Fields().u64(1));
  CHECK(read(file).losses.at(0).detail.find("--threads") != std::string::npos);
}

TEST_CASE("events are named by update, by description, or from their attr") {
  std::vector<Event> events{event(with_time, {1}), event(with_time, {2}), event(with_time, {3}),
                            event(with_time, {4})};
  events[1].attr.type = PERF_TYPE_SOFTWARE;
  events[1].attr.config = PERF_COUNT_SW_DUMMY;
  events[1].attr.exclude_kernel = 1;
  events[2].attr.type = PERF_TYPE_RAW;
  events[2].attr.config = 0x81d0;
  events[3].attr.type = pt_pmu;
  events[3].attr.config = 0x400;
  events[3].attr.exclude_user = 1;
  PerfFile file(events, Mode::pipe);
  file.feature(16, Fields().u32(1).u32(pt_pmu).counted_text("intel_pt"));
  CHECK(read(file).events == Names{"cycles", "dummy:u", "r81d0", "intel_pt/config=0x400/k"});

  Fields description = Fields().u32(2).u32(64);
  description.raw(std::string(64, '\0')).u32(1).counted_text("first").u64(1);
  description.raw(std::string(64, '\0')).u32(1).counted_text("second").u64(2);
  file.feature(12, description);
  file.add(record(event_update, Fields().words({2, 2}).text("renamed")));
  file.add(record(event_update, Fields().words({0, 1}).text("a unit")));
  CHECK(read(file).events == Names{"first", "renamed", "r81d0", "intel_pt/config=0x400/k"});
}

TEST_CASE("compressed records form one stream, which may be cut anywhere") {
  PerfFile inner;
  for (int index = 0; index < 20; ++index) inner.comm("name" + std::to_string(index));
  for (const ToolRecord type : {compressed, compressed2}) {
    for (const std::size_t piece : {1, 13, 60000}) {
      CAPTURE(piece);
      PerfFile file;
      const std::size_t pieces = file.compress(inner.records(), type, piece).size();
      file.comm("plain");
      const Recording recording = read(file);
      CHECK(recording.records ==
            Counts{{"COMM", 21}, {type == compressed ? "COMPRESSED" : "COMPRESSED2", pieces}});
      CHECK(recording.sideband.tasks.at(19).comm == "name19");
      CHECK(recording.losses.empty());
    }
  }
}

TEST_CASE("a megabyte of long records unpacks, whether one compressed record holds it or many") {
  std::string records;
  for (int index = 0; index < 17; ++index) records += record(50, {std::string(65520, 'x')});
  for (const std::size_t piece : {5, 60000}) {
    PerfFile file;
    file.compress(records, compressed2, piece);
    const Recording recording = read(file);
    CHECK(recording.unknown_records == 17);
    CHECK(recording.losses.empty());
  }
}

TEST_CASE("indexing does not read the trace") {
  PerfFile file({pt_event(without_time)});
  file.pt_info();
  const std::string chunk(256 * 1024, 'x');
  for (std::uint64_t index = 0; index < 16; ++index) {
    file.aux(index * chunk.size(), chunk.size());
    file.trace(index * chunk.size(), chunk);
  }
  const auto counted = std::make_shared<CountingFile>(file.bytes());
  const auto recording = perf::read(counted);
  REQUIRE(recording);
  CHECK(recording->streams.at(0).size() == 16 * chunk.size());
  CHECK(counted->bytes_read < counted->size() / 100);
}

}  // namespace
}  // namespace tracedec::test
