#include "support/files.h"

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace tracedec::test {

namespace fs = std::filesystem;

fs::path testdata(std::string_view name) { return fs::path(TRACEDEC_SOURCE_DIR) / "testdata" / name; }

fs::path outside_recording(std::string_view name) {
  const char* folder = std::getenv("TRACEDEC_RECORDINGS");
  return fs::path(folder != nullptr ? folder : "") / name;
}

bool no_outside_recordings() { return !fs::is_directory(outside_recording("")); }

std::string read_file(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream contents;
  contents << file.rdbuf();
  return std::move(contents).str();
}

ScratchFolder::ScratchFolder() {
  std::string pattern = fs::temp_directory_path() / "tracedec-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot create " + pattern);
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path ScratchFolder::write(std::string_view name, std::string_view contents) const {
  fs::path path = path_ / name;
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << contents;
  return path;
}

}  // namespace tracedec::test
