#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tracedec {

struct SourceFile {
  /// Where it was found; failing that, the path that the debug information gives, after `--source-map`.
  std::string path{};
  std::vector<std::string_view> lines{};  ///< Without their ends. Empty if it was not found.

  /// Counted from 1. Empty if there is no such line.
  std::string_view line(std::size_t number) const {
    return number - 1 < lines.size() ? lines[number - 1] : std::string_view();
  }
};

/// The source files that debug information names.
class Sources {
 public:
  virtual ~Sources() = default;

  /// Reads it on first use. The answer lives as long as this.
  virtual const SourceFile& file(std::string_view recorded_path) = 0;
};

}  // namespace tracedec
