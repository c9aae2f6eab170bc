// Shards of random recordings, against the whole and against what really ran.

#include <bit>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "simulation.h"
#include "tracedec/session.h"

namespace tracedec::test {
namespace {

constexpr std::size_t window_size = 64 * 1024;

/// Of any number of runs, one after the other.
struct Digest final : Stage {
  bool needs_cycles() const override { return is_metered; }
  bool needs_durations() const override { return is_metered; }

  bool consume(const Batch& batch) override {
    std::uint64_t& hash = flow[batch.cpu.value_or(-2 - batch.tid.value_or(0))];
    const auto mix = [&](std::uint64_t value) { hash = std::rotl((hash ^ value) * 0x9e3779b97f4a7c15, 29); };
    for (std::size_t i = 0; i < batch.blocks.size(); ++i) {
      const Block& block = batch.block(batch.blocks[i]);
      mix(block.offset << 16 ^ block.size ^ static_cast<std::uint64_t>(batch.tid.value_or(0)) << 48);
      if (!batch.cycles.empty()) mix(batch.cycles[i]);
      if (!batch.durations.empty()) mix(batch.durations[i]);
    }
    return true;
  }

  void add(const Simulation& simulation, Options options) {
    options.symfs = simulation.symfs.path();
    auto session = Session::open_memory(simulation.perf_data, options);
    REQUIRE(session);
    session->add_stage(*this);
    const Ledger ledger = session->run();
    const ByteCounts& bytes = ledger.bytes;
    CHECK(bytes.decoded + bytes.padding + bytes.skipped + bytes.unselected == bytes.total);
    CHECK(bytes.unselected <= bytes.total);
    sums["instructions"] += ledger.instructions;
    sums["calls"] += ledger.calls;
    sums["decoded"] += bytes.decoded;
    sums["padding"] += bytes.padding;
    sums["skipped"] += bytes.skipped;
    sums["attributed"] += ledger.cycles.value_or(CycleCounts()).attributed;
    sums["unattributed"] += ledger.cycles.value_or(CycleCounts()).unattributed;
    for (const auto& [cause, count] : ledger.gap_counts) sums[std::string(name(cause))] += count;
    most_decoded = std::max(most_decoded, bytes.decoded);
  }

  std::string text() const {
    std::string all;
    for (const auto& [source, hash] : flow) all += hash != 0 ? fmt::format("{}: {:x}, ", source, hash) : "";
    for (const auto& [what, sum] : sums) all += fmt::format("{} {}, ", what, sum);
    return all;
  }

  bool is_metered = true;
  std::map<std::int32_t, std::uint64_t> flow;  // By CPU or thread.
  std::map<std::string, std::uint64_t> sums;
  std::uint64_t most_decoded = 0;
};

Digest digest_of(const Simulation& simulation, std::uint32_t shards, bool is_metered, Options options = {}) {
  Digest digest;
  digest.is_metered = is_metered;
  for (std::uint32_t number = 1; number <= shards; ++number) {
    options.selection.shard = {number, shards};
    digest.add(simulation, options);
  }
  return digest;
}

TEST_CASE("shards in order are the whole: its blocks, cycles, time, bytes and gaps") {
  const std::vector<Scenario> scenarios{
      {.seed = 1, .trace_bytes = 3 * window_size, .pt = {.psb_period = 2048, .cyc = true}, .sync_odds = 50},
      {.seed = 2,
       .trace_bytes = 3 * window_size,
       .pt = {.psb_period = 2 * window_size},
       .interrupt_odds = 300},
      {.seed = 3,
       .trace_bytes = 3 * window_size,
       .pt = {.cyc = true, .cyc_thresh = 9},
       .threads = 3,
       .cpus = 2,
       .overflow_odds = 20'000},
      {.seed = 4,
       .trace_bytes = window_size,
       .pt = {.psb_period = 2048},
       .threads = 2,
       .cpus = 3,
       .aux_loss_odds = 5000},
  };
  for (const Scenario& scenario : scenarios) {
    INFO(scenario.description());
    const Simulation simulation(scenario);
    for (const bool is_metered : {true, false}) {
      const std::string whole = digest_of(simulation, 1, is_metered).text();
      for (const std::uint32_t shards : {2, 5})
        CHECK(digest_of(simulation, shards, is_metered).text() == whole);
    }
  }
}

TEST_CASE("a shard far into a trace decodes its own part, and has the shares of the whole") {
  const Simulation simulation({.seed = 5,
                               .trace_bytes = 32 * window_size,
                               .pt = {.cyc = true, .cyc_thresh = 4},
                               .chunk_size = window_size,
                               .interrupt_odds = 200});
  const Digest shards = digest_of(simulation, 4, true);
  CHECK(shards.text() == digest_of(simulation, 1, true).text());
  CHECK(shards.most_decoded < simulation.trace_bytes / 3);
  std::uint64_t instructions = 0;
  for (const Range& range : simulation.truth.begin()->second.at(0).ranges) instructions += range.instructions;
  CHECK(shards.sums.at("instructions") == instructions);
}

TEST_CASE("shards of a selection add up to the selection") {
  const Simulation simulation({.seed = 6, .trace_bytes = 3 * window_size, .threads = 3, .cpus = 2});
  const auto& [tid, legs] = *simulation.truth.begin();
  const std::vector<Range>& ranges = legs.at(0).ranges;
  for (const Selection& selection : {Selection{.tids = {tid}}, Selection{.cpus = {1}},
                                     Selection{.from_ns = ranges.at(ranges.size() / 2).time_ns}}) {
    const Digest whole = digest_of(simulation, 1, true, {.selection = selection});
    CHECK(whole.sums.at("instructions") > 0);
    CHECK(digest_of(simulation, 3, true, {.selection = selection}).text() == whole.text());
  }
}

TEST_CASE("a shard that does not exist is refused") {
  for (const Shard shard : {Shard{0, 2}, Shard{3, 2}, Shard{1, 0}}) {
    const auto session = Session::open(testdata("pt-demo/perf.data"), {.selection = {.shard = shard}});
    REQUIRE(!session);
    CHECK(session.error().message.find("there is no shard") != std::string::npos);
  }
}

}  // namespace
}  // namespace tracedec::test
