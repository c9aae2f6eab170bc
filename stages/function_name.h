#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/by_id.h"
#include "core/scope.h"

namespace tracedec {

/// Whether `wanted` is the demangled name, perhaps less its parameters, return type, template arguments, ABI
/// tags or outer namespaces.
bool is_name_of(std::string_view wanted, std::string_view name);

/// Whether `bare` is what is left of a whole name, with parameters, without them and its namespaces.
bool is_bare_name_of(std::string_view bare, std::string_view whole);

/// Whether a user's name for a function fits the scope, or an alias of its code.
bool has_name(const Scope& scope, std::string_view wanted);

/// Copies of one function may differ in how much of its name they have.
inline std::string_view fuller_name(std::string_view a, std::string_view b) {
  return std::pair(a.size(), a) < std::pair(b.size(), b) ? b : a;
}

/// `has_name`, worked out once for each scope.
class NameMatcher {
 public:
  explicit NameMatcher(std::string wanted) : wanted_(std::move(wanted)) {}

  const std::string& wanted() const { return wanted_; }
  const std::vector<const Scope*>& matched() const { return matched_; }

  bool matches(const Scope& scope) {
    const std::optional<bool> verdict = verdicts_[scope.id];
    return verdict ? *verdict : judge(scope);
  }

 private:
  bool judge(const Scope& scope);

  std::string wanted_;
  ById<std::optional<bool>> verdicts_;
  std::vector<const Scope*> matched_;
};

}  // namespace tracedec
