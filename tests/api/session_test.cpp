// What a program can do with the installed headers alone.

#include "tracedec/session.h"

#include <algorithm>
#include <array>
#include <thread>

#include <doctest/doctest.h>

#include "support/files.h"
#include "support/shell.h"

namespace {

using namespace tracedec;
using Addresses = std::vector<std::uint64_t>;

constexpr auto code = std::to_array<std::uint8_t>({
    0x90,                          // 1000  nop
    0xe8, 0x04, 0x00, 0x00, 0x00,  // 1001  call 100a
    0x75, 0xf8,                    // 1006  jne 1000
    0x0f, 0x05,                    // 1008  syscall
    0x31, 0xc0,                    // 100a  xor eax, eax
    0xc3,                          // 100c  ret
});

constexpr auto trace = std::to_array<std::uint8_t>({
    0x02, 0x82, 0x02, 0x82, 0x02, 0x82, 0x02, 0x82,  // PSB
    0x02, 0x82, 0x02, 0x82, 0x02, 0x82, 0x02, 0x82,  //
    0x02, 0x23,                                      // PSBEND
    0x99, 0x01,                                      // MODE.Exec 64-bit
    0x31, 0x00, 0x10,                                // TIP.PGE 1000
    0x3c,                                            // TNT: return, taken, return, not taken
    0x01,                                            // TIP.PGD
});

const Addresses what_ran{0x1000, 0x1001, 0x100a, 0x100c, 0x1006, 0x1000,
                         0x1001, 0x100a, 0x100c, 0x1006, 0x1008};

/// From testdata/pt-percpu/truth.json.
constexpr std::uint64_t percpu_instructions = 195'297;

struct AddressList final : Stage {
  bool consume(const Batch& batch) override {
    for (const BlockId id : batch.blocks) {
      std::uint64_t address = batch.address(id);
      for (const std::uint8_t length : batch.block(id).lengths) {
        addresses.push_back(std::exchange(address, address + length));
      }
      branches.push_back(batch.block(id).branch);
      image = batch.image_path(id);
    }
    for (const Event& event : batch.events) events.push_back(event.kind);
    gaps.insert(gaps.end(), batch.gaps.begin(), batch.gaps.end());
    on_other_thread = on_other_thread || std::this_thread::get_id() != maker;
    return ++batches < batch_limit;
  }
  void finish() override { ++finishes; }

  std::size_t batch_limit = SIZE_MAX;
  std::thread::id maker = std::this_thread::get_id();

