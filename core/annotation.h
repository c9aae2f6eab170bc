#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/profile.h"

namespace tracedec {

/// The code of a real function, or of one inlined copy, with what ran of it.
struct Annotation {
  struct Instruction {
    std::uint64_t address = 0;  ///< As linked.
    const Location* location = nullptr;
    std::string text{};                ///< Empty if the code is absent.
    const Function* target = nullptr;  ///< Of a direct branch that leaves the function.
    Weights self{};                    ///< Its instructions are its executions.
    /// Of a branch with a condition. Before a gap, an execution may be neither.
    std::uint64_t taken = 0;
    std::uint64_t not_taken = 0;
  };

  const Scope* scope = nullptr;
  std::vector<Instruction> instructions{};  ///< By address, with those that never ran.
  Weights self{};
};

struct Annotations {
  std::vector<Annotation> bodies{};  ///< The heaviest first.
  Measures measures{};
  Weight weight{};
  Weights sum{};  ///< Of all code.
};

}  // namespace tracedec
