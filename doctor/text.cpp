#include <algorithm>

#include <fmt/core.h>

#include "doctor/writers.h"

namespace tracedec::doctor {
namespace {

constexpr std::size_t width = 80;
constexpr std::size_t margin = 12;

/// `lead` starts the first line, and `indent` blanks start the others.
void add_wrapped(std::string lead, std::size_t indent, std::string_view prose, std::string& text) {
  std::string line = std::move(lead);
  bool has_word = false;
  while (!prose.empty()) {
    const std::string_view word = prose.substr(0, prose.find(' '));
    prose.remove_prefix(std::min(prose.size(), word.size() + 1));
    if (has_word && line.size() + 1 + word.size() > width) {
      text.append(line) += '\n';
      line.assign(indent, ' ');
    } else if (has_word) {
      line += ' ';
    }
    line += word;
    has_word = true;
  }
  text.append(line) += '\n';
}

std::string label(std::string_view name, bool is_first = true) {
  return fmt::format("  {:{}}", is_first ? name : "", margin - 2);
}

std::string painted(std::string_view text, std::string_view code, bool color) {
  return color ? fmt::format("\033[{}m{}\033[0m", code, text) : std::string(text);
}

void add_finding(const Finding& finding, bool color, std::string& text) {
  const bool is_problem = finding.severity == Severity::problem;
  text += fmt::format(
      "\n{} {} {}\n", painted(is_problem ? "Problem:" : "Note:", is_problem ? "1;31" : "1", color),
      painted(finding.title, "1", color), painted(fmt::format("[{}]", finding.id), "2", color));
  for (const std::string& line : finding.evidence)
    add_wrapped(label("Evidence", &line == finding.evidence.data()), margin + 2, line, text);
  add_wrapped(label(is_problem ? "Cause" : "Meaning"), margin, finding.cause, text);
  for (const std::string& command : finding.commands)
    text += fmt::format("{}{}\n", label("Try", &command == finding.commands.data()),
                        painted(command, "36", color));
}

}  // namespace

std::string as_text(std::span<const Diagnosis> diagnoses, bool color) {
  std::string text;
  for (const Diagnosis& diagnosis : diagnoses) {
    if (!text.empty()) text += '\n';
    add_wrapped("", 0, diagnosis.summary, text);
    for (const Finding& finding : diagnosis.findings) add_finding(finding, color, text);
  }
  return text;
}

}  // namespace tracedec::doctor
