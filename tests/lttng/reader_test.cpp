// The reader, on traces that are written here.

#include "formats/lttng/reader.h"

#include <algorithm>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "lttng/ctf_writer.h"
#include "support/program.h"

namespace tracedec::test {
namespace {

namespace fs = std::filesystem;

/// Spells each thread's calls as "a( b( ) c( cut) )", where "?a(" was found and "!" is a gap.
struct Outline final : CallReceiver {
  explicit Outline(const fs::path& folder) {
    auto read = lttng::read_folder(folder, {});
    if (!read) FAIL(read.error().message);
    recording = std::move(*read);
    recording.call_source.read(*this);
  }

  void enter(const CallMoment& at, const RecordedPlace& function, const RecordedPlace* call_site,
             Entry entry) override {
    std::string label = function.names.at(0).function;
    for (char letter = 'a'; letter <= 'z'; ++letter) {
      if (label == fmt::format("{:#x}", CtfWriter::address_of(letter))) label = letter;
    }
    add(at, fmt::format("{}{}(", entry == Entry::found ? "?" : "", label));
    sites.push_back(call_site != nullptr ? call_site->position + 1 : 0);
    if (entry == Entry::call) ++calls;
  }
  void leave(const CallMoment& at, Exit exit, const OwnWork& /*own*/) override {
    add(at, fmt::format("{})", exit == Exit::ret ? "" : name(exit)));
    exit_times.push_back(at.time_ns - CtfWriter::origin_ns);
  }
  void gap(const CallMoment& at, const Gap& gap, std::uint64_t discarded_events) override {
    add(at, "!");
    CHECK(at.time_ns > CtfWriter::origin_ns);
    gaps.push_back(gap);
    discarded += discarded_events;
  }
  void warn(std::string warning) override { recording.warnings.push_back(std::move(warning)); }
  bool is_open() const override { return true; }

  /// Threads that no context names are -1, -2 and so on.
  void add(const CallMoment& at, const std::string& step) {
    std::string& text = threads[at.tid != unknown_id ? at.tid : -1 - static_cast<int>(at.thread)];
    text.append(text.empty() ? "" : " ") += step;
  }

