#include "doctor/phrases.h"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

namespace tracedec::doctor {
namespace {

/// Bounds the work at each place of a log, and the length of a quotation.
constexpr std::size_t longest_value = 400;
constexpr std::size_t longest_filling = 4;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c; }
bool is_in_word(char c) { return is_digit(c) || (lower(c) >= 'a' && lower(c) <= 'z'); }
bool is_filling(char c) { return c == ' ' || c == '\'' || c == '"' || c == '`'; }

std::size_t after_filling(std::string_view text, std::size_t at) {
  const std::size_t end = std::min(text.size(), at + longest_filling);
  while (at < end && is_filling(text[at])) ++at;
  return at;
}

std::optional<std::size_t> after_literal(std::string_view text, std::size_t at, std::string_view literal) {
  for (const char wanted : literal) {
    if (is_filling(wanted)) continue;
    at = after_filling(text, at);
    if (at == text.size() || lower(text[at]) != lower(wanted)) return std::nullopt;
    ++at;
  }
  const bool splits_number =
      !literal.empty() && is_digit(literal.back()) && at < text.size() && is_digit(text[at]);
  return splits_number ? std::nullopt : std::optional(at);
}

std::size_t number_length(std::string_view text) {
  std::size_t length = 0;
  for (std::size_t i = text.starts_with('-') ? 1 : 0; i < text.size(); ++i) {
    if (is_digit(text[i])) {
      length = i + 1;
    } else if (length != i || length == 0 || (text[i] != ',' && text[i] != '.')) {
      break;
    }
  }
  return length;
}

/// Of the value that the text starts with, up to the literal `next`; 0 if there is none.
std::size_t value_length(std::string_view text, char kind, std::string_view next) {
  const std::string_view room = text.substr(0, longest_value);
  if (kind == '#') return number_length(room);
  const std::size_t most = kind == '*' ? room.size() : std::ranges::find_if(room, is_filling) - room.begin();
  if (next.empty()) return most < longest_value ? most : 0;
  for (std::size_t length = 1; length <= most; ++length) {
    if (after_literal(text, length, next)) return length;
  }
  return 0;
}

std::optional<Match> match_at(std::string_view text, std::string_view phrase) {
  Match match;
  std::size_t at = 0;
  while (!phrase.empty()) {
    const std::string_view literal = phrase.substr(0, phrase.find('{'));
    const auto after = after_literal(text, at, literal);
    if (!after) return std::nullopt;
    at = *after;
    phrase.remove_prefix(literal.size());
    if (phrase.empty()) break;

    std::string_view name = phrase.substr(1, phrase.find('}') - 1);
    phrase.remove_prefix(name.size() + 2);
    const char kind = name.front();
    if (kind == '#' || kind == '*') name.remove_prefix(1);
    at = after_filling(text, at);
    const std::size_t length = value_length(text.substr(at), kind, phrase.substr(0, phrase.find('{')));
    if (length == 0) return std::nullopt;
    match.values.emplace(name, text.substr(at, length));
    at += length;
  }
  match.quote = text.substr(0, at);
  return match;
}

std::size_t initial(char c) { return static_cast<unsigned char>(is_digit(c) ? '{' : lower(c)); }

}  // namespace

Matches find_phrases(std::string_view plain, std::span<const std::string_view> phrases) {
  std::array<std::vector<std::string_view>, 256> unmatched;
  for (const std::string_view phrase : phrases) unmatched[initial(phrase.front())].push_back(phrase);
  Matches matches;
  for (std::size_t at = 0; at < plain.size(); ++at) {
    if (at > 0 && is_in_word(plain[at - 1]) && is_in_word(plain[at])) continue;
    std::erase_if(unmatched[initial(plain[at])], [&](std::string_view phrase) {
      auto match = match_at(plain.substr(at), phrase);
      if (match) matches.emplace(phrase, std::move(*match));
      return match.has_value();
    });
  }
  return matches;
}

}  // namespace tracedec::doctor
