// Call stacks after every kind of non-local control flow, against the stacks that the C library's unwinder
// found in the running program, as llvm-symbolizer expands them.

#include <algorithm>
#include <set>

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "recorded/recorded.h"

namespace tracedec::test {
namespace {

using nlohmann::json;

/// `function:line` for each frame of the workload's own, innermost first.
using Stack = std::vector<std::string>;

struct Check {
  std::string label;
  Stack stack;
};

bool is_own(std::string_view file) { return file.ends_with("detours.cpp"); }

std::vector<Check> true_stacks(const Recorded& detours) {
  std::vector<Check> checks;
  std::vector<std::uint64_t> calls;
  std::vector<std::size_t> owners;
  for (const std::string& line : split(read_file(detours.folder / "stacks"))) {
    const std::vector<std::string> words = split(line, ' ');
    for (const std::string& offset : std::span(words).subspan(1)) {
      calls.push_back(hex(offset) - 1);
      owners.push_back(checks.size());
    }
    checks.push_back({words.front(), {}});
  }
  const auto frames = symbolized(detours.binary, calls);
  for (std::size_t i = 0; i < calls.size(); ++i) {
    for (const SourceFrame& frame : frames[i]) {
      if (is_own(frame.file))
        checks[owners[i]].stack.push_back(fmt::format("{}:{}", frame.function, frame.line));
    }
  }
  return checks;
}

/// Without `check` and `mark`.
Stack own_frames(const json& sample) {
  Stack stack;
  for (const json& frame : sample["stack"]) {
    const std::string function = frame["function"];
    if (frame["file"].is_string() && is_own(frame["file"].get<std::string>()) &&
        !function.starts_with("detours::check(") && function != "detours::mark()") {
      stack.push_back(fmt::format("{}:{}", function, frame["line"].get<int>()));
    }
  }
  return stack;
}

/// A sample, and each gap, at the first instruction of `mark`.
std::vector<json> marks(const std::string& recording) {
  std::vector<json> lines = objects_from("inline-synth --period 1i --within mark" + recording);
  const json first_ip =
      (*std::ranges::find(lines, "sample", [](const json& line) { return line["type"]; }))["ip"];
  std::erase_if(lines, [&](const json& line) { return line["type"] == "sample" && line["ip"] != first_ip; });
  return lines;
}

std::string compile(std::string_view compiler) {
  return fmt::format("{} -std=c++20 -O2 -g -pie -fPIE {}", compiler, word(testdata("workloads/detours.cpp")));
}

void check_all_stacks(std::string_view compiler, generator::Plan plan) {
  Recorded detours(compile(compiler));
  plan.interrupt_period = 30;
  const std::vector<json> samples = marks(detours.record(plan, {detours.folder / "stacks", "2"}));
  const std::vector<Check> checks = true_stacks(detours);
  REQUIRE(samples.size() == checks.size());

  std::set<std::string> labels;
  std::set<std::size_t> depths_in_main;
  for (std::size_t i = 0; i < checks.size(); ++i) {
    INFO("check ", i, ": ", checks[i].label);
    CHECK(fmt::to_string(fmt::join(own_frames(samples[i]), " < ")) ==
          fmt::to_string(fmt::join(checks[i].stack, " < ")));
    labels.insert(checks[i].label);
    if (checks[i].label == "main") depths_in_main.insert(samples[i]["stack"].size());
  }
  CHECK(labels == std::set<std::string>{"tail-call", "recursion", "switch", "longjmp", "after-longjmp",
                                        "cleanup", "catch", "after-catch", "signal-handler", "after-signal",
                                        "fiber", "after-fibers", "main"});
  // mark, check, check_here, main, two frames of the C library, and _start.
  CHECK(depths_in_main == std::set<std::size_t>{7});
}

TEST_CASE("stacks are true after tail calls, longjmp, exceptions, signals, interrupts and fiber switches") {
  SUBCASE("x86-64") { check_all_stacks("g++", {}); }
  SUBCASE("moving between CPUs") { check_all_stacks("clang++-19", {.cpus = 2, .switch_period = 20'000}); }
  SUBCASE("AArch64") { check_all_stacks("aarch64-linux-gnu-g++", {}); }
}

TEST_CASE("stacks are true with retpolines") {
  SUBCASE("as functions") {
    check_all_stacks("g++ -mindirect-branch=thunk -mfunction-return=thunk -fjump-tables -fcf-protection=none",
                     {});
  }
  SUBCASE("inline") {
    check_all_stacks("g++ -mindirect-branch=thunk-inline -mfunction-return=thunk-inline -fcf-protection=none",
                     {});
  }
}

TEST_CASE("after a gap, a stack has only true frames, and its callers are marked as inferred") {
  Recorded detours(compile("g++"));
  const auto lines = marks(detours.record({.overflow_period = 150'000}, {detours.folder / "stacks", "20"}));
  const std::vector<Check> checks = true_stacks(detours);

  // Gaps hide some checks, so each sample must be the inner part of a later check than the one before it.
  auto check = checks.begin();
  std::size_t gaps = 0;
  std::size_t inferred = 0;
  for (const json& line : lines) {
    if (line["type"] == "gap") {
      ++gaps;
      continue;
    }
    const Stack ours = own_frames(line);
    check = std::find_if(check, checks.end(), [&](const Check& candidate) {
      return std::ranges::mismatch(ours, candidate.stack).in1 == ours.end();
    });
    INFO(fmt::to_string(fmt::join(ours, " < ")));
    REQUIRE(check++ != checks.end());
    inferred += line["stack"].back().value("inferred", false) ? 1 : 0;
  }
  CHECK(gaps > 5);
  CHECK(lines.size() - gaps > checks.size() * 9 / 10);
  CHECK(inferred > checks.size() / 4);
}

}  // namespace
}  // namespace tracedec::test
