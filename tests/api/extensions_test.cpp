// A format, a decoder and a writer of one's own.

#include <doctest/doctest.h>

#include "plugin/toy.h"
#include "support/files.h"
#include "tracedec/session.h"

namespace tracedec::test {
namespace {

struct Toy {
  Toy() { toy::add_to(options.extensions); }

  std::string outline_of(const std::string& contents) {
    auto session = Session::open(folder.write("recording", contents), options);
    if (!session) return session.error().message;
    std::string text;
    const auto written = session->write("outline", [&](std::string_view more) {
      text += more;
      return true;
    });
    REQUIRE(written);
    ledger = *written;
    const ByteCounts& bytes = ledger.bytes;
    CHECK(bytes.decoded + bytes.padding + bytes.skipped + bytes.unselected == bytes.total);
    return text;
  }

  ScratchFolder folder;
  std::string header = "TOY" + folder.write("code", toy::code).string() + '\n';
  Options options;
  Ledger ledger;
};

TEST_CASE_FIXTURE(Toy, "a format's chunks reach its decoder, and their flow its writer") {
  CHECK(outline_of(header + "SY\nNC1000ttn\nt1SYNC1004t\n") == "0 0 0 4 0 4 end");
  CHECK(ledger.instructions == 11);
  CHECK(ledger.bytes.decoded == 22);
  CHECK(ledger.streams.at(0).tid == 8);
  CHECK(ledger.gap_counts.empty());
}

TEST_CASE_FIXTURE(Toy, "each kind of loss is a located gap, and costs only its segment") {
  CHECK(outline_of(header + "SYNC1000n!\nttSYNC1000tXtSYNC5000tSYNC1004tSYNCzzzzSYNC1000t\n") ==
        "0 ? 0 ? ? 4 ? 0 end");
  std::string gaps;
  for (const Gap& gap : ledger.gaps)
    gaps += std::string(name(gap.cause)) + '@' + std::to_string(gap.offset - header.size()) + ' ';
  CHECK(gaps == "aux-lost@9 bad-packet@22 missing-image@24 bad-packet@42 ");
  CHECK(ledger.gaps.at(0).last_ip == 0x1002);
  CHECK(ledger.gaps.at(3).detail.starts_with("the decoder of letters failed"));
  CHECK(ledger.bytes.skipped == 2 + 2 + 1 + 8);
}

TEST_CASE_FIXTURE(Toy, "a long trace is cut at the decoder's sync points, for threads and for shards") {
  std::string trace;
  std::string expected;
  for (std::size_t segment = 0; trace.size() < 300'000; ++segment) {
    const std::size_t rounds = segment == 900 ? 140'000 : segment % 61;
    trace += "SYNC1000" + std::string(rounds, 't') + "nt";
    for (std::size_t i = 0; i <= rounds; ++i) expected += "0 ";
    expected += "4 ";
  }
  options.images = {{.path = folder / "code", .address = 0x1000}};
  options.threads = 3;
  CHECK((outline_of(trace) == expected + "end"));
  std::string joined;
  for (std::uint32_t number = 1; number <= 4; ++number) {
    options.selection.shard = {number, 4};
    joined += outline_of(trace);
    joined.resize(joined.size() - 3);
  }
  CHECK((joined == expected));
}

TEST_CASE_FIXTURE(Toy, "a shard can be run again after a stage has thrown in a write") {
  struct Thrower final : Stage {
    bool consume(const Batch& /*batch*/) override { throw std::range_error("mine"); }
  } thrower;
  std::string trace;
  while (trace.size() < 100'000) trace += "SYNC1000ttt";
  options.selection.shard = {2, 2};
  auto session = Session::open(folder.write("recording", header + trace + '\n'), options);
  REQUIRE(session);
  session->add_stage(thrower);
  const Sink refuse = [](std::string_view) { return false; };
  CHECK_THROWS_AS(static_cast<void>(session->write("counts", refuse)), std::range_error);
  CHECK(session->run([](const Batch&) { return true; }).complete);
  CHECK(!session->write("counts", refuse)->complete);
}

TEST_CASE_FIXTURE(Toy, "without a sync pattern, a decoder gets all trace between two losses") {
  options.extensions.decoders[0].sync_pattern.clear();
  CHECK(outline_of(header + "....1000t\nn!\n....1004t\n") == "0 0 ? 4 end");
}

TEST_CASE_FIXTURE(Toy, "a format's errors get the file's name, and a chunk beyond the file is a cut") {
  CHECK(outline_of("TOY").ends_with("/recording: the header has no end"));
  options.extensions.formats[0].index = [](std::uint64_t size, const CustomFormat::Read& read) {
    Result<TraceIndex> index = toy::index(size - 1, read);
    index->streams.at(0).chunks.at(0).size = UINT64_MAX;
    return index;
  };
  CHECK(outline_of(header + "SYNC1000t\nSYNC1004t").starts_with("0 ? 4 ? "));
  CHECK(ledger.gap_counts.at(GapCause::file_truncated) == 1);
  CHECK(outline_of(header + "x").find("/recording: the reader of toy failed") != std::string::npos);
}

}  // namespace
}  // namespace tracedec::test
