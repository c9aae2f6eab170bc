#include "specimens/collection.h"

#include <map>
#include <set>

#include <fmt/core.h>

#include "common/commands.h"
#include "common/damage.h"
#include "support/files.h"
#include "support/shell.h"

namespace tracedec::fuzz {

namespace fs = std::filesystem;

fs::path Collection::folder(const std::string& name) const {
  fs::create_directories(home_ / name);
  return home_ / name;
}

void Collection::shell(const std::string& name, const std::string& command) const {
  test::shell_output(fmt::format("set -e; cd {}; {}", test::word(folder(name)), command));
}

void Collection::add(const std::string& name, const std::string& arguments,
                     const std::vector<Specimen::Part>& parts) const {
  Specimen specimen{home_ / name, arguments};
  for (const auto& [target, path] : parts) {
    std::set<fs::path> files{specimen.folder / path};
    if (fs::is_directory(*files.begin())) files = {fs::recursive_directory_iterator(*files.begin()), {}};
    for (const fs::path& file : files) {
      if (!fs::is_directory(file)) specimen.parts.push_back({target, fs::relative(file, specimen.folder)});
    }
  }
  specimen.write_description();
}

void Collection::add_seed(const std::string& target, std::string_view input) {
  write_file(folder("seeds/" + target) / std::to_string(seeds_), input);
  std::mt19937_64 random(seeds_++);
  std::string bytes(input);
  for (int round = 0; round < 3; ++round) {
    damage(bytes, random);
    write_file(folder("damaged/" + target) / fmt::format("{}-{}", seeds_, round), bytes);
  }
}

void Collection::add_file_seeds() {
  constexpr std::size_t commands_for_each = 6;
  std::map<std::string, std::uint8_t> counts;
  std::size_t command = 0;
  for (const Specimen& specimen : Specimen::read_all(home_)) {
    for (const auto& [target, path] : specimen.parts) {
      if (target == "-") continue;
      std::string input = "  " + test::read_file(specimen.folder / path);
      input[0] = static_cast<char>(counts[target]++);
      for (std::size_t i = 0; i < commands_for_each; ++i) {
        command += 7;
        input[1] = static_cast<char>(i == 0 ? 1 : command % commands.size());
        add_seed(target, input);
      }
    }
  }
}

}  // namespace tracedec::fuzz
