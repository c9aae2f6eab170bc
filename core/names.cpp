#include "core/names.h"

#include <array>
#include <cctype>

namespace tracedec {
namespace {

/// How much at the start of the text is an operator whose brackets pair with nothing.
[[gnu::noinline]] std::size_t operator_size(std::string_view text) {
  constexpr std::string_view keyword = "operator";
  constexpr auto symbols =
      std::to_array<std::string_view>({"<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">"});
  if (text.starts_with("->")) return 2;
  if (!text.starts_with(keyword)) return 0;
  text.remove_prefix(keyword.size());
  for (const std::string_view symbol : symbols) {
    // In `operator<<int>(`, the second bracket opens the template arguments.
    const bool opens_arguments = symbol == "<<" && text.size() > 2 && std::isalpha(text[2] & 0xff) != 0;
    if (text.starts_with(symbol) && !opens_arguments) return keyword.size() + symbol.size();
  }
  return 0;
}

/// A name whose brackets do not pair up is left as it is.
std::string with_arguments_replaced(std::string_view name, std::string_view replacement) {
  std::string kept;
  std::size_t depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const bool may_be_operator = name[at] == 'o' || name[at] == '-';
    if (const std::size_t size = may_be_operator ? operator_size(name.substr(at)) : 0) {
      if (depth == 0) kept += name.substr(at, size);
      at += size - 1;
    } else if (name[at] == '<' && at > 0) {
      if (depth++ == 0) kept += replacement;
    } else if (depth == 0) {
      kept += name[at];
    } else if (name[at] == '>') {
      --depth;
    }
  }
  return depth == 0 ? kept : std::string(name);
}

}  // namespace

std::string_view without_parameters(std::string_view name) {
  const std::size_t close = name.rfind(')');
  if (close == std::string_view::npos || name.find_first_of(":>}", close) != std::string_view::npos)
    return name;
  std::size_t depth = 0;
  for (std::size_t at = close; at > 0; --at) {
    if (name[at] == ')') ++depth;
    if (name[at] == '(' && --depth == 0)
      return name.substr(0, at).ends_with("operator") ? name : name.substr(0, at);
  }
  return name;
}

std::string without_arguments(std::string_view name) {
  std::string bare = with_arguments_replaced(name, "");
  for (std::size_t tag = 0; (tag = bare.find("[abi:", tag)) != std::string::npos;) {
    const std::size_t end = bare.find(']', tag);
    bare.erase(tag, end == std::string::npos ? end : end + 1 - tag);
  }
  return bare;
}

std::string shortened(std::string_view name) { return with_arguments_replaced(name, "<...>"); }

}  // namespace tracedec
