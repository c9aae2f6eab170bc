#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace tracedec::test {

/// A path below the project's testdata/ folder.
std::filesystem::path testdata(std::string_view name);

/// A path below the folder of third-party recordings that TRACEDEC_RECORDINGS names.
std::filesystem::path outside_recording(std::string_view name);

/// For `doctest::skip`: third-party recordings are not part of the project.
bool no_outside_recordings();

std::string read_file(const std::filesystem::path& path);

/// An empty folder that is removed with everything in it.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

  /// Writes a file, and any folders on the way to it.
  std::filesystem::path write(std::string_view name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

}  // namespace tracedec::test
