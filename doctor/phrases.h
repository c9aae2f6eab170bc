#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

/// Finds known messages in what `plain_text` gives.
namespace tracedec::doctor {

using Values = std::map<std::string, std::string, std::less<>>;

struct Match {
  std::string quote{};
  Values values{};
};
using Matches = std::map<std::string_view, Match>;

/// The first match of each phrase that has one. A match starts a word. Case, blanks and quotes do not count.
/// In a phrase, `{#name}` stands for a number, `{name}` for a word and `{*name}` for a short text; the last
/// two reach up to what the phrase has next, and cannot begin it.
Matches find_phrases(std::string_view plain, std::span<const std::string_view> phrases);

}  // namespace tracedec::doctor
