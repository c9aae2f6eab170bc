#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace tracedec {

/// What is wrong with debug information: a line for each file and kind of fault, whatever order they came in.
class Warnings {
 public:
  enum class Kind : std::uint8_t { broken, wrong_debug_file, missing_split_file, missing_supplement };

  void add(const std::string& file, Kind kind, const std::string& cause);
  std::vector<std::string> lines() const;

 private:
  std::map<std::pair<std::string, Kind>, std::set<std::string>> causes_;
};

}  // namespace tracedec
