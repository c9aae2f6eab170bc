#include <unistd.h>

#include "cli/command.h"
#include "cli/progress.h"
#include "pipeline/diagnosis.h"

namespace tracedec::cli {
namespace {

using doctor::Diagnosis;

Result<Diagnosis> examine_recording(const Request& request) {
  if (auto error = check_input(request)) return *error;
  ProgressBar progress;
  Options options = request.options;
  if (!request.quiet && isatty(STDERR_FILENO) != 0)
    options.on_progress = [&](std::uint64_t done, std::uint64_t total) { progress.update(done, total); };
  auto diagnosis = diagnose_recording(request.input, std::move(options));
  progress.erase();
  if (diagnosis || diagnosis.error().message.find("known format") == std::string::npos) return diagnosis;
  return Error{diagnosis.error().message + "; if it is what a tool printed, give it with --log"};
}

}  // namespace

Exit examine(const Request& request) {
  if (overwrites(request.output, request.log))
    return fail({request.output + ": this is the log; name another file for the output"});
  auto output = open_output(request, request.output);
  if (!output) return fail(output.error());

  std::vector<Result<Diagnosis>> outcomes;
  if (!request.input.empty()) outcomes.push_back(examine_recording(request));
  if (!request.log.empty()) outcomes.push_back(diagnose_log(request.log));
  if (outcomes.empty()) outcomes.push_back(diagnose_machine(request.root));

  // A failed run often leaves a log and no recording, and the log is still worth explaining.
  Exit status = Exit::done;
  std::vector<Diagnosis> diagnoses;
  for (Result<Diagnosis>& outcome : outcomes) {
    if (outcome) {
      diagnoses.push_back(std::move(*outcome));
    } else {
      status = fail(outcome.error());
    }
  }
  if (diagnoses.empty()) {
    (*output)->abandon();
    return status;
  }
  (*output)->write(
      written(diagnoses, {.json = request.format == "json", .color = wants_color(request, **output)}));
  const auto error = (*output)->close();
  return error ? fail(*error) : status;
}

}  // namespace tracedec::cli
