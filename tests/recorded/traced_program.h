#pragma once

#include <map>

#include "recorded/recorded.h"

namespace tracedec::test {

/// A C program that is not position-independent, and the true flow of its own code.
struct TracedProgram : Recorded {
  explicit TracedProgram(std::string_view source, std::string_view flags = "",
                         generator::Plan plan = {.pt = {.cyc = true}});

  /// By nm.
  std::pair<std::uint64_t, std::uint64_t> range_of(std::string_view symbol) const;
  std::uint64_t instructions_in(std::string_view symbol) const;

  /// Those of a report that are about the program, by name.
  std::map<std::string, nlohmann::json> rows(const std::string& options) const;

  std::string recording;
  std::vector<std::uint64_t> flow;
  std::map<std::uint64_t, std::uint64_t> executions;
};

}  // namespace tracedec::test
