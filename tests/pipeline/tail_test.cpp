#include <algorithm>

#include <doctest/doctest.h>

#include "generator/etm_packets.h"
#include "generator/pt_perf_file.h"
#include "pipeline/session_state.h"
#include "simulation.h"
#include "support/files.h"

namespace tracedec::test {
namespace {

constexpr std::size_t window_size = 64 * 1024;

/// Runs a session again, and keeps each thread's blocks from the time at which the flow is complete.
struct Tail final : Stage {
  Tail(Session& session, std::optional<std::uint64_t> bytes) {
    state_of(session).tail_bytes = bytes;
    state_of(session).stages = {this};
    ledger = session.run();
    whole = state_of(session).tail_was_whole;
    from_ns = state_of(session).tail_complete_from_ns;
    for (auto& thread : blocks)
      std::erase_if(thread.second, [&](const auto& block) { return from_ns && block.second < *from_ns; });
    const ByteCounts& counts = ledger.bytes;
    CHECK(counts.decoded + counts.padding + counts.skipped + counts.unselected == counts.total);
    CHECK(counts.unselected <= counts.total);
  }

  bool consume(const Batch& batch) override {
    for (const BlockId id : batch.blocks) {
      const Block& block = batch.block(id);
      blocks[batch.tid.value_or(-1)].emplace_back(batch.address(id) + block.size - block.lengths.back(),
                                                  batch.time_ns.value_or(0));
    }
    return true;
  }

  std::map<std::int32_t, std::vector<std::pair<std::uint64_t, std::uint64_t>>> blocks;  // Last address, time.
  Ledger ledger;
  bool whole = false;
  std::optional<std::uint64_t> from_ns;
};

Session open(const Simulation& simulation) {
  auto session = Session::open_memory(simulation.perf_data, {.symfs = simulation.symfs.path()});
  if (!session) FAIL(session.error().message);
  return std::move(*session);
}

TEST_CASE("a tail is the end of each thread's true flow") {
  const Simulation simulation({.seed = 9,
                               .trace_bytes = 4 * window_size,
                               .pt = {.psb_period = 2048, .return_compression = false, .cyc = true},
                               .threads = 2,
                               .cpus = 2});
  Session session = open(simulation);
  const Tail tail(session, 40'000);
  CHECK_FALSE(tail.whole);
  CHECK(tail.ledger.gaps.empty());
  CHECK(tail.ledger.bytes.skipped == 0);
  CHECK(tail.ledger.bytes.unselected >= 2 * window_size);
  for (const auto& [tid, legs] : simulation.truth) {
    const auto& blocks = tail.blocks.at(tid);
    const std::vector<Range>& truth = legs.back().ranges;
    REQUIRE(blocks.size() > 1000);
    REQUIRE(blocks.size() < truth.size());
    CHECK(std::equal(blocks.rbegin(), blocks.rend(), truth.rbegin(),
                     [](const auto& block, const Range& real) { return block.first == real.last_ip; }));
  }

  const Tail all(session, 4 * window_size);
  CHECK(all.whole);
  CHECK_FALSE(all.from_ns.has_value());
  CHECK(all.ledger.bytes.unselected == 0);
  CHECK(all.blocks.at(1001).size() == simulation.truth.at(1001).back().ranges.size());
}

TEST_CASE("losses before the tail are still reported") {
  const Simulation simulation({.seed = 10, .trace_bytes = 20'000, .aux_loss_odds = 3000});
  const std::size_t losses = simulation.truth.at(1001).size() - 1;
  REQUIRE(losses > 3);
  Session session = open(simulation);
  const Tail tail(session, 100);
  CHECK_FALSE(tail.whole);
  CHECK(tail.ledger.gaps.size() == losses);
  CHECK(tail.ledger.instructions > 0);
}

TEST_CASE("a tail with no sync point is complete at no time") {
  generator::PerfFile file = generator::pt_perf_file({}, {.tids = {1}});
  const generator::Bytes trace =
      generator::PtPackets().psb().tsc(1000).psbend().pad(window_size).mtc(1).take();
  const generator::Bytes bytes = file.aux({.pid = 1}, trace.size()).auxtrace({.pid = 1}, trace).bytes();
  auto session = Session::open_memory(bytes);
  REQUIRE(session);
  const Tail tail(*session, 1);
  CHECK_FALSE(tail.whole);
  CHECK(tail.from_ns == ~std::uint64_t{0});
}

TEST_CASE("an Arm tail starts at a sync point, or with the record if the engine takes only whole ones") {
  constexpr std::array<std::uint8_t, 4> loop{0, 0, 0, 0x14};
  generator::EtmPackets packets;
  std::size_t atoms = 0;
  for (; packets.bytes().size() < window_size + 2000; ++atoms) {
    packets.async().trace_info().address_with_context(0x1000, {}, generator::AddressForm::full).atoms("E");
    for (int i = 0; i < 1000; ++i) packets.raw({0x70});
  }
  for (const Engine engine : {Engine::automatic, Engine::reference}) {
    auto session =
        Session::open_memory(packets.bytes(), {.images = {{.path = "loop", .bytes = loop, .address = 0x1000}},
                                               .raw_protocol = "ete",
                                               .engine = engine});
    REQUIRE(session);
    const Tail tail(*session, 1000);
    CHECK(tail.ledger.gaps.empty());
    CHECK(tail.whole == (engine == Engine::reference));
    CHECK(tail.ledger.instructions == (tail.whole ? atoms : 2));
  }
}

TEST_CASE("without time, the tails of a thread's streams leave no hole in its flow" *
          doctest::skip(no_outside_recordings())) {
  auto session = Session::open(outside_recording("simulated/etm-cyc/perf.data"),
                               {.symfs = outside_recording("simulated/symfs")});
  REQUIRE(session);
  const Tail tail(*session, 60'000);
  const auto& last = tail.blocks.at(4001);
  const auto all = Tail(*session, std::nullopt).blocks.at(4001);
  REQUIRE(last.size() < all.size());
  CHECK(std::equal(last.rbegin(), last.rend(), all.rbegin()));
}

}  // namespace
}  // namespace tracedec::test
