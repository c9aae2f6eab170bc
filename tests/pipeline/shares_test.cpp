#include <algorithm>
#include <random>

#include <doctest/doctest.h>

#include "simulation.h"
#include "support/filler.h"
#include "support/share_recorder.h"

namespace tracedec::test {
namespace {

using Execution = ShareRecorder::Execution;

constexpr std::size_t window_size = 64 * 1024;

Result<Session> open(const Simulation& simulation, Options options = {}) {
  options.symfs = simulation.symfs.path();
  return Session::open_memory(simulation.perf_data, std::move(options));
}

TEST_CASE("shares depend neither on the number of threads nor on the selection") {
  for (const bool cyc : {true, false}) {
    const Simulation simulation({.seed = 7,
                                 .trace_bytes = 3 * window_size,
                                 .pt = {.psb_period = 2048, .return_compression = false, .cyc = cyc},
                                 .threads = 2,
                                 .cpus = 2,
                                 .sync_odds = 300,
                                 .interrupt_odds = 300,
                                 .overflow_odds = 5000});
    const ShareRecorder whole(open(simulation, {.threads = 1}));
    REQUIRE(whole.counts.attributed > 0);
    const ShareRecorder parallel(open(simulation, {.threads = 5}));
    CHECK((parallel.executions == whole.executions));
    CHECK(parallel.counts.total == whole.counts.total);

    std::vector<Execution> of_thread = whole.executions;
    std::erase_if(of_thread, [](const Execution& execution) { return execution.tid != 1002; });
    CHECK((ShareRecorder(open(simulation, {.selection = {.tids = {1002}}})).executions == of_thread));

    const std::vector<Range>& ranges = simulation.truth.at(1001).front().ranges;
    const std::uint64_t middle_ns = ranges[ranges.size() / 2].time_ns;
    const ShareRecorder early(open(simulation, {.selection = {.to_ns = middle_ns}}));
    const ShareRecorder late(open(simulation, {.selection = {.from_ns = middle_ns + 1}}));
    CHECK(early.counts.attributed > 0);
    CHECK(early.counts.attributed + late.counts.attributed == whole.counts.attributed);
  }
}

/// A loop of one conditional branch, with a sync point in every 4 KiB, and then a CYC and a last round.
std::vector<std::uint64_t> shares_of_one_interval(std::size_t windows, std::uint64_t cycles_a_block) {
  constexpr std::array<std::uint8_t, 2> loop{0x74, 0xfe};
  constexpr std::size_t segments_a_window = 16;
  generator::PtPackets packets;
  for (std::size_t segment = 0; segment < windows * segments_a_window; ++segment) {
    packets.psb().mode_exec(64).fup(0x1000).psbend().tnt("t");
    fill(packets, (segment + 1) * window_size / segments_a_window - packets.bytes().size());
  }
  packets.cyc((windows * segments_a_window + 1) * cycles_a_block).tnt("t");
  const ShareRecorder run(
      Session::open_memory(packets.bytes(), {.images = {{.path = "loop", .bytes = loop, .address = 0x1000}},
                                             .raw_protocol = "pt",
                                             .registers = {{"cyc", 1}}}));
  CHECK(run.counts.total == run.executions.size() * cycles_a_block);
  std::vector<std::uint64_t> shares(run.executions.size());
  std::ranges::transform(run.executions, shares.begin(), &Execution::cycles);
  return shares;
}

TEST_CASE("an interval is shared across windows, up to a limit") {
  CHECK((shares_of_one_interval(3, 7) == std::vector<std::uint64_t>(49, 7)));
  CHECK((shares_of_one_interval(10, 7) == std::vector<std::uint64_t>(161, 0)));
}

TEST_CASE("a stage that needs no shares gets none") {
  struct Plain final : Stage {
    bool consume(const Batch& batch) override {
      blocks += batch.blocks.size();
      shares += batch.cycles.size() + batch.durations.size();
      return true;
    }
    std::size_t blocks = 0;
    std::size_t shares = 0;
  } plain;
  const Simulation simulation({.seed = 8, .trace_bytes = 2000, .pt = {.cyc = true}});
  Result<Session> session = open(simulation);
  session->add_stage(plain);
  CHECK_FALSE(session->run().cycles.has_value());
  CHECK(plain.blocks > 0);
  CHECK(plain.shares == 0);
}

TEST_CASE("both engines find the same total in random recordings, and balance in damaged ones") {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    const Scenario scenario = Scenario::random(seed, 3000);
    INFO(scenario.description());
    Simulation simulation(scenario);
    const ShareRecorder fast(open(simulation));
    const ShareRecorder reference(open(simulation, {.engine = Engine::reference}));
    CHECK(fast.counts.estimated == !scenario.pt.cyc);
    CHECK(fast.counts.total == reference.counts.total);

    std::mt19937_64 random(seed);
    generator::Bytes& file = simulation.perf_data;
    const auto first = std::ranges::search(file, generator::PtPackets().psb().take()).begin();
    for (int i = 0; i < 20; ++i)
      first[static_cast<std::ptrdiff_t>(random() % simulation.trace_bytes)] =
          static_cast<std::uint8_t>(random());
    for (const Engine engine : {Engine::automatic, Engine::reference}) {
      const ShareRecorder damaged(open(simulation, {.engine = engine}));
      CHECK(damaged.counts.attributed <= damaged.counts.total);
    }
  }
}

}  // namespace
}  // namespace tracedec::test
