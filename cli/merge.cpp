#include "pipeline/counts/merge.h"

#include "cli/command.h"

namespace tracedec::cli {

Exit merge(const Request& request) {
  // It may be one of the inputs, since it gets its name only when it is complete.
  auto output = Destination::open(request.output, false);
  if (!output) return fail(output.error());
  if ((*output)->is_terminal()) return fail({"the output is not text; name a file with -o"});
  for (const std::string& input : request.inputs) {
    if (const auto error = check_output(request.summary, input)) return fail(*error);
  }
  auto summary = Destination::open(request.summary.empty() ? "/dev/null" : request.summary, false);
  if (!summary) return fail(summary.error());

  const auto merged = merge_counts(request.inputs);
  if (!merged) return fail(merged.error());
  (*output)->write(merged->contents);
  if (const auto error = (*output)->close()) return fail(*error);
  (*summary)->write(writers::summary_json(merged->ledger));
  if (const auto error = (*summary)->close()) return fail(*error);
  if (!request.quiet) say_summary(merged->ledger);
  return verdict(request, merged->ledger);
}

}  // namespace tracedec::cli
