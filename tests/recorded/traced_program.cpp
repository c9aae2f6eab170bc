#include "recorded/traced_program.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace tracedec::test {

TracedProgram::TracedProgram(std::string_view source, std::string_view flags, generator::Plan plan)
    : Recorded(fmt::format("gcc -O2 -g -no-pie -fno-pie {}", flags), source) {
  constexpr std::uint64_t libraries = 0x1000'0000;
  plan.address_lists = true;
  recording = record(std::move(plan));
  const auto list = folder / "recording" / generator::address_list_name(truth.threads[0].tid);
  for (const std::string& line : split(read_file(list))) {
    if (const std::uint64_t address = hex(line); address < libraries)
      ++executions[flow.emplace_back(address)];
  }
}

std::pair<std::uint64_t, std::uint64_t> TracedProgram::range_of(std::string_view symbol) const {
  const auto words = split(shell_output(fmt::format("nm -S {} | grep ' {}$'", word(binary), symbol)), ' ');
  const std::uint64_t start = hex(words.at(0));
  return {start, start + hex(words.at(1))};
}

std::uint64_t TracedProgram::instructions_in(std::string_view symbol) const {
  const auto [start, end] = range_of(symbol);
  std::uint64_t sum = 0;
  for (auto at = executions.lower_bound(start); at != executions.lower_bound(end); ++at) sum += at->second;
  return sum;
}

std::map<std::string, nlohmann::json> TracedProgram::rows(const std::string& options) const {
  std::map<std::string, nlohmann::json> by_name;
  for (const nlohmann::json& row : objects_from("report " + options + recording)) {
    if (row["image"] == image) by_name[row["name"]] = row;
  }
  return by_name;
}

}  // namespace tracedec::test
