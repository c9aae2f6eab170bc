#include <nlohmann/json.hpp>

#include "doctor/writers.h"

namespace tracedec::doctor {

std::string as_json(std::span<const Diagnosis> diagnoses) {
  using Json = nlohmann::ordered_json;
  std::string summary;
  Json findings = Json::array();
  for (const Diagnosis& diagnosis : diagnoses) {
    summary.append(summary.empty() ? "" : "\n").append(diagnosis.summary);
    for (const Finding& finding : diagnosis.findings) {
      findings.push_back({{"id", finding.id},
                          {"source", diagnosis.source},
                          {"severity", finding.severity == Severity::problem ? "problem" : "note"},
                          {"title", finding.title},
                          {"evidence", finding.evidence},
                          {"cause", finding.cause},
                          {"commands", finding.commands}});
    }
  }
  const Json document{{"schema", 1}, {"summary", summary}, {"findings", findings}};
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace tracedec::doctor
