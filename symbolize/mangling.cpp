#include "symbolize/mangling.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <span>

#include <llvm/Demangle/Demangle.h>

#include "symbolize/name_limits.h"

namespace tracedec {
namespace {

using Words = std::span<const std::string_view>;

constexpr auto part_words = std::to_array<std::string_view>({"cold", "warm", "eh", "__part"});
constexpr auto clone_words = std::to_array<std::string_view>({"localalias", "cfi"});
/// Without the number, they are names of their own, as in Go's `maps.clone`.
constexpr auto numbered_clone_words =
    std::to_array<std::string_view>({"isra", "constprop", "part", "clone", "specialized"});
constexpr auto renaming_words = std::to_array<std::string_view>({"llvm", "lto_priv", "__uniq"});

/// A `.word` or `.word.123` at the end of a name.
struct Suffix {
  std::string_view stem{};
  std::string_view word{};
  bool is_numbered = false;

  explicit Suffix(std::string_view name) {
    std::size_t dot = name.rfind('.');
    if (dot != std::string_view::npos &&
        name.find_first_not_of("0123456789", dot + 1) == std::string_view::npos) {
      is_numbered = true;
      name = name.substr(0, dot);
      dot = name.rfind('.');
    }
    if (dot == std::string_view::npos || dot == 0) return;
    stem = name.substr(0, dot);
    word = name.substr(dot + 1);
  }

  bool is_one_of(Words words) const { return std::ranges::find(words, word) != words.end(); }
  bool marks_clone() const {
    return is_one_of(clone_words) || (is_numbered && is_one_of(numbered_clone_words));
  }
};

/// What stands between two dollar signs in a legacy Rust name; 0 if it is no escape.
char rust_escape(std::string_view code) {
  constexpr std::string_view codes = "SP@ BP* RF& LT< GT> LP( RP) ";
  if (code == "C") return ',';
  if (const std::size_t at = codes.find(code); code.size() == 2 && at % 4 == 0) return codes[at + 2];
  unsigned letter = 0;
  if (code.starts_with('u')) std::from_chars(code.data() + 1, code.data() + code.size(), letter, 16);
  return letter >= ' ' && letter < 0x7f ? static_cast<char>(letter) : '\0';
}

/// Rust's legacy names are valid C++ names that end in a hash, with punctuation spelled out.
std::string as_legacy_rust(std::string name, bool keeps_inner_fillers = false) {
  constexpr std::size_t hash_size = 19;  // With its `::h`.
  if (name.size() <= hash_size) return name;
  const std::string_view hash = std::string_view(name).substr(name.size() - hash_size);
  if (!hash.starts_with("::h") || hash.find_first_not_of("0123456789abcdef", 3) != std::string_view::npos)
    return name;

  std::string plain;
  for (std::string_view rest(name.data(), name.size() - hash_size); !rest.empty();) {
    const std::size_t close = rest.starts_with('$') ? rest.find('$', 1) : std::string_view::npos;
    const char escaped = close != std::string_view::npos ? rust_escape(rest.substr(1, close - 1)) : '\0';
    if (escaped != '\0') {
      plain += escaped;
      rest.remove_prefix(close + 1);
    } else if (rest.starts_with("..")) {
      plain += "::";
      rest.remove_prefix(2);
    } else {
      const bool is_filler =
          rest.starts_with("_$") && (plain.empty() || (!keeps_inner_fillers && plain.ends_with("::")));
      if (!is_filler) plain += rest.front();
      rest.remove_prefix(1);
    }
  }
  return plain;
}

}  // namespace

std::string demangled(std::string_view name) {
  std::string text;
  return can_be_demangled(name) && llvm::nonMicrosoftDemangle(name, text) ? as_legacy_rust(std::move(text))
                                                                          : std::string(name);
}

std::string fully_demangled(std::string_view name) { return as_legacy_rust(demangled(name), true); }

std::string_view without_clone_suffixes(std::string_view name) {
  for (Suffix last(name); last.is_one_of(part_words) || last.marks_clone(); last = Suffix(name))
    name = last.stem;
  return name;
}

std::string_view without_suffixes(std::string_view name) {
  for (;;) {
    name = without_clone_suffixes(name);
    const Suffix last(name);
    if (!last.is_one_of(renaming_words)) return name;
    name = last.stem;
  }
}

std::optional<std::string_view> owner_of_part(std::string_view name) {
  const Suffix last(name);
  if (last.is_one_of(part_words)) return last.stem;
  // Link-time optimisation may rename the part after it was split off.
  const Suffix before(last.stem);
  if (last.is_one_of(renaming_words) && before.is_one_of(part_words)) return before.stem;
  return std::nullopt;
}

bool is_split_off(std::string_view name) {
  return name.find(".part.", without_suffixes(name).size()) != std::string_view::npos;
}

bool is_deleting_destructor(std::string_view name) {
  return name.starts_with("_Z") && without_suffixes(name).ends_with("D0Ev");
}

std::string linked_identity(std::string_view name) {
  std::string mangled(name);
  llvm::ItaniumPartialDemangler parser;
  const bool failed =
      !name.starts_with("_Z") || !can_be_demangled(name) || parser.partialDemangle(mangled.c_str());
  return !failed && parser.isCtorOrDtor() ? demangled(name) : mangled;
}

}  // namespace tracedec
