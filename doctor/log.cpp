#include "doctor/log.h"

#include <algorithm>

#include <fmt/core.h>

#include "doctor/phrases.h"
#include "doctor/plain_text.h"
#include "doctor/rules.h"
#include "doctor/wording.h"

namespace tracedec::doctor {
namespace {

std::vector<std::string_view> all_phrases() {
  std::vector<std::string_view> all(setting_phrases().begin(), setting_phrases().end());
  for (const Rule& rule : rules()) {
    for (const Texts* phrases : {&rule.log.any, &rule.log.with, &rule.log.unless, &rule.log.details})
      all.insert(all.end(), phrases->begin(), phrases->end());
  }
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  return all;
}

void add_matches(const Texts& phrases, const Matches& matches, Sign& sign) {
  for (const std::string_view phrase : phrases) {
    const auto found = matches.find(phrase);
    if (found == matches.end()) continue;
    const std::string& quote = found->second.quote;
    const auto has_it = [&](const std::string& line) { return line.find(quote) != std::string::npos; };
    if (std::ranges::none_of(sign.evidence, has_it)) sign.evidence.push_back('"' + quote + '"');
    sign.values.insert(found->second.values.begin(), found->second.values.end());
  }
}

std::optional<Sign> sign_in(const Matches& matches, const LogSigns& signs) {
  const auto has_any = [&](const Texts& phrases) {
    return std::ranges::any_of(phrases, [&](std::string_view phrase) { return matches.contains(phrase); });
  };
  if (!has_any(signs.any) || has_any(signs.unless)) return std::nullopt;
  if (!signs.with.empty() && !has_any(signs.with)) return std::nullopt;
  Sign sign;
  for (const Texts* phrases : {&signs.any, &signs.with, &signs.details}) add_matches(*phrases, matches, sign);
  return sign;
}

/// What the commands in the log say of the next try.
Values setting_in(const Matches& matches) {
  Sign sign;
  add_matches(setting_phrases(), matches, sign);
  Values values = sign.values.contains("arm_terms") ? arm_setting() : Values();
  if (const auto size = parse_buffer_size(sign.values["aux_size"]))
    values["buffer"] = size_argument(buffer_to_hold(std::max(*size * 4, usual_buffer)));
  return values;
}

}  // namespace

Diagnosis diagnose_log(Bytes log, std::string_view name) {
  const std::string text = plain_text(log);
  const Matches matches = find_phrases(text, all_phrases());
  Diagnosis diagnosis{.source = "log"};
  diagnosis.findings =
      apply_rules([&](const Rule& rule) { return sign_in(matches, rule.log); }, setting_in(matches));
  if (text.empty()) {
    diagnosis.summary =
        fmt::format("{} is empty. Tools print their errors on standard error: add 2>&1.", name);
  } else if (diagnosis.findings.empty()) {
    diagnosis.summary = fmt::format(
        "{}: not recognised. It has no failure of perf, xctrace, LTTng or OProfile that tracedec knows.",
        name);
  } else {
    diagnosis.summary = fmt::format("{}: {}.", name, tally(diagnosis.findings));
  }
  return diagnosis;
}

}  // namespace tracedec::doctor
