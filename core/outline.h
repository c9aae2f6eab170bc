#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/scope.h"

namespace tracedec {

/// All the code of an image that has source lines, whether it ran or not.
struct Outline {
  /// A row of the line table, or its part in one scope, in file offsets.
  struct Stretch {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    const Location* location = nullptr;
  };
  /// Where the function of a scope was written.
  struct Definition {
    const Scope* scope = nullptr;
    std::string_view file{};  ///< Empty if unknown.
    std::uint32_t line = 0;
  };

  std::vector<Stretch> stretches{};       ///< By address.
  std::vector<Definition> definitions{};  ///< For the scopes of the stretches, and their parents.
};

}  // namespace tracedec
