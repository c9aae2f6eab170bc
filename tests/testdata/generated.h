#pragma once

#include <algorithm>
#include <fstream>
#include <span>

#include "generator/generate.h"
#include "oracles.h"
#include "support/files.h"

namespace tracedec::test {

inline generator::Command run(const char* name, int rounds) {
  return {generator::workload(name), std::to_string(rounds)};
}

/// A recording in a scratch folder, with its address lists.
struct Generated {
  explicit Generated(generator::Plan plan) : files{.folder = scratch.path(), .pipe = plan.pipe} {
    if (plan.programs.empty()) plan.programs = {run("demo", 6)};
    plan.output = scratch.path();
    plan.address_lists = true;
    truth = generate(plan);
  }

  Addresses addresses(const generator::ThreadTruth& thread) const {
    std::ifstream list(scratch / generator::address_list_name(thread.tid));
    Addresses all;
    for (std::uint64_t address = 0; list >> std::hex >> address;) all.push_back(address);
    return all;
  }

  /// The packets and records, as perf names them.
  std::string dump() const { return perf_script(files, "-D --itrace=e"); }

  ScratchFolder scratch;
  RecordingFiles files;
  generator::Truth truth;
};

inline std::size_t common_length(std::span<const std::uint64_t> left, std::span<const std::uint64_t> right) {
  return std::ranges::mismatch(left, right).in1 - left.begin();
}

}  // namespace tracedec::test
