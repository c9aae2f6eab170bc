// Perfetto traces, as protoc decodes them and as Perfetto's documentation says that they are put together.

#include <algorithm>
#include <map>
#include <set>

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "generator/pt_packets.h"
#include "recorded/recorded.h"
#include "support/truth.h"

namespace tracedec::test {
namespace {

using nlohmann::json;
using Counts = std::map<std::string, std::uint64_t>;

/// A message in protoc's text form. Strings keep its escapes.
struct Message {
  bool has(const std::string& field) const { return values.contains(field) || parts.contains(field); }
  const std::string& text(const std::string& field) const { return values.at(field).at(0); }
  std::uint64_t number(const std::string& field) const { return std::stoull(text(field)); }
  const Message& part(const std::string& field) const { return parts.at(field).at(0); }

  std::map<std::string, std::vector<std::string>> values;
  std::map<std::string, std::vector<Message>> parts;
};

Message decoded(const std::string& file) {
  const Finished protoc = shell(fmt::format("protoc --decode=Trace -I {} perfetto.proto < {}",
                                            word(testdata("../tests/exports")), word(file)));
  REQUIRE(protoc.status == 0);
  Message trace;
  std::vector<Message*> open{&trace};
  for (std::string line : split(protoc.out)) {
    line.erase(0, line.find_first_not_of(' '));
    const std::string field = line.substr(0, line.find_first_of(": "));
    if (field.front() <= '9') FAIL("unknown field ", line);
    if (line == "}") {
      open.pop_back();
    } else if (line.ends_with(" {")) {
      open.push_back(&open.back()->parts[field].emplace_back());
    } else {
      const std::string value = line.substr(field.size() + 2);
      open.back()->values[field].push_back(value.starts_with('"') ? value.substr(1, value.size() - 2)
                                                                  : value);
    }
  }
  return trace;
}

/// Or an instant.
struct Slice {
  std::uint64_t number(const std::string& argument) const { return std::stoull(arguments.at(argument)); }

  std::string track{};
  std::string name{};
  std::string category{};
  std::string source{};
  std::string parent{};
  std::string callstack{};
  std::map<std::string, std::string> arguments{};
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::size_t depth = 0;
};

/// Throws at a reference to what has not been defined before, and at an end with no begin.
class Imported {
 public:
  explicit Imported(const std::string& options) {
    const std::string file = folder_ / "trace";
    const Finished tracedec = run(fmt::format("export --to perfetto -o {} --summary {} {}", word(file),
                                              word(folder_ / "ledger"), options));
    REQUIRE_MESSAGE(tracedec.status == 0, tracedec.err);
    told = tracedec.err;
    ledger = json::parse(read_file(folder_ / "ledger"));

    const Message trace = decoded(file);
    CHECK(trace.part("packet").number("sequence_flags") % 2 == 1);
    for (const Message& packet : trace.parts.at("packet")) take(packet);
    std::ranges::stable_sort(events_, {}, [](const auto& event) { return event.second.begin; });
    nest();
  }

  std::vector<Slice> in(std::string_view category) const {
    std::vector<Slice> found;
    std::ranges::copy_if(slices, std::back_inserter(found),
                         [&](const Slice& slice) { return contains(slice.category, category); });
    return found;
  }

  /// By track, of the slices that have no parent.
  Counts totals(const std::string& argument) const {
    Counts sums;
    for (const Slice& slice : in("call")) {
      if (slice.depth == 0) sums[slice.track] += slice.number(argument);
    }
    return sums;
  }

  std::vector<Slice> slices;
  std::string told;
  json ledger;

 private:
  const Message& interned(const std::string& table, const std::string& iid) const {
    return tables_.at(table).at(iid);
  }

  void take(const Message& packet) {
    if (packet.number("trusted_packet_sequence_id") != 1) FAIL("another sequence");
    if (packet.has("interned_data")) {
      for (const auto& [table, entries] : packet.part("interned_data").parts) {
        for (const Message& entry : entries) REQUIRE(tables_[table].emplace(entry.text("iid"), entry).second);
      }
    }
    if (packet.has("track_descriptor")) {
      const Message& track = packet.part("track_descriptor");
      tracks_[track.text("uuid")] = name_of(track);
    }
    if (!packet.has("track_event")) return;
    const Message& event = packet.part("track_event");
    events_.emplace_back(event.text("type"), resolved(event));
    events_.back().second.begin = packet.number("timestamp");
  }

