// The ways in which perf can record, and decoding only a part, against what a simulated machine ran.

#include <algorithm>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "world.h"

namespace tracedec::test {
namespace {

using generator::Bytes;
using generator::ByteView;

struct Busy : World {
  Busy(Arch for_arch, generator::PerfSetup setup) : World(for_arch, std::move(setup)) {
    switch_to(1000);
    file.exec(now(), "app");
    map(app, "/app");
  }

  void work(std::size_t calls) {
    for (; calls > 0; --calls) run({app("main"), app("f"), app("main", 1)});
  }

  const ToyCode app{arch, 0x400000, "main:wcws f:wwr"};
};

TEST_CASE("snapshots that overlap give each instruction once, and a gap where they do not") {
  for (const Arch arch : both_archs) {
    CAPTURE(arch);
    Busy world(arch, {.cpus = 1, .snapshot = true});
    Bytes buffer;
    std::vector<std::uint64_t> expected;
    std::size_t copied_from = 0;
    // Each part begins with a sync point. A snapshot holds the last two.
    std::vector<std::pair<std::size_t, std::size_t>> starts;
    for (std::size_t part = 0; part < 9; ++part) {
      starts.emplace_back(buffer.size(), world.truth[1000].size());
      world.pt().sync();
      world.work(100);
      const Bytes more = world.take_trace();
      generator::put(buffer, more);
      if (arch == Arch::arm) world.file.flagged_aux(world.now(), more.size(), generator::aux_flag::overwrite);
      if (part != 1 && part != 2 && part != 3 && part != 7 && part != 8) continue;
      const auto [offset, instruction] = starts[part - 1];
      world.file.snapshot(world.now(), ByteView(buffer).subspan(offset), buffer.size());
      const std::vector<std::uint64_t>& all = world.truth[1000];
      expected.insert(expected.end(),
                      all.begin() + static_cast<std::ptrdiff_t>(std::max(instruction, copied_from)),
                      all.end());
      copied_from = all.size();
    }
    world.save();
    CHECK(expected.size() < world.truth[1000].size());
    CHECK(difference(world.decoded(), {{1000, expected}}) == "");
    CHECK(world.summary(".gap_counts") == R"({"overwritten":1})");
    CHECK(world.summary(".bytes | .decoded + .padding + .skipped == .total") == "true");
  }
}

TEST_CASE("an address filter leaves out code without a gap") {
  const ToyCode app(Arch::x86, 0x400000, "main:wcws f:wdwr g:wr");
  const ToyCode::Function& f = app.functions.at("f");
  World world(Arch::x86, {.cpus = 1, .filter = fmt::format("filter {:#x}/{:#x}@/app", f.offset, f.size)});
  world.filter = {app.base + f.offset, app.base + f.offset + f.size};
  world.switch_to(1000);
  world.map(app, "/app");
  for (int call = 0; call < 300; ++call)
    world.run({app("main"), app("f"), app("g"), app("f", 1), app("main", 1)});
  world.save();
  CHECK(difference(world.decoded("--strict"), world.truth) == "");
  CHECK(difference(world.decoded("--engine reference"), world.truth) == "");
  CHECK(difference(world.decoded_by_perf(), world.truth) == "");
}

TEST_CASE("power events are in the flow, with the values that perf gives") {
  Busy world(Arch::x86, {.cpus = 1});
  world.run({world.app("main")});
  const std::uint64_t ip = world.truth[1000].back();
  world.pt().timed_packet().mwait(0x21, 1).pwre(2, 1).exstop(true).fup(ip).pwrx(2, 5, 1).cbr(35);
  world.run({world.app("f"), world.app("main", 1)});
  world.work(1);
  world.save();
  CHECK(difference(world.decoded(), world.truth) == "");
  const std::string events = R"(--format jsonl | jq -r 'select(.type == "power") | .kind, .payload' | xargs)";
  CHECK(world.output("decode", events) == "mwait 0x21 sleep 0x21 stop null wake 0x25 frequency 0x23\n");
  CHECK(world.output("decode --engine reference", events) == world.output("decode", events));
  CHECK(world.output("decode --fields kind,ip", "| grep ^stop") == fmt::format("stop\t{:x}\n", ip));
  const std::string by_perf = shell_output("perf script --itrace=p -F event,synth -i" + world.arguments);
  for (const char* part :
       {"hints: 0x21", "cstate: 2 sub-cstate: 1", "deepest cstate: 5 last cstate: 2", "cbr: 35"})
    CHECK_MESSAGE(contains(by_perf, part), by_perf);
}

TEST_CASE("AUX samples give their PTWRITE events" * doctest::skip(no_outside_recordings())) {
  CHECK(shell_output(program + "decode --fields kind " +
                     word(outside_recording("intel-pt/aux-sample-ptwrite.data")) + "| grep -c ^ptwrite") ==
        "85859\n");
}

/// Each thread runs for several windows of trace at a time.
void take_turns(Busy& world) {
  for (const std::uint32_t tid : {1001, 1002, 1003}) world.file.fork(world.now(), 1000, tid);
  world.most_rounds = 1;
  for (const std::uint32_t tid : {1000, 1001, 1002, 1003}) {
    world.switch_to(1000, tid);
    world.work(tid == 1002 ? 500 : 50'000);
  }
  world.save();
}

TEST_CASE("--time and --tid give what filtering all would, and pass over most of the trace") {
  for (const Arch arch : both_archs) {
    CAPTURE(arch);
    Busy world(arch, {.cpus = 1, .cpu_wide_switches = true});
    take_turns(world);
    const std::string passes_over =
        ".bytes | .unselected > .total / 2 and .decoded + .padding + .skipped + .unselected == .total";
    CHECK(difference(world.decoded("--tid 1002"), {{1002, world.truth[1002]}}) == "");
    CHECK(world.summary(passes_over, "--tid 1002") == "true");

    const std::string all = word(world.folder / "all");
    world.output("decode --fields time,tid,ip -o " + all);
    // Counting follows time only near the ends of a window.
    const auto wide = split(shell_output(fmt::format("sed -n '5000p; 700000p' {} | cut -f1", all)));
    const std::string most = fmt::format("--time {},{}", wide.at(0), wide.at(1));
    CHECK(world.summary(".instructions", most) + '\n' ==
          world.output("decode --show insns --fields time " + most, "| wc -l"));
    for (const char* lines : {"1p; 900p", "400000p; 401000p", "749000p; $p"}) {
      CAPTURE(lines);
      const auto ends = split(shell_output(fmt::format("sed -n '{}' {} | cut -f1", lines, all)));
      const std::string window = fmt::format("--time {},{}", ends.at(0), ends.at(1));
      const std::string expected =
          shell_output(fmt::format(R"(awk '$1 "" >= "{}" && $1 "" <= "{}"' {})", ends[0], ends[1], all));
      CHECK(expected.size() > 10'000);
      CHECK((world.output("decode --fields time,tid,ip " + window) == expected));
      CHECK(world.summary(passes_over, window) == "true");
    }
  }
}

TEST_CASE("a long pipe is decoded in little memory") {
  Busy world(Arch::x86, {.cpus = 1, .pipe = true});
  world.work(2000);
  const Bytes part = world.take_trace();
  const std::size_t head = world.file.bytes().size();
  // Padding is as much to read and to keep as any trace.
  Bytes padded = part;
  padded.resize(1 << 20);
  constexpr std::size_t copies = 120;
  const Bytes bytes = world.file.auxtrace(world.now(), padded).bytes();
  world.folder.write("head", std::string(bytes.begin(), bytes.begin() + static_cast<std::ptrdiff_t>(head)));
  world.folder.write("part", std::string(bytes.begin() + static_cast<std::ptrdiff_t>(head), bytes.end()));
  const auto decode = [&](std::size_t count) {
    return split(shell_output(fmt::format(
        "cd {} && (cat head; for i in $(seq {}); do cat part; done) | ASAN_OPTIONS=quarantine_size_mb=1 "
        "/usr/bin/time -o peak -f %M env {} decode - --symfs symfs --show none --summary - | jq "
        ".instructions; cat peak",
        word(world.folder.path()), count, program)));
  };
  const auto few = decode(10);
  const auto many = decode(copies);
  CHECK(many.at(0) == std::to_string(copies * world.truth[1000].size()));
  CHECK(std::stoul(many.at(1)) < std::stoul(few.at(1)) + 30'000);
}

}  // namespace
}  // namespace tracedec::test
