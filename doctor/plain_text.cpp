#include "doctor/plain_text.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <string_view>

namespace tracedec::doctor {
namespace {

/// Of the UTF-8 character that the text starts with; 0 if there is none.
std::size_t character_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return 1;
  const auto length = static_cast<std::size_t>(std::countl_one(first));
  if (first < 0xc2 || first > 0xf4 || length > text.size()) return 0;
  const auto second = static_cast<unsigned char>(text[1]);
  const bool is_overlong = (first == 0xe0 && second < 0xa0) || (first == 0xf0 && second < 0x90);
  const bool is_unassignable = (first == 0xed && second >= 0xa0) || (first == 0xf4 && second >= 0x90);
  const auto continues = [](char c) { return (c & 0xc0) == 0x80; };
  return !is_overlong && !is_unassignable && std::ranges::all_of(text.substr(1, length - 1), continues)
             ? length
             : 0;
}

/// Of the terminal's control sequence that the text starts with.
std::size_t escape_length(std::string_view text) {
  if (text.substr(1, 1) == "(") return std::min<std::size_t>(3, text.size());
  if (text.substr(1, 1) != "[") return 1;
  std::size_t length = 2;
  while (length < text.size() && text[length] >= '0' && text[length] <= '?') ++length;
  return length < text.size() && text[length] >= '@' ? length + 1 : length;
}

std::string_view plain_character(std::string_view character) {
  const auto first = static_cast<unsigned char>(character[0]);
  if (first < ' ' || first == 0x7f) return " ";
  if (first < 0x80) return character;
  // The second set of controls, and the space that does not break.
  if (first == 0xc2 && static_cast<unsigned char>(character[1]) <= 0xa0) return " ";
  if (character == "\u2018" || character == "\u2019") return "'";
  if (character == "\u201c" || character == "\u201d") return "\"";
  return character == "\ufeff" ? " " : character;
}

}  // namespace

std::string plain_text(Bytes bytes) {
  std::string narrow;
  narrow.reserve(bytes.size());
  std::ranges::remove_copy(bytes, std::back_inserter(narrow), 0);

  std::string plain;
  bool starts_line = true;
  for (std::string_view rest = narrow; !rest.empty();) {
    // As in a log that was saved inside JSON.
    if (rest.starts_with("\\n") || rest.starts_with("\\r") || rest.starts_with("\\t")) {
      const std::size_t at = narrow.size() - rest.size() + 1;
      narrow[at] = narrow[at] == 't' ? '\t' : '\n';
      rest.remove_prefix(1);
    }
    const char first = rest.front();
    const std::size_t length = first == '\033' ? escape_length(rest) : character_length(rest);
    const std::string_view character = rest.substr(0, length);
    rest.remove_prefix(std::max<std::size_t>(length, 1));
    if (first == '\033' || length == 0) continue;
    const std::string_view shown = plain_character(character);
    if (shown == " ") {
      if (!plain.empty() && plain.back() != ' ') plain += ' ';
      starts_line = starts_line || first == '\n' || first == '\r';
    } else if (!starts_line || (first != '>' && first != '|' && first != '#')) {
      plain += shown;
      starts_line = false;
    }
  }
  if (plain.ends_with(' ')) plain.pop_back();
  return plain;
}

}  // namespace tracedec::doctor
