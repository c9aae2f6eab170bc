// What a program can do with the installed headers alone.

#include "tracedec/session.h"

#include <algorithm>
#include <array>
#include <thread>

#include <doctest/doctest.h>

#include "support/files.h"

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

std::span<const std::uint8_t> bytes_of(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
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
  const Options options{.images = {{.path = "given", .bytes = bytes_of(shifted).subspan(1)}}};
  AddressList list;
  CHECK(run(Session::open_memory(bytes_of(recording), options), list).instructions == 124'244);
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

TEST_CASE("progress rises to its total, whatever is selected") {
  for (const Selection& selection : {Selection{}, Selection{.cpus = {1}}}) {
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
  CHECK(fails_with(Session::open_memory(bytes_of("PERFILE2 and no more")), "the recording in memory"));
  CHECK(fails_with(Session::open_memory(trace, {.raw_protocol = "morse"}), "morse"));
  CHECK(fails_with(Session::open_memory(trace, {.registers = {{"colour", 1}}}), "colour"));
  CHECK(fails_with(Session::open_memory(trace, {.images = {{.path = test::testdata("absent")}}}),
                   "no such file"));
  CHECK(fails_with(Session::open_memory(trace, {.images = {{.path = "loop", .bytes = code, .offset = 99}}}),
                   "loop: no code"));
}

}  // namespace
