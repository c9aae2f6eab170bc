#pragma once

#include <cstdint>
#include <string>

#include <nlohmann/json.hpp>

#include "support/files.h"
#include "support/shell.h"

namespace tracedec::test {

/// The digits that a text begins with, as in "1,234 samples".
inline std::uint64_t number(std::string text) {
  std::erase(text, ',');
  return std::stoull(text);
}

/// Runs a script of this folder, which drives Chromium, and gives what it saw.
inline nlohmann::json seen_by(const std::string& script, const std::string& arguments) {
  return nlohmann::json::parse(shell_output("NODE_PATH=" + word(TRACEDEC_BROWSER_PACKAGES) + " node " +
                                            word(testdata("../tests/browser") / script) + ' ' + arguments));
}

}  // namespace tracedec::test
