#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "core/timeline.h"
#include "tracedec/result.h"

namespace tracedec {

/// A timeline in another tool's format.
class TimelineFile : public TimelineWriter {
 public:
  /// Whether it has been given nothing that the tool would show, gaps aside.
  virtual bool is_empty() const = 0;

  /// Completes the file, and flushes the output.
  virtual std::optional<Error> finish() = 0;
};

/// Fills `scopes` with a sample's real and inlined frames, outermost first.
inline void scopes_of(std::span<const StackPart> stack, std::vector<const Scope*>& scopes) {
  scopes.clear();
  for (const StackPart& part : stack) {
    std::uint32_t passed = 0;
    for (const Scope* scope = part.location->scope; scope != nullptr; scope = scope->parent) {
      if (passed++ >= part.hidden) scopes.push_back(scope);
    }
  }
  std::ranges::reverse(scopes);
}

}  // namespace tracedec
