#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tracedec::fuzz {

/// A small recording in a folder of its own, with all that it needs.
struct Specimen {
  /// A file that is worth damaging.
  struct Part {
    std::string target;  ///< The fuzz target that does so.
    std::string path;
  };

  /// From NAME.txt beside the folder: a line of arguments, and one for each part.
  static std::vector<Specimen> read_all(const std::filesystem::path& home);
  void write_description() const;

  /// Any number picks one that suits it.
  std::string_view command(std::uint64_t number) const;
  /// Those that open a copy of the folder.
  std::vector<std::string> arguments_for(const std::filesystem::path& copy) const;
  void copy_to(const std::filesystem::path& copy) const;

  std::filesystem::path folder;
  std::string arguments;  ///< With `%` for the folder.
  std::vector<Part> parts{};
};

void write_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace tracedec::fuzz
