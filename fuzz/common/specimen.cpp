#include "common/specimen.h"

#include <algorithm>
#include <fstream>

#include "common/commands.h"
#include "support/files.h"
#include "support/shell.h"

namespace tracedec::fuzz {

namespace fs = std::filesystem;

std::vector<Specimen> Specimen::read_all(const fs::path& home) {
  std::vector<Specimen> all;
  for (const fs::path& path : fs::directory_iterator(home)) {
    if (path.extension() != ".txt") continue;
    const std::vector<std::string> lines = test::split(test::read_file(path));
    Specimen& specimen = all.emplace_back(Specimen{fs::absolute(home) / path.stem(), lines.at(0)});
    for (auto line = lines.begin() + 1; line != lines.end(); ++line)
      specimen.parts.push_back({line->substr(0, line->find(' ')), line->substr(line->find(' ') + 1)});
  }
  std::ranges::sort(all, {}, &Specimen::folder);
  return all;
}

void Specimen::write_description() const {
  std::ofstream file(folder.string() + ".txt");
  file << arguments << '\n';
  for (const Part& part : parts) file << part.target << ' ' << part.path << '\n';
}

std::string_view Specimen::command(std::uint64_t number) const {
  return arguments.starts_with("--log") ? "doctor" : commands[number % commands.size()];
}

std::vector<std::string> Specimen::arguments_for(const fs::path& copy) const {
  std::vector<std::string> words = test::split(arguments, ' ');
  for (std::string& word : words) {
    if (word.starts_with('%')) word.replace(0, 1, copy.string());
  }
  return words;
}

void Specimen::copy_to(const fs::path& copy) const { fs::copy(folder, copy, fs::copy_options::recursive); }

void write_file(const fs::path& path, std::string_view contents) {
  // A file that is cut to nothing and written again goes to the disk at once.
  fs::remove(path);
  if (!(std::ofstream(path, std::ios::binary) << contents))
    throw std::runtime_error("cannot write " + path.string());
}

}  // namespace tracedec::fuzz
