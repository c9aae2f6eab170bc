#include "formats/html/values.h"

#include <algorithm>

#include <fmt/format.h>

#include "formats/documents/json.h"
#include "formats/profiles/amounts.h"
#include "formats/text/text.h"

namespace tracedec::html {

std::string string_of(std::string_view text, std::size_t longest) {
  std::string shown = text::printable(text.substr(0, longest));
  if (text.size() > longest) shown += "…";
  std::string quoted = json::quoted(shown);
  // Within a script element, only "</" and "<!" mean something to HTML. Templates are full of other "<".
  for (std::size_t at = quoted.find('<'); at != std::string::npos; at = quoted.find('<', at + 1)) {
    if (quoted[at + 1] == '/' || quoted[at + 1] == '!') quoted.replace(at, 1, R"(\u003c)");
  }
  return quoted;
}

std::string array_of(std::span<const std::string> items) {
  return fmt::format("[{}]", fmt::join(items, ","));
}

Scales::Scales(const Report& report) : weights_(weights_in(report.measures)), sum_(report.sum) {}

std::string Scales::json(const Weights& weights) const {
  std::string text = "[";
  for (const Weight weight : weights_)
    text.append(text.size() > 1 ? "," : "").append(std::to_string(weights[weight]));
  return text + ']';
}

double Scales::importance(const Weights& weights) const {
  double greatest = 0;
  for (const Weight weight : weights_) {
    if (sum_[weight] > 0)
      greatest = std::max(greatest, static_cast<double>(weights[weight]) / static_cast<double>(sum_[weight]));
  }
  return greatest;
}

}  // namespace tracedec::html
