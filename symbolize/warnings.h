#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "symbolize/mapped_file.h"

namespace tracedec {

/// What is wrong with names and debug information: a line for each file and kind of fault, whatever order
/// they came in.
class Warnings {
 public:
  enum class Kind : std::uint8_t {
    broken,
    wrong_debug_file,
    missing_split_file,
    missing_supplement,
    cut_short,
    changed,
    no_names
  };

  void add(const std::string& file, Kind kind, const std::string& cause = {});
  /// For a warning if the file has changed by the time of `lines`.
  void watch(const FileStamp& file) { watched_.try_emplace(file.path, file); }
  std::vector<std::string> lines() const;

 private:
  std::map<std::string, FileStamp> watched_;
  std::map<std::pair<std::string, Kind>, std::set<std::string>> causes_;
};

}  // namespace tracedec