  std::string name_of(const Message& track) const {
    if (track.has("name")) return track.text("name");
    if (track.has("process"))
      return track.part("process").text("process_name") + ' ' + track.part("process").text("pid");
    return fmt::format("{}/{} {}", tracks_.at(track.text("parent_uuid")),
                       track.part("thread").text("thread_name"), track.part("thread").text("tid"));
  }

  Slice resolved(Message event) const {
    Slice slice{.track = tracks_.at(event.text("track_uuid"))};
    if (event.has("name_iid")) slice.name = interned("event_names", event.text("name_iid")).text("name");
    for (const std::string& iid : event.values["category_iids"])
      slice.category += (slice.category.empty() ? "" : ",") + interned("event_categories", iid).text("name");
    for (const std::string& iid : event.values["source_location_iid"]) {
      const Message& source = interned("source_locations", iid);
      slice.source = source.text("file_name") + ':' + source.text("line_number");
    }
    for (const std::string& iid : event.values["callstack_iid"]) {
      for (const std::string& frame : interned("callstacks", iid).values.at("frame_ids"))
        slice.callstack +=
            interned("function_names", interned("frames", frame).text("function_name_id")).text("str") + ';';
    }
    for (Message& argument : event.parts["debug_annotations"]) {
      const std::string name = interned("debug_annotation_names", argument.text("name_iid")).text("name");
      argument.values.erase("name_iid");
      slice.arguments[name] = argument.values.begin()->second.at(0);
    }
    return slice;
  }

  void nest() {
    std::map<std::string, std::vector<std::size_t>> stacks;
    for (auto& [type, event] : events_) {
      std::vector<std::size_t>& stack = stacks[event.track];
      if (type == "TYPE_SLICE_END") {
        Slice& slice = slices[stack.at(stack.size() - 1)];
        slice.end = event.begin;
        slice.arguments.merge(event.arguments);
        stack.pop_back();
        continue;
      }
      event.depth = stack.size();
      if (!stack.empty()) event.parent = slices[stack.back()].name;
      if (type == "TYPE_SLICE_BEGIN") stack.push_back(slices.size());
      slices.push_back(event);
    }
    for (const auto& [track, stack] : stacks) CHECK(stack.empty());
  }