  Addresses addresses;
  std::vector<Branch> branches;
  std::vector<EventKind> events;
  std::vector<Gap> gaps;
  std::string image;
  std::size_t batches = 0;
  int finishes = 0;
  bool on_other_thread = false;
};

Ledger run(Result<Session> session, Stage& stage) {
  if (!session) FAIL(session.error().message);
  session->add_stage(stage);
  return session->run();
}

Result<Session> open_percpu(Options options = {}) {
  return Session::open(test::testdata("pt-percpu/perf.data"), std::move(options));
}

TEST_CASE("a stage of one's own gets the flow of trace and code in memory") {
  for (const Engine engine : {Engine::automatic, Engine::reference, Engine::verify}) {
    AddressList list;
    const Options options{.images = {{.path = "loop", .bytes = code, .address = 0x1000}}, .engine = engine};
    const Ledger ledger = run(Session::open_memory(trace, options), list);

    CHECK(list.addresses == what_ran);
    CHECK(list.branches == std::vector{Branch::call, Branch::ret, Branch::conditional, Branch::call,
                                       Branch::ret, Branch::conditional, Branch::far_call});
    CHECK(list.events == std::vector{EventKind::trace_on, EventKind::trace_off});
    CHECK(list.image == "loop");
    CHECK(list.finishes == 1);
    CHECK(ledger.complete);
    CHECK(ledger.instructions == what_ran.size());
    CHECK(ledger.calls == 2);
    CHECK(ledger.bytes.decoded == trace.size());
    CHECK(ledger.gap_counts.empty());
  }
}

TEST_CASE("code beyond an image's size is a gap, not an error") {
  AddressList list;
  const Options options{
      .images = {{.path = "loop", .bytes = code, .offset = 0, .size = 10, .address = 0x1000}}};
  const Ledger ledger = run(Session::open_memory(trace, options), list);
  CHECK(list.addresses == Addresses{0x1000, 0x1001});
  REQUIRE(list.gaps.size() == 1);
  CHECK(name(list.gaps[0].cause) == "missing-image");
  CHECK(list.gaps[0].last_ip == 0x1001);
  CHECK(ledger.gap_counts.at(GapCause::missing_image) == 1);
}

TEST_CASE("an ELF file in memory is mapped by its segments, wherever its bytes lie") {
  const std::string recording = test::read_file(test::testdata("pt-demo/perf.data"));
  const std::string shifted = ' ' + test::read_file(test::testdata("pt-demo/demo"));
  const Options options{.images = {{.path = "given", .bytes = test::bytes_of(shifted).subspan(1)}}};
  AddressList list;
  CHECK(run(Session::open_memory(test::bytes_of(recording), options), list).instructions == 124'244);
  CHECK(list.image == "given");
}

TEST_CASE("a stage ends the run early, and the books still balance") {
  AddressList list;
  list.batch_limit = 3;
  const Ledger ledger = run(open_percpu(), list);
  CHECK(list.batches == 3);
  CHECK(list.finishes == 1);
  CHECK(!ledger.complete);
  CHECK(ledger.instructions < percpu_instructions);
  const ByteCounts& bytes = ledger.bytes;
  CHECK(bytes.decoded + bytes.padding + bytes.skipped + bytes.unselected == bytes.total);
}

TEST_CASE("a run that ends early counts only the instructions that were delivered") {
  for (const std::size_t limit : {1, 2, 5, 20}) {
    AddressList list;
    list.batch_limit = limit;
    const Ledger ledger = run(open_percpu(), list);
    CHECK(ledger.instructions == list.addresses.size());
  }
}

TEST_CASE("every stage gets every batch, on the thread that runs the session") {
  auto session = open_percpu({.threads = 4});
  REQUIRE(session);
  AddressList first;
  AddressList second;
  session->add_stage(first);
  run(std::move(session), second);
  CHECK(first.addresses.size() == percpu_instructions);
  CHECK(first.addresses == second.addresses);
  CHECK(!first.on_other_thread);
}

TEST_CASE("two sessions run at once") {
  auto other = open_percpu();
  auto own = Session::open(test::testdata("pt-demo/perf.data"), {.engine = Engine::reference});
  REQUIRE(other);
  AddressList other_list;
  other->add_stage(other_list);
  std::thread beside([&] { other->run(); });
  AddressList own_list;
  run(std::move(own), own_list);
  beside.join();
  CHECK(other_list.addresses.size() == percpu_instructions);
  CHECK(own_list.addresses.size() == 124'244);
}

TEST_CASE("stages serve one run, even one that they end with an exception") {
  auto session = open_percpu({.threads = 3});
  REQUIRE(session);
  AddressList list;
  session->add_stage(list);
  CHECK_THROWS_AS(session->run([](const Batch&) -> bool { throw std::range_error("mine"); }),
                  std::range_error);
  const std::size_t batches = list.batches;
  CHECK(session->run().instructions == percpu_instructions);
  CHECK(list.batches == batches);
}

TEST_CASE("a batch names functions and lines as llvm-symbolizer does") {
  auto session = Session::open(test::testdata("pt-demo/perf.data"));
  REQUIRE(session);
  std::map<std::uint64_t, std::vector<SourceLine>> stacks;
  session->run([&](const Batch& batch) {
    for (const BlockId id : batch.blocks) {
      const Block& block = batch.block(id);
      const auto [entry, is_new] = stacks.try_emplace(batch.address(id) + block.size - block.lengths.back());
      if (!is_new) continue;
      entry->second = batch.source(id, block.lengths.size() - 1);
      CHECK(batch.source(id, 0).back().function == batch.function(id));
      CHECK(batch.source(id, block.lengths.size()).empty());
    }
    return true;
  });
  std::string addresses;
  std::string lines;
  for (const auto& [address, stack] : stacks) {
    addresses += ' ' + std::to_string(address);
    for (const SourceLine& frame : stack) lines += std::to_string(frame.line) + '\n';
  }
  CHECK(std::ranges::any_of(stacks, [](const auto& entry) { return entry.second.size() > 1; }));
  CHECK(lines ==
        test::shell_output("llvm-symbolizer-19 -f=none -e " + test::word(test::testdata("pt-demo/demo")) +
                           addresses + " | grep . | cut -d: -f2"));
}

TEST_CASE("a session writes the formats of export, and says why it cannot") {
  auto session = open_percpu();
  REQUIRE(session);
  std::string folded;
  const Sink sink = [&](std::string_view bytes) { return !folded.append(bytes).empty(); };
  AddressList list;
  session->add_stage(list);
  REQUIRE(session->write("folded", sink));
  std::uint64_t sum = 0;
  for (const std::string& line : test::split(folded)) sum += std::stoull(line.substr(line.rfind(' ')));
  CHECK(sum == percpu_instructions);
  CHECK(list.addresses.size() == percpu_instructions);

  const auto unknown = session->write("morse", sink);
  REQUIRE(!unknown);
  CHECK(test::contains(unknown.error().message,
                       "perf.data: no export format is called morse; use one of: folded"));
  const auto empty = open_percpu({.selection = {.tids = {7}}})->write("folded", sink);
  REQUIRE(!empty);
  CHECK(test::contains(empty.error().message, "the selection leaves nothing"));
}

TEST_CASE("sessions on several threads write the same bytes as one alone") {
  for (const char* name : {"pt-percpu/perf.data", "etm-demo/perf.data"}) {
    const auto write_all = [&](Engine engine, std::string& all) {
      auto session = Session::open(test::testdata(name), {.engine = engine, .threads = 3});
      for (const char* format : {"folded", "lcov", "callgrind", "speedscope"})
        CHECK(session->write(format, [&](std::string_view bytes) { return !all.append(bytes).empty(); }));
    };
    for (const Engine engine : {Engine::automatic, Engine::reference}) {
      std::array<std::string, 4> outputs;
      {
        const std::jthread first(write_all, engine, std::ref(outputs[0]));
        const std::jthread second(write_all, engine, std::ref(outputs[1]));
        write_all(engine, outputs[2]);
      }
      write_all(engine, outputs[3]);
      CHECK(std::ranges::count(outputs, outputs[3]) == 4);
    }
  }
}

TEST_CASE("progress rises to its total, whatever is selected") {
  for (const Selection& selection : {Selection{}, Selection{.cpus = {1}}, Selection{.shard = {2, 2}}}) {
    std::vector<std::uint64_t> done;
    std::uint64_t total = 0;
    const auto note = [&](std::uint64_t bytes, std::uint64_t of) {
      done.push_back(bytes);
      total = of;
    };
    AddressList list;
    run(open_percpu({.selection = selection, .on_progress = note}), list);
    REQUIRE(!done.empty());
    CHECK(std::ranges::is_sorted(done));
    CHECK(done.back() == total);
  }
}

TEST_CASE("errors are values that name what is wrong") {
  const auto fails_with = [](const Result<Session>& session, std::string_view part) {
    return !session && session.error().message.find(part) != std::string::npos;
  };
  CHECK(fails_with(Session::open(test::testdata("absent.data")), "absent.data: cannot open"));
  CHECK(fails_with(Session::open(test::testdata("workloads")), "is a folder"));
  CHECK(fails_with(Session::open_memory({}), "empty"));
  CHECK(fails_with(Session::open_memory(code), "not a recording"));
  CHECK(fails_with(Session::open_memory(test::bytes_of("PERFILE2 and no more")), "the recording in memory"));
  CHECK(fails_with(Session::open_memory(trace, {.raw_protocol = "morse"}), "morse"));
  CHECK(fails_with(Session::open_memory(trace, {.registers = {{"colour", 1}}}), "colour"));
  CHECK(fails_with(Session::open_memory(trace, {.images = {{.path = test::testdata("absent")}}}),
                   "no such file"));
  CHECK(fails_with(Session::open_memory(trace, {.images = {{.path = "loop", .bytes = code, .offset = 99}}}),
                   "loop: no code"));
}

}  // namespace
