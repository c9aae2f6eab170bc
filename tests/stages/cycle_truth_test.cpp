// TRACEDEC_FIGURES=1 runs a larger program instead, and prints the figures for docs/cycles.md.

#include <cmath>
#include <cstdlib>
#include <set>

#include <doctest/doctest.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "generator/generate.h"
#include "support/files.h"
#include "support/share_recorder.h"

namespace tracedec::test {
namespace {

using generator::Plan;
using Execution = ShareRecorder::Execution;
using Place = std::pair<std::int32_t, std::uint64_t>;  // A thread and an address.
using Profile = std::map<Place, double>;

bool shows_figures() { return std::getenv("TRACEDEC_FIGURES") != nullptr; }

double total_of(const Profile& profile) {
  double total = 0;
  for (const auto& entry : profile) total += entry.second;
  return total;
}

/// The part of a profile that would have to move to make it the true one.
double misplaced(Profile profile, const Profile& truth) {
  for (const auto& [place, cycles] : truth) profile[place] -= cycles;
  for (auto& entry : profile) entry.second = std::abs(entry.second);
  return total_of(profile) / 2 / total_of(truth);
}

/// A function reaches from one target of a call to the next.
Profile by_function(const Profile& blocks, const std::set<Place>& entries) {
  Profile functions;
  for (const auto& [place, cycles] : blocks) {
    const auto after = entries.upper_bound(place);
    functions[after == entries.begin() ? Place() : *std::prev(after)] += cycles;
  }
  return functions;
}

/// Errors, as parts of the true cycles of the instructions that are in the trace.
struct Accuracy {
  double total = 0;
  double functions = 0;
  double blocks = 0;
};

Accuracy accuracy(const ShareRecorder& run, const generator::Truth& truth, bool of_time) {
  Profile real;
  for (const generator::ThreadTruth& thread : truth.threads) {
    for (const auto& [address, cycles] : thread.cycles_by_block)
      real[{thread.tid, address}] = static_cast<double>(cycles);
  }
  Profile ours;
  std::set<Place> entries;
  std::map<std::int32_t, bool> called;
  for (const Execution& block : run.executions) {
    ours[{block.tid, block.last_ip}] += static_cast<double>(
        of_time ? block.duration_ns * generator::clock::ticks_per_nanosecond : block.cycles);
    if (std::exchange(called[block.tid], block.calls)) entries.emplace(block.tid, block.ip);
  }
  return {total_of(ours) / total_of(real) - 1,
          misplaced(by_function(ours, entries), by_function(real, entries)), misplaced(ours, real)};
}

std::string text_of(const Accuracy& found) {
  return fmt::format("{:+.2f}% {:.1f}% {:.1f}%", 100 * found.total, 100 * found.functions,
                     100 * found.blocks);
}

struct Case {
  std::string name;
  Plan plan;
  Accuracy limit;
};

void check_accuracy(const Accuracy& found, const Accuracy& limit) {
  CHECK(std::abs(found.total) <= limit.total);
  CHECK(found.functions <= limit.functions);
  CHECK(found.blocks <= limit.blocks);
}

void check_against_truth(Case test, bool arm) {
  INFO(test.name);
  const ScratchFolder folder;
  Plan& plan = test.plan;
  const std::string program = std::string(shows_figures() ? "formulas" : "demo") + (arm ? "-arm64" : "");
  plan.programs.assign(plan.cpus > 0 ? 2 : 1, {generator::workload(program), "10"});
  plan.output = folder.path();
  plan.address_lists = plan.retire_timing = true;
  plan.interrupt_period = 20'000;
  plan.etm_storage.header_version = 2;
  const generator::Truth truth = generate(plan);

  for (const Engine engine : {Engine::automatic, Engine::reference}) {
    INFO("reference engine: ", engine == Engine::reference);
    Options options{.symfs = folder / "symfs", .engine = engine};
    if (arm) options.registers["cpu_mhz"] = 2000;
    const ShareRecorder run(Session::open(folder / "perf.data", options));
    const bool counted = plan.pt.cyc || plan.etm.cycle_counts;
    CHECK(run.counts.estimated == !counted);
    if (counted) CHECK(run.counts.total == truth.cycles_in_packets);

    const Accuracy cycles = accuracy(run, truth, false);
    const Accuracy time = accuracy(run, truth, true);
    const bool has_time = !arm || plan.cpus > 0;
    if (shows_figures()) {
      fmt::print("{:32} cycles {}   time {}\n", test.name, text_of(cycles),
                 has_time ? text_of(time) : "none");
      return;
    }
    check_accuracy(cycles, test.limit);
    if (has_time) check_accuracy(time, test.limit);
  }
}

Plan per_cpu_with_losses(Plan plan) {
  plan.overflow_period = 50'000;
  plan.aux_loss_period = 70'000;
  plan.cpus = 2;
  plan.switch_period = 40'000;
  return plan;
}

TEST_CASE("PT's shares come near the true cycles and times") {
  const std::vector<Case> cases{
      {"CYC", {.pt = {.cyc = true}}, {0.001, 0.02, 0.15}},
      {"CYC, per-cpu, losses", per_cpu_with_losses({.pt = {.cyc = true}}), {0.005, 0.02, 0.15}},
      {"CYC, long TNT, deferred TIPs",
       {.pt = {.cyc = true, .long_tnt = true, .deferred_tips = true}},
       {0.001, 0.08, 0.2}},
      {"CYC, cyc_thresh=9", {.pt = {.cyc = true, .cyc_thresh = 9}}, {0.02, 0.08, 0.2}},
      {"MTC", {}, {0.05, 0.08, 0.2}},
      {"MTC, per-cpu, losses", per_cpu_with_losses({}), {0.05, 0.08, 0.2}},
  };
  for (const Case& test : cases) check_against_truth(test, false);
}

TEST_CASE("ETMv4's shares come near the true cycles and times") {
  const generator::EtmOptions counting{.cycle_counts = true, .counter_runs_on = true};
  const std::vector<Case> cases{
      {"threshold 256", {.etm = counting}, {0.02, 0.08, 0.2}},
      {"threshold 256, per-cpu, losses", per_cpu_with_losses({.etm = counting}), {0.03, 0.08, 0.2}},
      {"threshold 4",
       {.etm = {.cycle_counts = true, .cycle_threshold = 4, .counter_runs_on = true}},
       {0.005, 0.02, 0.15}},
      {"counter stops in the kernel", {.etm = {.cycle_counts = true}}, {0.005, 0.08, 0.2}},
      {"timestamps, per-cpu, losses", per_cpu_with_losses({}), {0.05, 0.12, 0.25}},
  };
  for (const Case& test : cases) check_against_truth(test, true);
}

TEST_CASE("another simulator's cycles are all found, and its user time is attributed" *
          doctest::skip(no_outside_recordings())) {
  for (const std::string name : {"pt-cyc", "etm-cyc", "pt-percpu-lose"}) {
    const auto truth =
        nlohmann::json::parse(read_file(outside_recording("simulated/" + name + "/truth.json")));
    for (const Engine engine : {Engine::automatic, Engine::reference}) {
      INFO(name, ", reference engine: ", engine == Engine::reference);
      const ShareRecorder run(
          Session::open(outside_recording("simulated/" + name + "/perf.data"),
                        {.symfs = outside_recording("simulated/symfs"), .engine = engine}));
      CHECK(run.counts.total == truth.at("cycles_in_packets").get<std::uint64_t>());
      if (!run.ledger.gaps.empty()) continue;
      CHECK(std::abs(static_cast<double>(run.counts.attributed) / truth.at("cycles").get<double>() - 1) <
            0.005);
    }
  }
}

}  // namespace
}  // namespace tracedec::test
