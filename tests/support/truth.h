#pragma once

#include <string_view>

#include <nlohmann/json.hpp>

#include "support/files.h"

namespace tracedec::test {

/// What really ran in a committed recording.
inline nlohmann::json truth_of(std::string_view name) {
  return nlohmann::json::parse(read_file(testdata(name) / "truth.json"));
}

}  // namespace tracedec::test
