#include <algorithm>
#include <cstdlib>
#include <random>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "pipeline/analysis.h"
#include "simulation.h"
#include "tracedec/session.h"

namespace tracedec::test {
namespace {

constexpr std::size_t window_size = 64 * 1024;
constexpr std::uint64_t mtc_period_ns =
    (generator::clock::ticks_per_crystal_tick << generator::PtOptions::mtc_period) /
    generator::clock::ticks_per_nanosecond;

/// TRACEDEC_SEEDS=100 tries a hundred times as many.
std::uint64_t seeds(std::uint64_t usual) {
  const char* factor = std::getenv("TRACEDEC_SEEDS");
  return usual * (factor != nullptr ? std::stoull(factor) : 1);
}

struct Recorder final : Stage {
  bool needs_time() const override { return true; }

  bool consume(const Batch& batch) override {
    std::vector<Leg>& legs = flow[batch.tid.value_or(-1)];
    if (legs.empty()) legs.emplace_back();
    std::uint64_t time_ns = batch.time_ns.value_or(0);
    std::size_t done = 0;
    const auto add_blocks = [&](std::size_t end) {
      for (; done < end; ++done) {
        const Block& block = batch.block(batch.blocks[done]);
        const std::uint64_t ip = batch.address(batch.blocks[done]);
        const std::size_t count = block.lengths.size();
        legs.back().ranges.push_back(
            {ip, ip + block.size - block.lengths[count - 1], count, time_ns, batch.cpu.value_or(-1)});
        instructions += count;
        steps_back_in_time += time_ns < latest_ns ? 1 : 0;
        latest_ns = time_ns;
      }
    };
    for (const Event& event : batch.events) {
      add_blocks(event.position);
      if (event.kind == EventKind::time) time_ns = event.value;
      if (event.kind != EventKind::gap) continue;
      legs.back().gap = batch.gaps[event.value];
      legs.emplace_back();
      ++gaps;
    }
    add_blocks(batch.blocks.size());
    return true;
  }

  Flow flow;
  std::uint64_t instructions = 0;
  std::uint64_t gaps = 0;
  std::uint64_t latest_ns = 0;
  std::uint64_t steps_back_in_time = 0;
};

Session open(const Simulation& simulation, Options options) {
  options.symfs = simulation.symfs.path();
  auto session = Session::open_memory(simulation.perf_data, std::move(options));
  if (!session) FAIL(session.error().message);
  return std::move(*session);
}

void check_balance(const Ledger& ledger) {
  const ByteCounts& bytes = ledger.bytes;
  CHECK(bytes.decoded + bytes.padding + bytes.skipped + bytes.unselected == bytes.total);
  CHECK(std::max({bytes.decoded, bytes.padding, bytes.skipped, bytes.unselected}) <= bytes.total);
  CHECK(ledger.fast_bytes + ledger.reference_bytes == bytes.decoded);
}

struct Decoded {
  Decoded(const Simulation& simulation, const Options& options) {
    Session session = open(simulation, options);
    session.add_stage(seen);
    ledger = session.run();
    check_balance(ledger);
    CHECK(ledger.instructions == seen.instructions);
    std::uint64_t gaps = 0;
    for (const auto& [cause, count] : ledger.gap_counts) gaps += count;
    CHECK(gaps == seen.gaps);
  }

