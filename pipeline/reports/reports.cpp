#include "pipeline/reports/reports.h"

#include "pipeline/profiles.h"

namespace tracedec::analysis {

Result<Ledger> report(const Job& job) {
  const Query& query = job.query;
  if (has_counts(state_of(job.session))) {
    for (const auto& [option, is_given] :
         {std::pair("--html", query.html), std::pair("--by thread", query.by == "thread"),
          std::pair("--within", !query.within.empty()), std::pair("--depth", query.depth.has_value())}) {
      if (is_given) return lacks_order(option);
    }
  }
  if (query.html) return report_html(job);
  if (query.slowest) return report_slowest(job);
  if (query.latency) return report_latency(job);
  return query.function.empty() ? report_rows(job) : report_function(job);
}

Ledger refuse_function(const Job& job, Ledger ledger) {
  job.refuse({"no function called " + job.query.function +
              " ran; tracedec report --by inline lists those that did"});
  return ledger;
}

}  // namespace tracedec::analysis
