#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tracedec::doctor {

enum class Severity : std::uint8_t {
  problem,  ///< Something was lost or has failed, or will.
  note,
};

struct Finding {
  std::string_view id{};
  Severity severity{};
  std::string_view title{};
  std::vector<std::string> evidence{};
  std::string cause{};
  std::vector<std::string> commands{};
};

/// What was found in one recording, log or machine. No text in it has control characters.
struct Diagnosis {
  std::string_view source{};  ///< "recording", "log" or "machine".
  std::string summary{};
  std::vector<Finding> findings{};
};

}  // namespace tracedec::doctor
