#pragma once

#include <functional>
#include <optional>

#include "doctor/finding.h"
#include "doctor/phrases.h"
#include "tracedec/gap.h"

namespace tracedec::doctor {

struct RecordingFacts;
struct MachineFacts;

using Texts = std::vector<std::string_view>;

/// Why a rule applies, and the values for its words.
struct Sign {
  std::vector<std::string> evidence{};
  Values values{};
};

inline std::optional<Sign> sign_if(bool holds, std::string evidence) {
  return holds ? std::optional(Sign{{std::move(evidence)}}) : std::nullopt;
}

/// Phrases, as for `find_phrases`.
struct LogSigns {
  Texts any{};
  Texts with{};  ///< If there are some, one of them must be there too.
  Texts unless{};
  Texts details{};  ///< Only add to the evidence.
};

struct RecordingSigns {
  /// Each of these is a sign, and is evidence for what `check` finds.
  std::optional<GapCause> gaps{};
  Texts remarks{};  ///< Parts of warnings, or of the error that the recording was refused with.
  std::optional<Sign> (*check)(const RecordingFacts&) = nullptr;
};

/// In a cause or a command, `{name}` stands for a value. A command that lacks one is left out; so is one with
/// `{?name}` if that has no value, or with `{!name}` if it has.
struct Rule {
  std::string_view id;
  std::string_view title;
  Severity severity = Severity::problem;
  LogSigns log{};
  RecordingSigns recording{};
  std::optional<Sign> (*machine)(const MachineFacts&) = nullptr;
  Texts follows{};  ///< Earlier rules of which this would be a mere consequence.
  std::string_view cause;
  Texts commands;
};

/// In the order in which findings are shown.
const std::vector<Rule>& rules();

/// Parts of a logged command line that the advice builds on.
const Texts& setting_phrases();

/// What takes the place of the defaults, which are for Intel PT.
Values arm_setting();

/// A sign's own values come before those of the `setting`, and those before the defaults.
std::vector<Finding> apply_rules(const std::function<std::optional<Sign>(const Rule&)>& look,
                                 const Values& setting);

}  // namespace tracedec::doctor
