#include "stages/function_name.h"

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

}  // namespace tracedec
