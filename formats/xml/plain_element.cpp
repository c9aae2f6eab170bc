#include "formats/xml/plain_element.h"

#include <array>
#include <cstring>

namespace tracedec::xml {
namespace {

constexpr unsigned begins_name = 1;
constexpr unsigned in_name = 2;
constexpr unsigned in_value = 4;
constexpr unsigned in_text = 8;

constexpr auto roles = [] {
  std::array<std::uint8_t, 256> table{};
  for (unsigned letter = ' '; letter < 0x7f; ++letter) {
    if (letter == '<' || letter == '&') continue;
    const bool is_alphabetic = (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z';
    if (is_alphabetic) table[letter] |= begins_name;
    if (is_alphabetic || letter == '-' || (letter >= '0' && letter <= '9')) table[letter] |= in_name;
    if (letter != '"') table[letter] |= in_value;
    if (letter != ']') table[letter] |= in_text;
  }
  table['\n'] = table['\t'] = in_text;
  return table;
}();

bool has_role(char letter, unsigned role) { return (roles[static_cast<std::uint8_t>(letter)] & role) != 0; }

char* after_name(char* at) {
  if (!has_role(*at, begins_name)) return at;
  while (has_role(*at, in_name)) ++at;
  return at;
}

/// Beyond ASCII it takes the lead bytes after which any continuation is a valid character.
char* after_characters(char* at, unsigned role) {
  const auto continues = [](char byte) { return (byte & 0xc0) == 0x80; };
  for (;;) {
    while (has_role(*at, role)) ++at;
    const auto lead = static_cast<std::uint8_t>(*at);
    if (lead < 0xc2 || lead == 0xe0 || lead > 0xec || !continues(at[1])) return at;
    if (lead > 0xe0 && !continues(at[2])) return at;
    at += lead > 0xe0 ? 3 : 2;
  }
}

}  // namespace

char* PlainElement::read_attributes(char* at) {
  const std::size_t first = attributes_.size();
  while (*at == ' ') {
    char* const name = ++at;
    at = after_name(name);
    if (at == name) break;
    if (at[0] != '=' || at[1] != '"') return nullptr;
    *at = '\0';
    char* const value = at + 2;
    at = after_characters(value, in_value);
    if (*at != '"') return nullptr;
    *at++ = '\0';
    for (std::size_t i = first; i < attributes_.size(); i += 2) {
      if (*attributes_[i] == *name && std::strcmp(attributes_[i], name) == 0) return nullptr;
    }
    attributes_.push_back(name);
    attributes_.push_back(value);
  }
  attributes_.push_back(nullptr);
  return at;
}

bool PlainElement::split(std::string_view text) {
  copy_ = text;
  tags_.clear();
  attributes_.clear();
  open_.clear();
  char* at = copy_.data();
  do {
    char* const tag = after_characters(at, in_text);
    if (*tag != '<') return false;
    const std::string_view before(at, tag);
    const bool starts = tag[1] != '/';
    char* const first = tag + (starts ? 1 : 2);
    at = after_name(first);
    const std::string_view name(first, at);
    const auto first_attribute = static_cast<std::uint32_t>(attributes_.size());
    if (starts) at = read_attributes(at);
    if (name.empty() || at == nullptr) return false;
    const bool is_empty = starts && *at == '/';
    if (is_empty) ++at;
    if (*at++ != '>') return false;
    if (!starts) {
      if (open_.empty() || open_.back() != name) return false;
      open_.pop_back();
    } else if (!is_empty) {
      open_.push_back(name);
    }
    tags_.emplace_back() = {name,
                            before,
                            static_cast<std::uint32_t>(tag - copy_.data()),
                            first_attribute,
                            starts,
                            !starts || is_empty};
  } while (!open_.empty());
  return at == copy_.data() + copy_.size();
}

}  // namespace tracedec::xml
