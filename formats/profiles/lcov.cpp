#include "formats/profiles/lcov.h"

#include <algorithm>
#include <map>
#include <string>

#include <fmt/core.h>

#include "formats/text/text.h"

namespace tracedec {
namespace {

/// The format has no escapes. A comma ends a name, and a name stands for one function of a file.
void write_functions(const FileCoverage& file, Output& output) {
  std::map<std::string_view, int> uses;
  for (const auto& [function, calls] : file.calls) ++uses[function.second];
  std::string counts;
  std::size_t hit = 0;
  for (const auto& [function, calls] : file.calls) {
    const auto& [line, whole_name] = function;
    std::string name = text::printable(whole_name);
    std::ranges::replace(name, ',', ';');
    if (uses[whole_name] > 1) name += fmt::format(" at line {}", line);
    output.write(fmt::format("FN:{},{}\n", line, name));
    counts += fmt::format("FNDA:{},{}\n", calls, name);
    hit += calls > 0 ? 1 : 0;
  }
  output.write(counts);
  output.write(fmt::format("FNF:{}\nFNH:{}\n", file.calls.size(), hit));
}

void write_branches(const FileCoverage& file, Output& output) {
  std::size_t found = 0;
  std::size_t hit = 0;
  for (const auto& [line, decisions] : file.decisions) {
    for (std::size_t block = 0; block < decisions.size(); ++block) {
      const FileCoverage::Decision& decision = decisions[block];
      int way = 0;
      for (const std::uint64_t count : {decision.not_taken, decision.taken}) {
        output.write(fmt::format("BRDA:{},{},{},{}\n", line, block, way++,
                                 decision.executions > 0 ? std::to_string(count) : "-"));
        ++found;
        hit += count > 0 ? 1 : 0;
      }
    }
  }
  if (found > 0) output.write(fmt::format("BRF:{}\nBRH:{}\n", found, hit));
}

void write_lines(const FileCoverage& file, Output& output) {
  std::size_t hit = 0;
  for (const auto& [line, count] : file.lines) {
    output.write(fmt::format("DA:{},{}\n", line, count));
    hit += count > 0 ? 1 : 0;
  }
  output.write(fmt::format("LF:{}\nLH:{}\n", file.lines.size(), hit));
}

}  // namespace

void write_lcov(const LineCoverage& coverage, Output& output) {
  for (const auto& [path, file] : coverage) {
    output.write(fmt::format("TN:\nSF:{}\n", text::printable(path)));
    write_functions(file, output);
    write_branches(file, output);
    write_lines(file, output);
    output.write("end_of_record\n");
  }
}

}  // namespace tracedec