  Recorder seen;
  Ledger ledger;
};

std::string text_of(const Range& range) {
  return fmt::format("{:x}-{:x} ({}) on cpu {}", range.ip, range.last_ip, range.instructions, range.cpu);
}

/// Empty if the leg has every true range, cut at the same places, and then only what is deducible.
std::string difference(const Leg& decoded, const Leg& truth) {
  const std::size_t certain = truth.ranges.size();
  for (std::size_t i = 0; i < decoded.ranges.size(); ++i) {
    const Range& got = decoded.ranges[i];
    if (i >= certain + truth.deducible.size()) return "invented " + text_of(got);
    const Range& real = i < certain ? truth.ranges[i] : truth.deducible[i - certain];
    const bool may_be_cut_short = i >= certain && got.instructions < real.instructions;
    if (got.ip != real.ip || got.cpu != real.cpu || (got.last_ip != real.last_ip && !may_be_cut_short)) {
      return fmt::format("range {} of {} is {}, not {}", i, certain, text_of(got), text_of(real));
    }
  }
  return decoded.ranges.size() < certain ? fmt::format("{} of {} ranges", decoded.ranges.size(), certain)
                                         : "";
}

void check_gap(const std::vector<Leg>& legs, std::size_t index, std::int32_t tid, GapCause cause) {
  const Gap& gap = *legs[index].gap;
  CHECK(name(gap.cause) == name(cause));
  CHECK(gap.tid == tid);
  CHECK(gap.last_ip == legs[index].ranges.back().last_ip);
  const std::vector<Range>& after = legs[index + 1].ranges;
  CHECK(gap.resume_ip.value_or(0) == (after.empty() ? 0 : after.front().ip));
}

void check_flow(const Flow& decoded, const Flow& truth) {
  for (const auto& thread : decoded) REQUIRE(truth.contains(thread.first));
  for (const auto& [tid, true_legs] : truth) {
    if (true_legs.front().ranges.empty()) continue;
    REQUIRE(decoded.contains(tid));
    const std::vector<Leg>& legs = decoded.at(tid);
    for (std::size_t i = 0; i < true_legs.size(); ++i) {
      INFO(fmt::format("tid {}, leg {} of {}; {}", tid, i, true_legs.size(),
                       legs[i].gap.value_or(Gap{}).detail));
      REQUIRE(difference(legs[i], true_legs[i]) == "");
      REQUIRE(legs[i].gap.has_value() == true_legs[i].gap.has_value());
      if (legs[i].gap) check_gap(legs, i, tid, true_legs[i].gap->cause);
    }
  }
}

/// With no stage, streams are merged more coarsely, so the gaps of different ones may change places.
std::string summary_by_offset(Ledger ledger) {
  std::ranges::stable_sort(ledger.gaps, {}, &Gap::offset);
  return writers::summary_json(ledger);
}

void check_against_truth(const Scenario& scenario, const Simulation& simulation) {
  INFO(scenario.description());
  for (const Engine engine : {Engine::automatic, Engine::reference}) {
    INFO("reference engine: ", engine == Engine::reference);
    const Decoded decoded(simulation, {.engine = engine, .threads = 2});
    check_flow(decoded.seen.flow, simulation.truth);
    CHECK(decoded.seen.steps_back_in_time == 0);
    const bool same_without_stages =
        summary_by_offset(open(simulation, {.engine = engine}).run()) == summary_by_offset(decoded.ledger);
    CHECK(same_without_stages);
    CHECK(decoded.ledger.bytes.total - decoded.ledger.bytes.padding == simulation.trace_bytes);
    CHECK((engine == Engine::reference ? decoded.ledger.fast_bytes : decoded.ledger.reference_bytes) == 0);
  }
  const Ledger verified = open(simulation, {.engine = Engine::verify}).run();
  for (const std::string& found : verified.verification.differences) FAIL_CHECK(found);
  CHECK(verified.verification.verified + verified.verification.unverified == verified.instructions);
  CHECK(verified.verification.unverified <= (verified.gaps.empty() ? 0 : verified.instructions / 10));
}

/// The listing and then the summary.
std::string output(const Simulation& simulation, const Options& options) {
  Session session = open(simulation, options);
  std::string text;
  const auto append = [&](std::string_view more) {
    text += more;
    return true;
  };
  const auto ledger =
      analysis::list_flow({session, {}, {.fields = {"time", "cpu", "tid", "ip", "to"}}, append});
  return text + writers::summary_json(*ledger);
}

void check_any_number_of_threads(const Simulation& simulation, Engine engine) {
  const std::string alone = output(simulation, {.engine = engine, .threads = 1});
  for (const unsigned threads : {2U, 7U}) {
    const bool same_bytes = output(simulation, {.engine = engine, .threads = threads}) == alone;
    CHECK_MESSAGE(same_bytes, threads, " threads");
  }
}

/// Spares the file's head, without which nothing would be decoded at all.
void damage(Simulation& simulation, std::uint64_t seed, int places) {
  std::mt19937_64 random(seed);
  generator::Bytes& file = simulation.perf_data;
  const generator::Bytes psb = generator::PtPackets().psb().take();
  const std::size_t first = std::ranges::search(file, psb).begin() - file.begin();
  for (int i = 0; i < places; ++i) {
    std::uint8_t* at = &file[first + random() % (simulation.trace_bytes - 64)];
    switch (random() % 4) {
      case 0: *at ^= static_cast<std::uint8_t>(1U << random() % 8); break;
      case 1: std::generate_n(at, random() % 32, [&] { return static_cast<std::uint8_t>(random()); }); break;
      case 2: std::fill_n(at, random() % 32, 0); break;
      default: std::ranges::copy(psb, at);
    }
  }
}

TEST_CASE("both engines give the true flow and gaps of short random recordings") {
  for (std::uint64_t seed = 0; seed < seeds(24); ++seed) {
    const Scenario scenario = Scenario::random(seed, 6000);
    check_against_truth(scenario, Simulation(scenario));
  }
}

TEST_CASE("recordings of several windows give the true flow, and the same bytes on any number of threads") {
  const std::vector<Scenario> scenarios{
      {.seed = 1,
       .trace_bytes = 3 * window_size,
       .pt = {.psb_period = 2048, .cyc = true},
       .split_packets = true,
       .sync_odds = 100},
      {.seed = 2,
       .trace_bytes = 3 * window_size,
       .pt = {.return_compression = false, .cyc = true},
       .threads = 3,
       .cpus = 2,
       .sync_odds = 300,
       .interrupt_odds = 300,
       .overflow_odds = 5000,
       .aux_loss_odds = 30000},
      // Some windows hold no sync point.
      {.seed = 3,
       .trace_bytes = 3 * window_size,
       .pt = {.psb_period = 2 * window_size, .long_tnt = true, .deferred_tips = true},
       .interrupt_odds = 20},
  };
  for (const Scenario& scenario : scenarios) {
    const Simulation simulation(scenario);
    CHECK(simulation.deepest_stack > 64);
    check_against_truth(scenario, simulation);
    check_any_number_of_threads(simulation, Engine::automatic);
  }
}

TEST_CASE("decoded times are within an MTC period of the true ones") {
  for (std::uint64_t seed = 0; seed < seeds(6); ++seed) {
    Scenario scenario = Scenario::random(seed, 6000);
    scenario.pt.mtc = true;
    scenario.overflow_odds = scenario.aux_loss_odds = 0;
    INFO(scenario.description());
    const Simulation simulation(scenario);
    for (const Engine engine : {Engine::automatic, Engine::reference}) {
      INFO("reference engine: ", engine == Engine::reference);
      const Decoded decoded(simulation, {.engine = engine});
      std::uint64_t worst = 0;
      for (const auto& [tid, legs] : decoded.seen.flow) {
        const std::vector<Range>& truth = simulation.truth.at(tid).front().ranges;
        REQUIRE(legs.front().ranges.size() == truth.size());
        for (std::size_t i = 0; i < truth.size(); ++i) {
          const auto [early, late] = std::minmax(truth[i].time_ns, legs.front().ranges[i].time_ns);
          worst = std::max(worst, late - early);
        }
      }
      // A range may be stamped when the one before it began.
      constexpr std::uint64_t a_few_ranges_ns = 16;
      CHECK(worst <= mtc_period_ns + a_few_ranges_ns);
    }
  }
}

TEST_CASE("a selection by time counts the same with a stage as without") {
  const Simulation simulation({.seed = 4, .trace_bytes = 1000, .sync_odds = 10});
  const std::vector<Range>& truth = simulation.truth.begin()->second.front().ranges;
  for (std::size_t part = 0; part < 20; ++part) {
    const Options options{.selection = {.to_ns = truth.at(part * truth.size() / 20).time_ns}};
    REQUIRE(open(simulation, options).run().instructions == Decoded(simulation, options).seen.instructions);
  }
}

TEST_CASE("gaps are not selected away, and keep the addresses on both sides") {
  const Simulation simulation({.seed = 5,
                               .trace_bytes = 20000,
                               .threads = 2,
                               .cpus = 2,
                               .overflow_odds = 1000,
                               .aux_loss_odds = 2000});
  const Decoded decoded(simulation, {.selection = {.tids = {1002}}});
  const std::vector<Leg>& truth = simulation.truth.at(1001);
  const std::vector<Leg>& passed_over = decoded.seen.flow.at(1001);
  REQUIRE(truth.size() > 2);
  REQUIRE(passed_over.size() == truth.size());
  for (std::size_t i = 0; i + 2 < truth.size(); ++i) {
    CHECK(passed_over[i].ranges.empty());
    CHECK(passed_over[i].gap->resume_ip == truth[i + 1].ranges.front().ip);
  }
}

TEST_CASE("damaged trace leaves the books balanced on every engine") {
  std::uint64_t gaps = 0;
  for (std::uint64_t seed = 0; seed < seeds(24); ++seed) {
    const Scenario scenario = Scenario::random(seed, 3000);
    INFO(scenario.description());
    Simulation simulation(scenario);
    damage(simulation, seed, 1 + static_cast<int>(seed % 24));
    for (const Engine engine : {Engine::automatic, Engine::reference, Engine::verify}) {
      gaps += Decoded(simulation, {.engine = engine}).seen.gaps;
    }
  }
  CHECK(gaps > 100);
}

TEST_CASE("damaged trace gives the same bytes on any number of threads") {
  Simulation simulation({.seed = 6,
                         .trace_bytes = 2 * window_size + 5000,
                         .pt = {.psb_period = 2048, .cyc = true, .deferred_tips = true},
                         .chunk_size = 4 * window_size});
  damage(simulation, 6, 100);
  for (const Engine engine : {Engine::automatic, Engine::reference})
    check_any_number_of_threads(simulation, engine);
}

}  // namespace
}  // namespace tracedec::test
