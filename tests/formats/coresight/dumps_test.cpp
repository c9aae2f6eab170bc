#include <cstring>
#include <random>

#include <doctest/doctest.h>
#include <elf.h>
#include <fmt/core.h>

#include "formats/coresight/framer.h"
#include "formats/coresight/snapshot.h"
#include "formats/coresight/streams.h"
#include "formats/perf/perf_file.h"
#include "formats/raw/reader.h"
#include "support/files.h"
#include "support/shell.h"

namespace tracedec::test {
namespace {

using coresight::Layout;

const std::string sync_point = std::string(11, '\0') + "\x80\x01";

std::uint64_t total(const Recording& recording) {
  std::uint64_t bytes = 0;
  for (const TraceStream& stream : recording.streams) bytes += stream.size() + stream.padding;
  return bytes;
}

Recording deframe(const std::string& bytes, Layout layout = Layout::memory) {
  Recording recording{.files = {std::make_shared<CountingFile>(bytes)}};
  TraceRun dump;
  dump.append({.file = recording.files[0].get(), .size = bytes.size()});
  coresight::add_dump(dump, layout, coresight::unknown_source, recording);
  CHECK(total(recording) == bytes.size());
  return recording;
}

std::string noise(std::mt19937& random, std::size_t size) {
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

std::string through_port(const std::string& framed) {
  std::string sent = "odd";
  for (std::size_t at = 0; at < framed.size(); at += 2) {
    if (at % 48 == 0) sent += full_sync;
    if (at % 22 == 6) sent += "\xff\x7f";
    sent += framed.substr(at, 2);
  }
  return sent;
}

std::string through_dstream(const std::string& framed) {
  const std::string sent = through_port(framed);
  std::string captured;
  for (std::size_t at = 0; at < sent.size(); at += 504) {
    captured += sent.substr(at, 504) + (at + 504 <= sent.size() ? "8 bytes." : "");
  }
  return captured;
}

TEST_CASE("every layout gives each source its bytes, at any offset, and says where they lie") {
  std::mt19937 random(1);
  std::vector<Burst> bursts;
  std::map<int, std::string> written;
  for (int count = 0; count < 600; ++count) {
    const auto id = static_cast<std::uint8_t>(0x10 + random() % 3);
    written[id] +=
        bursts.emplace_back(Burst{id, noise(random, 1 + random() % (count % 9 == 0 ? 900 : 5))}).bytes;
  }
  const std::string framed = frames(bursts);
  for (const auto& [layout, file] :
       {std::pair(Layout::memory, framed), std::pair(Layout::port, through_port(framed)),
        std::pair(Layout::dstream, through_dstream(framed))}) {
    const Recording recording = deframe(file, layout);
    REQUIRE(recording.streams.size() == 3);
    for (const TraceStream& stream : recording.streams) {
      const std::string& expected = written[*stream.trace_id];
      REQUIRE(stream.runs.size() == 1);
      REQUIRE(contents(stream.runs[0]) == expected);
      for (std::size_t position = 0; position < expected.size(); position += 37) {
        std::uint8_t byte = 0;
        stream.runs[0].read(position, {&byte, 1});
        REQUIRE(static_cast<char>(byte) == expected[position]);
        REQUIRE((file.at(stream.runs[0].input_offset(position)) | 1) == (expected[position] | 1));
      }
    }
  }
}

TEST_CASE("reserved IDs, bytes before the first ID and part of a frame are padding") {
  const Recording recording = deframe(
      std::string(16, 'b') + frames({{1, "one"}, {0x7d, "trigger"}, {0, "null"}, {1, "two"}}) + "\x03x");
  REQUIRE(recording.streams.size() == 1);
  CHECK(sketch(recording.streams[0]) == "~onetwo");
}

TEST_CASE("a barrier is a loss before what follows, and the ID is unknown after it") {
  const Recording recording = deframe(barrier + frames({{1, "one"}}) + barrier + barrier +
                                      std::string(16, 'b') + frames({{1, "two"}}));
  CHECK(sketch(recording.streams.at(0)) == "~!|~one!|~two");
  CHECK(recording.streams[0].runs[1].losses_after.at(0).input_offset == 32);
}

TEST_CASE("a port's frame that breaks off is a gap up to the next FSYNC") {
  const Recording recording = deframe(
      full_sync + frames({{1, "one"}}) + frames({{1, "cut"}}).substr(0, 6) + full_sync + frames({{1, "two"}}),
      Layout::port);
  const TraceStream& stream = recording.streams.at(0);
  CHECK(stream.runs.at(0).losses_after.at(0).cause == GapCause::bad_packet);
  CHECK(contents(stream.runs.at(1)) == "two");
}

TEST_CASE("the books balance for any bytes") {
  std::mt19937 random(2);
  std::string idle = full_sync + "ab";
  while (idle.size() < 20000) idle += "\xff\x7f";
  for (const Layout layout : {Layout::memory, Layout::port, Layout::dstream}) {
    for (const std::string& bytes : {noise(random, 9001), through_port(noise(random, 9000)), idle, barrier}) {
      const Recording recording = deframe(bytes, layout);
      for (const TraceStream& stream : recording.streams) {
        for (const TraceRun& run : stream.runs) REQUIRE(contents(run).size() == run.size());
      }
    }
  }
}

TEST_CASE("choosing a trace ID makes padding of the others") {
  Recording recording = deframe(frames({{1, "one"}, {2, "two"}}));
  CHECK(contains(coresight::keep_only_source(3, recording)->message, "one of: 0x1 0x2"));
  REQUIRE_FALSE(coresight::keep_only_source(2, recording));
  REQUIRE(recording.streams.size() == 1);
  CHECK(sketch(recording.streams[0]) == "~two");
  CHECK(total(recording) == 16);
}

Result<Recording> read_bare(const std::string& bytes, const Options& options = {}) {
  return raw::read(std::make_shared<CountingFile>(bytes), "etm4", options);
}

TEST_CASE("a bare dump's framing is detected") {
  std::mt19937 random(3);
  const std::string trace = sync_point + noise(random, 3000) + sync_point + noise(random, 100);
  const std::string framed = frames({{0x10, trace}});
  for (const std::string& file : {trace, framed, through_port(framed), through_dstream(framed)}) {
    const auto recording = read_bare(file);
    REQUIRE(recording->streams.size() == 1);
    CHECK(contents(recording->streams[0].runs.at(0)) == trace);
  }
}

TEST_CASE("sync points at the pace of frames do not make a dump framed") {
  std::string trace;
  for (int i = 0; i < 8; ++i) trace += std::string(11, '\0') + "\x80\x21" + std::string(19, '\xc0');
  const auto recording = read_bare(trace);
  REQUIRE(recording->streams.size() == 1);
  CHECK(contents(recording->streams[0].runs.at(0)) == trace);
}

TEST_CASE("a wrapped dump starts at its oldest byte") {
  const std::string framed = frames({{0x10, "the oldest bytes come first, the newest last"}});
  const std::string ring = framed.substr(32) + framed.substr(0, 32);
  const auto recording = read_bare(ring, {.framed = true, .wrap = ring.size() - 32});
  CHECK(sketch(recording->streams.at(0)) == "~the oldest bytes come first, the newest last");
  CHECK(recording->streams[0].runs[0].input_offset(0) == ring.size() - 31);
  CHECK(contains(read_bare(ring, {.framed = true, .wrap = 3}).error().message, "multiple of 16"));
  CHECK(contains(read_bare(ring, {.wrap = 999}).error().message, "beyond"));
}

TEST_CASE("a bare dump's warning names what neither --reg nor the image gave") {
  using namespace std::string_literals;
  const std::string attributes = "A\0\0\0\0aeabi\0\1\0\0\0\0\5cortex\0\6\15\7M\11\2"s;
  Elf32_Ehdr header{
      .e_machine = EM_ARM, .e_shoff = sizeof header, .e_shentsize = sizeof(Elf32_Shdr), .e_shnum = 1};
  std::memcpy(header.e_ident, ELFMAG, SELFMAG);
  const Elf32_Shdr section{
      .sh_type = SHT_ARM_ATTRIBUTES, .sh_offset = sizeof header + sizeof section, .sh_size = 99};
  const ScratchFolder folder;
  const auto image = folder.write(
      "firmware.elf", std::string(reinterpret_cast<const char*>(&header), sizeof header) +
                          std::string(reinterpret_cast<const char*>(&section), sizeof section) + attributes);

  const auto recording = read_bare(sync_point, {.images = {{.path = image}}, .registers = {{"TRCIDR0", 1}}});
  CHECK(recording->streams.at(0).registers.at("profile") == 2);
  CHECK(recording->streams[0].registers.at("arch") == 7);
  CHECK(warns(*recording, "assumed TRCCONFIGR=0x1001 TRCIDR1=0x4100f403 TRCIDR2=4 TRCIDR8=0;"));
}

Result<Recording> read_snapshot(const std::filesystem::path& folder) {
  return coresight::read_snapshot(*open_file(folder / "snapshot.ini"), folder);
}

TEST_CASE("a snapshot opens as Windows or an old editor saves it") {
  const ScratchFolder folder;
  const auto utf16 = [](std::u16string_view text) {
    return std::string(reinterpret_cast<const char*>(text.data()), 2 * text.size());
  };
  folder.write("snapshot.ini", "[ Snapshot ]\r[trace]\rmetadata=TRACE.INI\r");
  folder.write("trace.ini", utf16(u"\ufeff[trace_buffers]\r\nbuffers=one\r\n[one]\r\nformat=source_data\r\n"
                                  u"file=SUB\\größe €😀.BIN, C:\\Users\\you\\b.bin\r\n"));
  folder.write("sub/größe €😀.bin", "one ");
  folder.write("b.bin", "two");
  const auto recording = read_snapshot(folder.path());
  REQUIRE(recording);
  CHECK(recording->losses.empty());
  CHECK(sketch(recording->streams.at(0)) == "~one two");
}

TEST_CASE("a snapshot's faults cost only what they touch") {
  const ScratchFolder folder;
  folder.write(
      "snapshot.ini",
      "\xef\xbb\xbf[Snapshot]\r\n[Device_List]\r\na=core.ini\r\nb=etm.ini\r\nc=bad.ini\r\nd=absent.ini\r\n"
      "[TRACE]\r\nMetadata = trace.ini ; a comment\r\n");
  folder.write("trace.ini",
               "[trace_buffers]\nbuffers=one, gone\n[one]\nname=ETB\nfile=a.bin, b.bin\nformat=coresight\n"
               "[gone]\nfile=gone.bin\n[source_buffers]\nETM=ETB\nbad=ETB\n[core_trace_sources]\nCore=etm\n");
  folder.write(
      "core.ini",
      "[device]\nname=core\nclass=core\ntype=Cortex-R5\n[dump1]\nfile=../code\naddress=0x100\noffset=2\n"
      "length=99\n[dump2]\nfile=gone\naddress=0x200\n[dump3]\nfile=code\naddress=nowhere\n");
  folder.write("etm.ini",
               "[device]\nname=ETM\nclass=trace_source\ntype=ETM3.5\n[regs]\nETMCR(id:0)=0xC000\netmccer=1\n"
               "ETMIDR=2\nETMTRACEIDR(0x80)=1\nETMSCR=3\n");
  folder.write("bad.ini", "[device]\nname=bad\nclass=trace_source\ntype=ETM4\n[regs]\nTRCTRACEIDR=2\n");
  folder.write("code", "0123456789");
  const std::string framed = frames({{1, "spans the two files"}, {2, "bad"}, {3, "stranger"}});
  folder.write("a.bin", framed.substr(0, 7));
  folder.write("b.bin", framed.substr(7));

  const auto recording = read_snapshot(folder.path());
  REQUIRE(recording);
  REQUIRE(recording->streams.size() == 3);
  const TraceStream& etm = recording->streams[0];
  CHECK(etm.protocol == "etm3");
  CHECK(sketch(etm) == "~spans the two files");
  CHECK(etm.registers == Registers{{"ETMCR", 0xc000},
                                   {"ETMCCER", 1},
                                   {"ETMIDR", 2},
                                   {"ETMTRACEIDR", 1},
                                   {"profile", 1},
                                   {"arch", 7},
                                   {"tid_in", 1}});
  CHECK(recording->streams[1].protocol == "unknown");
  CHECK(recording->streams[2].protocol == "unknown");
  CHECK(total(*recording) == framed.size());

  REQUIRE(recording->sideband.mappings.size() == 1);
  const MappingRecord& dump = recording->sideband.mappings[0];
  CHECK(dump.pid == etm.memory);
  CHECK(dump.path == "code");
  CHECK(dump.size == 8);
  for (const char* part : {"absent.ini", "no file gone,", "[dump3]", "shorter", "bad cannot be decoded"}) {
    CHECK_MESSAGE(warns(*recording, part), part);
  }
  CHECK(contains(recording->losses.at(0).detail, "gone.bin"));
}

/// The bytes of each ID in the first buffer, as hex, from lines such as `ID_DATA[0x10]; 00 80`.
std::map<int, std::string> listed_payload(const std::filesystem::path& snapshot, const std::string& flags) {
  const ScratchFolder folder;
  const std::string listing =
      shell_output(fmt::format("cd {} && trc_pkt_lister -ss_dir {} {} -o_raw_unpacked -logstdout",
                               word(folder.path()), word(snapshot), flags));
  std::map<int, std::string> payload;
  for (const std::string& line : split(listing)) {
    const std::size_t mark = line.find("ID_DATA[0x");
    if (mark == std::string::npos) continue;
    const int id = std::stoi(line.substr(mark + 10, 2), nullptr, 16);
    if (id != 0 && id < 0x70) payload[id] += line.substr(line.find("; ", mark) + 2);
  }
  std::erase_if(payload, [](const auto& source) { return source.second.empty(); });
  return payload;
}

TEST_CASE("public snapshots de-frame as in OpenCSD's lister" *
          doctest::skip(no_outside_recordings() || shell("command -v trc_pkt_lister").status != 0)) {
  for (const std::string name : {"juno_r1_1", "TC2", "juno-uname-002", "stm_only-juno", "a55-test-tpiu"}) {
    CAPTURE(name);
    const auto folder = outside_recording("coresight/snapshots/" + name);
    const auto recording = read_snapshot(folder);
    REQUIRE(recording);
    const auto listed = listed_payload(folder, name == "a55-test-tpiu" ? "-dstream_format" : "");
    REQUIRE_FALSE(listed.empty());
    for (const auto& [id, expected] : listed) {
      const auto stream = std::ranges::find(recording->streams, id, &TraceStream::trace_id);
      REQUIRE(stream != recording->streams.end());
      std::string hex;
      for (const char byte : contents(stream->runs.at(0))) hex += fmt::format("{:02x} ", byte & 0xff);
      CHECK((hex == expected));
    }
  }
}

}  // namespace
}  // namespace tracedec::test