  Recording recording;
  std::map<int, std::string> threads;
  std::vector<std::uint64_t> sites;
  std::vector<std::uint64_t> exit_times;
  std::vector<Gap> gaps;
  std::uint64_t discarded = 0;
  std::size_t calls = 0;
};

Outline outline_of(CtfWriter& trace) {
  const ScratchFolder folder;
  trace.save(folder);
  return Outline(folder.path());
}

std::string played(std::string_view script, CtfWriter::Setup setup = {}) {
  return outline_of(CtfWriter(std::move(setup)).play(script)).threads[10];
}

void overwrite(const fs::path& path, const ScratchFolder& folder, std::size_t offset,
               std::string_view bytes) {
  folder.write(path.string(), read_file(path).replace(offset, bytes.size(), bytes));
}

TEST_CASE("the streams of all CPUs are merged, with either helper and in either byte order") {
  for (const CtfWriter::Setup& setup : {CtfWriter::Setup{}, {.is_fast = true}, {.is_big_endian = true}}) {
    CtfWriter trace(setup);
    trace.on(1, 10).play("+a +b@a1").on(0, 11).play("+c").other_event().on(0, 10).play("-b@a1 +d@a2");
    trace.on(1, 11).play("-c").end_packet().on(1, 10).play("-d@a2 -a");
    const ScratchFolder folder;
    trace.save(folder);
    Outline outline(folder.path());
    CHECK(outline.threads == std::map<int, std::string>{{10, "a( b( ) d( ) )"}, {11, "c( )"}});
    CHECK(outline.exit_times.back() == trace.time_ns);
    CHECK(outline.recording.records["lttng_ust_tracef:event"] == 1);
    CHECK(shell_output("babeltrace2 " + word(folder.path()) + " | grep -c func_entry") == "4\n");
  }
}

TEST_CASE("frames that longjmp skipped are closed") {
  CHECK(played("+a +b@a1 +c@b1 -a") == "a( b( c( unwound) unwound) )");
  CHECK(played("+a +b@a1 +b@b1 +b@b1 -b@a1 -a") == "a( b( b( b( unwound) unwound) ) )");
  // Before the next call, which is not theirs; and in a loop that never returns.
  CHECK(played("+a +b@a1 +c@b1 +d@a2 -d@a2 -a") == "a( b( c( unwound) unwound) d( ) )");
  CHECK(played("+a +b@a1 +c@b1 +b@a1 +c@b1") == "a( b( c( unwound) unwound) b( c(");
}

TEST_CASE("a call from code that is not instrumented is no longjmp") {
  // That code lies after a, so its call sites look like a's.
  CHECK(played("+a +b@a1 +c@a9 -c@a9 -b@a1 +c@a9 -c@a9 -a") == "a( b( c( ) ) c( ) )");
  CHECK(played("+a +b@a1 +c@a9 -c@a9") == "a( b( c( )");
}

TEST_CASE("an inlined function does not get its host's call site, but a recursive call keeps its own") {
  const std::uint64_t in_a = CtfWriter::address_of('a') + 0x10;
  const std::uint64_t in_b = CtfWriter::address_of('b') + 0x10;
  CHECK(outline_of(CtfWriter().play("+a +b@a1 +i@a1 -i@a1 +b@b1 +b@b1")).sites ==
        std::vector<std::uint64_t>{0, in_a, 0, in_b, in_b});
}

TEST_CASE("an exit with no entry is of a frame that was there from the beginning") {
  CHECK(played("+c@b1 -c@b1 -b@a1 +d@a2 -d@a2 -a") == "?a( ?b( c( ) ) d( ) )");
  CHECK(played("+c -c -b", {.is_fast = true}) == "?[unknown]( c( ) )");
  // It may be another fiber's, so it is nobody's caller.
  CHECK(played("+a -x -a") == "a( unwound) ?x( ) ?a( )");
}

TEST_CASE("discarded events cut the stacks of the threads that may have lost some") {
  CtfWriter trace;
  trace.on(1, 11).play("+a +b@a1").on(1, 12).play("+a +b@a1").on(1, 13).play("+a +b@a1");
  trace.on(1, 14).play("+a -a").on(0, 10).play("+e").end_packet().play("+f@e1");
  const std::uint64_t last_ns = trace.time_ns;
  trace.end_packet(7).play("-g@e2 -e");
  trace.on(1, 11).play("-b@a1 -a");           // Goes on where it was.
  trace.on(1, 12).play("+d@c1 -d@c1 -c@a2");  // Has been elsewhere meanwhile.
  trace.on(0, 13).play("-b@a1");              // Has moved to that CPU.
  trace.on(1, 15).play("+a -a");
  const ScratchFolder folder;
  trace.save(folder);

  const Outline outline(folder.path());
  CHECK(outline.threads == std::map<int, std::string>{{10, "e( f( cut) cut) ! ?e( ?g( ) )"},
                                                      {11, "a( b( ) )"},
                                                      {12, "a( b( cut) cut) ?c( d( ) )"},
                                                      {13, "a( b( cut) cut) ?b( )"},
                                                      {14, "a( )"},
                                                      {15, "a( )"}});
  CHECK(outline.exit_times.at(1) == last_ns);
  CHECK(outline.discarded == 7);
  REQUIRE(outline.gaps.size() == 1);
  const Gap& gap = outline.gaps[0];
  CHECK(gap.cause == GapCause::events_discarded);
  CHECK(gap.cpu == 0);
  CHECK(gap.time_ns == CtfWriter::origin_ns + last_ns);
  CHECK(gap.offset == 512);
  CHECK(contains(shell("babeltrace2 " + word(folder.path())).err, "discarded 7 events"));
}

TEST_CASE("events may also be discarded between two packets") {
  CtfWriter trace;
  trace.play("+a +b@a1").end_packet();
  trace.time_ns += 1'000'000;
  trace.play("-b@a1 +c@a2 -c@a2").end_packet(2);
  CHECK(outline_of(trace).threads[10] == "a( b( cut) cut) ! ?b( ) c( )");
}

TEST_CASE("a fast exit just before a loss is not trusted") {
  CtfWriter trace({.is_fast = true});
  CHECK(outline_of(trace.play("+a -b").end_packet(1).play("+c -c")).threads[10] == "a( cut) ! c( )");
}

TEST_CASE("lost packets are a gap") {
  CtfWriter trace;
  trace.play("+a +b@a1").end_packet().play("-b@a1").drop_packet().play("+b@a1").drop_packet().play("-b@a1");
  Outline outline = outline_of(trace);
  CHECK(outline.threads[10] == "a( b( cut) cut) ! ?b( )");
  CHECK(outline.gaps.at(0).detail == "ust/uid/0/64-bit/ch_0: lost 2 packets");
}

TEST_CASE("chunks and snapshots are joined, and what they repeat counts once") {
  CtfWriter trace;
  trace.play("+a").end_packet(3).play("+b@a1").end_packet().play("+c@b1").end_packet().play("-c@b1 -b@a1");
  const ScratchFolder folder;
  trace.save(folder, "snapshot-9/ust/uid/0/64-bit", 0, 2);
  trace.save(folder, "snapshot-10/ust/uid/0/64-bit", 1, 3);
  trace.save(folder, "archives/chunk/ust/uid/0/64-bit", 3);
  Outline outline(folder.path());
  CHECK(outline.threads[10] == "a( cut) ! b( c( ) )");
  CHECK(outline.discarded == 3);
}

TEST_CASE("a loss in one process's buffers leaves the others alone, and kernel traces are passed over") {
  const ScratchFolder folder;
  CtfWriter({.uuid = 1}).on(0, 10, 10).play("+a").end_packet(1).play("-a").save(folder, "ust/pid/one");
  CtfWriter({.uuid = 2}).on(0, 20, 20).play("+a").on(1, 20, 20).play("-a").save(folder, "ust/pid/two");
  CtfWriter({.uuid = 3}).other_event().end_packet(5).save(folder, "ust/pid/three");
  CtfWriter({.uuid = 4, .environment = R"(domain = "kernel";)"}).on(0, 30).play("+a").save(folder, "kernel");
  const Outline outline(folder.path());
  CHECK(outline.threads == std::map<int, std::string>{{10, "a( cut) ! ?a( )"}, {20, "a( )"}});
  CHECK(outline.discarded == 1);
}

TEST_CASE("without contexts, calls are nested only as their sites show") {
  CtfWriter trace({.has_contexts = false});
  Outline outline = outline_of(trace.play("+a +b@a1 +w +l@w1 -b@a1 +c@a2 -l@w1 -w -c@a2 -a"));
  CHECK(outline.threads == std::map<int, std::string>{{-1, "a( b( ) c( ) )"}, {-2, "w( l( ) )"}});
  CHECK(contains(outline.recording.warnings.at(0), "lttng add-context -u -t vpid -t vtid"));
  CtfWriter fast({.has_contexts = false, .is_fast = true});
  CHECK(outline_of(fast.play("+a +b -b -a")).threads[-1] == "a( cut) b( cut)");
}

TEST_CASE("images are known by process and over time") {
  const auto touch = [](CtfWriter& trace, std::uint64_t address) {
    trace.call(true, address, 0x7f000000).call(false, address, 0x7f000000);
  };
  CtfWriter trace;
  touch(trace, 0x501000);  // Before the dump.
  trace.dump_start().image("statedump:bin_info", 0x500000, "/bin/app", "ab12");
  touch(trace, 0x901000);  // A constructor.
  trace.image("dl:dlopen", 0x900000, "/lib/one.so").image("lib:load", 0x900000, "/lib/one.so");
  trace.image("dl:dlclose", 0x900000);
  touch(trace, 0x901000);
  trace.image("lib:unload", 0x900000).image("lib:load", 0x900000, "/lib/two.so");
  touch(trace, 0x901000);
  touch(trace.on(0, 20, 20), 0x901000);  // A child of fork.
  touch(trace.on(0, 30, 30, "stranger"), 0x901000);
  trace.on(0, 10).image("lib:unload", 0x900000);
  touch(trace, 0x901000);
  trace.call(true, 0x502000, 0x7f000000);
  trace.dump_start().image("statedump:bin_info", 0x500000, "/bin/app", "ab12");  // Asked for again.
  touch(trace, 0x501000);
  trace.dump_start().image("statedump:bin_info", 0x500000, "/bin/next", "", false);  // After exec.
  touch(trace, 0x501000);

  Outline outline = outline_of(trace);
  CHECK(outline.threads[10] ==
        "app+0x1000( ) one.so+0x1000( ) one.so+0x1000( ) two.so+0x1000( ) 0x901000( ) "
        "app+0x2000( app+0x1000( ) unwound) next+0x501000( )");
  CHECK(outline.threads[20] == "two.so+0x1000( )");
  CHECK(contains(outline.recording.warnings.at(0), "lttng regenerate statedump"));
  CHECK(outline.threads[30] == "0x901000( )");
  CHECK(outline.recording.places->images().contains({"/bin/app", "ab12"}));
}

TEST_CASE("damage loses only itself") {
  constexpr std::size_t packet = 512;
  constexpr std::size_t event = 53;
  CtfWriter trace;
  trace.on(1, 11).play("+w").on(0, 10);
  for (int i = 0; i < 3; ++i) trace.play("+a -a +b -b").end_packet();
  trace.on(1, 11).play("-w");
  const ScratchFolder folder;
  const fs::path stream = trace.save(folder) / "ch_0";
  const auto expect = [&](std::size_t calls, GapCause cause, std::uint64_t offset) {
    Outline outline(folder.path());
    CHECK(outline.threads[11] == "w( )");
    CHECK(outline.calls == 1 + calls);
    REQUIRE(outline.gaps.size() == 1);
    CHECK(outline.gaps[0].cause == cause);
    CHECK(outline.gaps[0].offset == offset);
    CHECK(contains(outline.gaps[0].detail, "64-bit/ch_0"));
    trace.save(folder);
  };

  const std::size_t third_event = packet + CtfWriter::header_size + 2 * event;
  fs::resize_file(stream, third_event + 20);
  expect(3, GapCause::file_truncated, third_event + 20);
  fs::resize_file(stream, packet + 30);
  expect(2, GapCause::file_truncated, packet);
  fs::resize_file(stream, 9);
  expect(0, GapCause::file_truncated, 0);
  overwrite(stream, folder, 0, "no magic");
  expect(4, GapCause::file_damaged, 0);
  overwrite(stream, folder, packet + 20, "\x09");  // No such channel.
  expect(4, GapCause::file_damaged, packet);
  overwrite(stream, folder, packet + 60, "\x01");  // A size far beyond the file.
  expect(6, GapCause::file_damaged, 2 * packet);
  overwrite(stream, folder, third_event, "\x7f");  // No such event.
  expect(5, GapCause::file_damaged, packet);
  overwrite(stream, folder, third_event + 9, "\x01");  // A time after the packet's end.
  expect(5, GapCause::file_damaged, packet);
  overwrite(stream, folder, 24, "\x01");  // The other stream's instance.
  CHECK(Outline(folder.path()).threads[11] == "w( )");
  CHECK(Outline(folder.path()).threads[10] == "a( ) b( ) a( ) b( ) a( ) b( )");
  // libbabeltrace2 2.0 aborts at this count of discarded events.
  overwrite(stream, folder, packet + 72, std::string(8, '\xff'));
  const Finished finished = run("decode --show none --quiet " + word(folder.path()));
  CHECK(finished.status == 0);
  CHECK(finished.err.empty());
}

TEST_CASE("metadata that an editor saved is read, and an index that is a FIFO is not waited for") {
  const ScratchFolder folder;
  const fs::path trace = CtfWriter({.uuid = 1}).play("+a -a").save(folder);
  const std::string whole = read_file(trace / "metadata");
  std::string text = "\xef\xbb\xbf\r\n" + whole.substr(whole.find("/* CTF"));
  std::ranges::replace(text, '\n', '\r');
  folder.write((trace / "metadata").native(), text);
  shell_output("cd " + word(trace) + " && rm -rf index && mkdir index && mkfifo index/ch_0.idx");
  const Outline outline(folder.path());
  CHECK(outline.calls == 1);
  CHECK(outline.gaps.empty());
}

TEST_CASE("a trace with bad metadata is a loss beside others, and an error alone") {
  const ScratchFolder folder;
  CtfWriter({.uuid = 1}).play("+a -a").save(folder, "good");
  const fs::path bad = CtfWriter({.uuid = 2}).play("+b -b").save(folder, "bad");
  const std::string whole = read_file(bad / "metadata");
  for (const std::string& text :
       {whole.substr(0, whole.size() - 9), whole.substr(0, 100), std::string("junk")}) {
    folder.write("bad/metadata", text);
    Outline outline(folder.path());
    CHECK(outline.threads[10] == "a( )");
    CHECK(outline.recording.losses.at(0).detail.starts_with("bad/metadata: "));
    const Finished alone = run("report " + word(bad));
    CHECK(alone.status == 1);
    CHECK(split(alone.err).size() == 1);
    CHECK(contains(alone.err, "metadata: is cut short"));
  }
}

TEST_CASE("a huge length in a small trace costs little memory") {
  const ScratchFolder folder;
  const fs::path trace =
      CtfWriter().play("+a -a").image("statedump:bin_info", 0x500000, "/bin/app", "ab12").save(folder);
  std::string stream = read_file(trace / "ch_0");
  stream.at(stream.find("\xab\x12") - 5) = 1;  // The build id is now over 16 million bytes long.
  folder.write((trace / "ch_0").native(), stream);
  const std::string peak = word(folder / "peak");
  CHECK(shell("/usr/bin/time -q -f %M -o " + peak + " env " + program + "report " + word(trace)).status <= 1);
  CHECK(std::stoul(read_file(folder / "peak")) < 400'000);
}

TEST_CASE("a session is opened by any of its folders or files, and from a pack") {
  const ScratchFolder folder;
  const fs::path trace = CtfWriter().play("+a +b@a1 -b@a1 -a").save(folder, "session/ust/uid/0/64-bit");
  fs::create_directory(trace / "index");
  for (const fs::path& input :
       {folder / "session", folder / "session/ust/uid", trace, trace / "metadata", trace / "ch_0"}) {
    REQUIRE(run("pack " + word(input) + " -o " + word(folder / "pack")).status == 0);
    for (const fs::path& path : {input, folder / "pack"})
      CHECK(run("export --to folded -o - " + word(path)).out == "0x10000 20000\n0x10000;0x10100 10000\n");
  }
  CHECK(run("info " + word(trace / "index")).status == 0);
  CHECK(contains(run("info - < " + word(trace / "ch_0")).err, "name the session's folder"));
  CHECK(!lttng::holds_traces(folder.write("plain/metadata", "name: value").parent_path()));
}

TEST_CASE("what is lacking is named") {
  const ScratchFolder folder;
  const fs::path no_calls = CtfWriter().other_event().save(folder);
  CHECK(contains(run("report " + word(no_calls)).err, "LD_PRELOAD=liblttng-ust-cyg-profile.so"));

  folder.write("lib/libbabeltrace2.so.0", "");
  const Finished finished =
      shell("LD_LIBRARY_PATH=" + word(folder / "lib") + ' ' + program + "report " + word(no_calls));
  CHECK(finished.status == 1);
  CHECK(contains(finished.err, "install libbabeltrace2-0"));
}

}  // namespace
}  // namespace tracedec::test
