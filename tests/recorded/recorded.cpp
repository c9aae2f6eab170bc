#include "recorded/recorded.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace tracedec::test {

std::vector<nlohmann::json> objects_from(const std::string& arguments) {
  std::vector<nlohmann::json> parsed;
  for (const std::string& line : split(output(arguments + " --format jsonl")))
    parsed.push_back(nlohmann::json::parse(line));
  return parsed;
}

Recorded::Recorded(const std::string& compile) { build(compile); }

Recorded::Recorded(std::string_view compile, std::string_view text, std::string_view file_name)
    : source_file(folder.write(file_name, text)) {
  build(fmt::format("{} {}", compile, word(source_file)));
}

void Recorded::build(std::string_view compile) const {
  shell_output(fmt::format("{} -o {}", compile, word(binary)));
}

std::string Recorded::record(generator::Plan plan, const std::vector<std::string>& arguments) {
  generator::Command command{binary};
  command.insert(command.end(), arguments.begin(), arguments.end());
  plan.programs = {command};
  plan.output = folder / "recording";
  truth = generator::generate(plan);
  return fmt::format(" {} --symfs {} ", word(plan.output / "perf.data"), word(plan.output / "symfs"));
}

std::vector<std::vector<SourceFrame>> symbolized(const std::string& binary,
                                                 const std::vector<std::uint64_t>& addresses) {
  const ScratchFolder folder;
  const auto list = folder.write("addresses", fmt::format("{:#x}\n", fmt::join(addresses, "\n")));
  std::vector<std::vector<SourceFrame>> stacks;
  for (const std::string& line : split(shell_output(
           fmt::format("llvm-symbolizer-19 --output-style=JSON -e {} < {}", word(binary), word(list))))) {
    const auto answer = nlohmann::json::parse(line);
    std::vector<SourceFrame>& stack = stacks.emplace_back();
    for (const auto& frame : answer["Symbol"]) {
      const std::string name = frame["FunctionName"];
      stack.push_back({name.substr(0, name.find(" (.")), frame["FileName"], frame["Line"]});
    }
  }
  return stacks;
}

}  // namespace tracedec::test