  ScratchFolder folder_;
  std::map<std::string, std::map<std::string, Message>> tables_;
  std::map<std::string, std::string> tracks_;
  std::vector<std::pair<std::string, Slice>> events_;
};

constexpr std::string_view source = R"(
volatile int sink;
static inline __attribute__((always_inline)) void stir(int x) { sink = x; }
__attribute__((noipa)) void leaf(int x) {
  sink = 0;
  stir(x);
  sink = 1;
}
__attribute__((noipa)) void dive(int x) {
  if (x > 0) dive(x - 1);
  sink = 2;
}
void _start(void) {
  for (int i = 0; i < 7; i++) leaf(i);
  dive(DEPTH);
  __asm__ volatile("syscall" : : "a"(60), "D"(0));
})";

const std::string gcc = "gcc -O1 -static -nostdlib ";

/// An argument for a bare stream and its flat code at 0x1000.
std::string bare(const ScratchFolder& folder, const generator::Bytes& trace, std::string_view code) {
  return fmt::format("{} --raw pt --image {}:0@0x1000",
                     word(folder.write("trace.pt", std::string(trace.begin(), trace.end()))),
                     word(folder.write("code", code)));
}

TEST_CASE("perfetto: each call and inlined call is a slice in its caller, with its source and counts") {
  Recorded program(gcc + "-g -DDEPTH=3", source);
  const Imported trace(program.record({.pt = {.cyc = true}}));
  Counts seen;
  for (const Slice& slice : trace.slices) {
    ++seen[fmt::format("{} {} in {} at {}", slice.category, slice.name, slice.parent,
                       slice.source.substr(slice.source.rfind('/') + 1))];
    if (slice.name == "stir") CHECK(slice.number("instructions") == 1);
    if (slice.name == "leaf") CHECK(slice.number("instructions") == 4);
  }
  CHECK(seen == Counts{{"call _start in  at ", 1},
                       {"call leaf in _start at program.c:14", 7},
                       {"inline stir in leaf at program.c:6", 7},
                       {"call dive in _start at program.c:15", 1},
                       {"call dive in dive at program.c:10", 3}});
  const std::string track = "program 1001/program 1001";
  CHECK(trace.totals("instructions") == Counts{{track, program.truth.threads[0].instructions}});
  CHECK(trace.totals("cycles") == Counts{{track, trace.ledger["cycles"]["attributed"]}});
}

TEST_CASE("perfetto: each thread has a track, and the file is the same for any number of workers") {
  const Imported trace("--depth 3" + recording("pt-percpu"));
  Counts truth;
  const json all = truth_of("pt-percpu");
  for (const json& thread : all["threads"]) {
    truth[fmt::format("{0} {1}/{0} {1}", thread["comm"].get<std::string>(), thread["tid"].get<int>())] =
        thread["instructions"];
  }
  CHECK(truth.size() > 1);
  CHECK(trace.totals("instructions") == truth);
  const std::string command = program + "export --to perfetto -o -" + recording("pt-percpu");
  CHECK(shell_output(command + "-j1 | sha256sum") == shell_output(command + "-j3 | sha256sum"));
}

TEST_CASE("perfetto: gaps are instants between cut and inferred slices, also with --min-duration") {
  const json truth = truth_of("pt-lossy");
  const Imported trace("--min-duration 100ns" + recording("pt-lossy"));
  std::vector<std::string> causes;
  for (const Slice& gap : trace.in("gap")) {
    causes.push_back(gap.arguments.at("cause"));
    CHECK(gap.name == "gap: " + causes.back());
    CHECK(gap.depth == 0);
  }
  std::vector<std::string> true_causes;
  for (const json& loss : truth["threads"][0]["losses"]) true_causes.push_back(loss["cause"]);
  CHECK(causes == true_causes);

  std::set<std::string> marks;
  for (Slice slice : trace.in("call")) {
    CHECK(slice.end - slice.begin >= 100);
    marks.insert({slice.category, slice.arguments["entry"], slice.arguments["exit"]});
  }
  CHECK(std::ranges::includes(marks, std::set<std::string>{"call,inferred", "cut", "found", "inferred"}));
}

TEST_CASE("perfetto: without time, --min-duration counts instructions") {
  const auto size_with = [](const std::string& option) {
    return shell_output(program + "export --to perfetto " + option + recording("etm-demo")).size();
  };
  CHECK(contains(run("export --to perfetto -o /dev/null --min-duration 1us" + recording("etm-demo")).err,
                 "an instruction for a"));
  CHECK(size_with("--min-duration 1us") < size_with("") / 10);
}

TEST_CASE("perfetto: --min-duration keeps just the slices that are long enough, in their places") {
  const auto long_slices = [](const std::string& option) {
    std::multiset<std::string> found;
    for (const Slice& slice : Imported("--depth 5 " + option + recording("pt-percpu")).slices) {
      if (slice.end - slice.begin >= 200 || !option.empty())
        found.insert(
            fmt::format("{} {} {} {} {}", slice.track, slice.name, slice.depth, slice.begin, slice.end));
    }
    return found;
  };
  const auto kept = long_slices("--min-duration 200ns");
  CHECK(kept.size() > 10);
  CHECK(kept == long_slices(""));
}

TEST_CASE("perfetto: a trace without time or threads has a nanosecond for each instruction, and its values") {
  const ScratchFolder folder;
  generator::PtPackets packets;
  packets.psb().psbend().mode_exec(64).tip_pge(0x1000);
  packets.ptw(0xfedcba9876543210, 8).ptw(7, 8).tip_pgd();
  // nop; ptwrite %rax; nop; nop; ptwrite %rax; syscall
  const Imported trace(
      bare(folder, packets.take(), "\x90\xf3\x48\x0f\xae\xe0\x90\x90\xf3\x48\x0f\xae\xe0\x0f\x05"));
  CHECK(contains(trace.told, "each instruction takes a nanosecond"));
  CHECK(trace.totals("instructions") == Counts{{"trace 1", 6}});
  CHECK(trace.in("call").at(0).end == 6);
  const std::vector<Slice> values = trace.in("value");
  REQUIRE(values.size() == 2);
  CHECK(values[0].number("payload") == 0xfedcba9876543210);
  CHECK(values[0].number("ip") == 0x1001);
  CHECK(values[1].number("payload") == 7);
  CHECK(values[0].begin >= 2);
  CHECK(values[1].begin >= 5);
}

TEST_CASE("perfetto: slices have a width even if the trace has only one timestamp") {
  Recorded program(gcc + "-DDEPTH=0", source);
  const Imported trace(program.record({.pt = {.mtc = false}}));
  CHECK(trace.slices.at(0).end - trace.slices.at(0).begin == program.truth.threads[0].instructions);
}

TEST_CASE("perfetto: frames that are too deep for it are left out, and odd names stay text") {
  Recorded program(gcc + "-DDEPTH=600", source);
  shell_output(
      fmt::format("objcopy --redefine-sym {} {}", word("leaf=a\"b\\c\x01\xff"), word(program.binary)));
  const Imported trace(program.record({}));
  CHECK(std::ranges::max(trace.slices, {}, &Slice::depth).depth == 499);
  CHECK(contains(trace.told, "the deepest is at 602"));
  CHECK(trace.slices.at(1).name == R"(a\"b\\c\\x01\357\277\275)");
}

TEST_CASE("perfetto: recorded samples are instants with call stacks") {
  Recorded program(gcc + "-g -DDEPTH=0", source);
  const std::string samples = word(program.folder / "samples");
  shell_output(fmt::format("{}export --to perf-data --period 1i -o {} {}", test::program, samples,
                           program.record({})));
  const Imported trace(samples + " --symfs " + word(program.folder / "recording/symfs"));
  Counts stacks;
  for (const Slice& sample : trace.in("sample")) ++stacks[sample.callstack];
  CHECK(trace.slices.size() == program.truth.threads[0].instructions);
  CHECK(stacks["_start;leaf;"] == 21);
  CHECK(stacks["_start;leaf;stir (inlined);"] == 7);
}

TEST_CASE("a timeline that would be empty says why, and leaves no file") {
  const ScratchFolder folder;
  for (const std::string_view format : {"perfetto", "speedscope"}) {
    for (const auto& [option, reason] : {std::pair{"--min-duration 1s", "no call lasted 1.00 s"},
                                         std::pair{"--within absent", "nothing ran within absent"},
                                         std::pair{"--tid 5", "the selection leaves nothing"}}) {
      const Finished refused = run(fmt::format("export --to {} -o {} {}{}", format, word(folder / "out"),
                                               option, recording("pt-demo")));
      CHECK(refused.status == 1);
      CHECK_MESSAGE(contains(refused.err, reason), refused.err);
      CHECK(std::filesystem::is_empty(folder.path()));
    }
  }
}

TEST_CASE("a timeline that is too large for its viewer names a filter that makes it fit") {
  const ScratchFolder folder;
  // Each round calls a function: 0: call 8; 5: jnz 0; 7: int3; 8: ret
  constexpr std::string_view code("\xe8\x03\0\0\0\x75\xf9\xcc\xc3", 9);
  generator::PtPackets packets;
  packets.psb().psbend().mode_exec(64).tip_pge(0x1000);
  for (int i = 0; i < 400'000; ++i) packets.tnt("tttttt");
  const std::string command = "export --to speedscope -o /dev/null " + bare(folder, packets.take(), code);
  const std::string told = run(command).err;
  CHECK_MESSAGE(contains(told, "are too many for speedscope"), told);
  CHECK(contains(told, "--depth 1 leaves 1\n"));
  CHECK(!contains(run(command + " --depth 1").err, "too many"));
}

}  // namespace
}  // namespace tracedec::test
