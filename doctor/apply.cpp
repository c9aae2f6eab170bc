// Turns the rules that apply into findings.

#include <algorithm>

#include "doctor/rules.h"
#include "doctor/wording.h"

namespace tracedec::doctor {
namespace {

/// Commands get pasted into shells, and their values come from strangers' files.
std::string shell_word(std::string_view text) {
  const auto is_harmless = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("/._-+,:=@%").find(c) != std::string_view::npos;
  };
  if (std::ranges::all_of(text, is_harmless)) return std::string(text);
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? R"('\'')" : std::string(1, c);
  return word + "'";
}

std::optional<std::string> filled(std::string_view words, const Values& values, bool is_command) {
  std::string text;
  for (std::size_t open = words.find('{'); open != std::string_view::npos; open = words.find('{')) {
    const std::size_t close = words.find('}', open);
    const std::string_view name = words.substr(open + 1, close - open - 1);
    text += words.substr(0, open);
    words.remove_prefix(close + 1);
    if (name.starts_with('?') || name.starts_with('!')) {
      if (values.contains(name.substr(1)) != name.starts_with('?')) return std::nullopt;
      continue;
    }
    const auto value = values.find(name);
    if (value == values.end()) return std::nullopt;
    text += is_command ? shell_word(value->second) : value->second;
  }
  return text.append(words);
}

}  // namespace

Values arm_setting() {
  return {{"arm", ""},
          {"event", "cs_etm//u"},
          {"cycle_event", "cs_etm/cycacc/u"},
          {"plain_event", "cs_etm//u"},
          {"kernel_event", "cs_etm//"}};
}

std::vector<Finding> apply_rules(const std::function<std::optional<Sign>(const Rule&)>& look,
                                 const Values& setting) {
  const Values defaults{
      {"event", "intel_pt//u"},       {"cycle_event", "intel_pt/cyc/u"},       {"plain_event", "intel_pt//u"},
      {"kernel_event", "intel_pt//"}, {"buffer", size_argument(usual_buffer)}, {"program", "./program"},
      {"input", "perf.data"}};
  std::vector<Finding> findings;
  Texts applied;
  for (const Rule& rule : rules()) {
    std::optional<Sign> sign = look(rule);
    if (!sign) continue;
    const bool follows = std::ranges::find_first_of(rule.follows, applied) != rule.follows.end();
    applied.push_back(rule.id);
    if (follows) continue;
    sign->values.insert(setting.begin(), setting.end());
    sign->values.insert(defaults.begin(), defaults.end());
    Finding finding{rule.id, rule.severity, rule.title, std::move(sign->evidence),
                    filled(rule.cause, sign->values, false).value_or("")};
    for (const std::string_view words : rule.commands) {
      if (auto command = filled(words, sign->values, true)) finding.commands.push_back(std::move(*command));
    }
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace tracedec::doctor
