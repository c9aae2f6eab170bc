#include "stages/function_name.h"

#include <algorithm>
#include <string>

#include "core/names.h"

namespace tracedec {
namespace {

bool is_tail_of(std::string_view wanted, std::string_view name) {
  if (!name.ends_with(wanted)) return false;
  name.remove_suffix(wanted.size());
  return name.empty() || name.ends_with("::") || name.ends_with(' ');
}

}  // namespace

bool is_name_of(std::string_view wanted, std::string_view name) {
  const std::string_view bare = without_parameters(name);
  return (wanted.find('(') != std::string_view::npos && is_tail_of(wanted, name)) ||
         is_tail_of(wanted, bare) || wanted == shortened(name) || is_tail_of(wanted, without_arguments(bare));
}

bool is_bare_name_of(std::string_view bare, std::string_view whole) {
  const std::string_view qualified = without_parameters(whole);
  return qualified != whole && !bare.starts_with("operator") && is_tail_of(bare, qualified);
}

bool has_name(const Scope& scope, std::string_view wanted) {
  const auto is_wanted = [&](std::string_view name) { return is_name_of(wanted, name); };
  if (is_wanted(scope.name)) return true;
  // Debug information often gives the inlined copies of a local function no parameters or namespaces.
  return scope.is_inlined() ? is_bare_name_of(scope.name, wanted)
                            : std::ranges::any_of(scope.function->aliases, is_wanted);
}

bool NameMatcher::judge(const Scope& scope) {
  const bool fits = has_name(scope, wanted_);
  verdicts_[scope.id] = fits;
  if (fits) matched_.push_back(&scope);
  return fits;
}

}  // namespace tracedec
