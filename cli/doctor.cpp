#include <filesystem>

#include <fmt/core.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/progress.h"
#include "doctor/log.h"
#include "doctor/machine.h"
#include "doctor/writers.h"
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
  auto diagnosis = diagnose(request.input, std::move(options));
  progress.erase();
  if (diagnosis || diagnosis.error().message.find("known format") == std::string::npos) return diagnosis;
  return Error{diagnosis.error().message + "; if it is what a tool printed, give it with --log"};
}

Result<Diagnosis> examine_log(const std::string& path) {
  const std::string name = path == "-" ? "standard input" : path;
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored))
    return Error{fmt::format("{}: is a folder; --log takes a file with what a tool printed", name)};
  const auto file = open_file(path);
  if (!file) return file.error();
  if ((*file)->size() > doctor::largest_log) {
    return Error{
        fmt::format("{}: a log may have {} MiB at most; pipe in the part with the errors, as with tail", name,
                    doctor::largest_log >> 20)};
  }
  std::vector<std::uint8_t> bytes((*file)->size());
  bytes.resize((*file)->read(0, bytes));
  return doctor::diagnose_log(bytes, writers::printable(name));
}

Result<Diagnosis> examine_machine(const std::string& root) {
  const doctor::MachineFacts facts = doctor::read_machine(root);
  if (!facts.has_proc) {
    return Error{
        fmt::format("{}: has no proc/sys/kernel; mount procfs, or give --root a copy of a Linux "
                    "machine's /proc and /sys",
                    root)};
  }
  return doctor::diagnose_machine(
      facts, root == "/" ? "This machine" : "The machine in " + writers::printable(root));
}

}  // namespace

Exit examine(const Request& request) {
  if (overwrites(request.output, request.log))
    return fail({request.output + ": this is the log; name another file for the output"});
  auto output = open_output(request, request.output);
  if (!output) return fail(output.error());

  std::vector<Result<Diagnosis>> outcomes;
  if (!request.input.empty()) outcomes.push_back(examine_recording(request));
  if (!request.log.empty()) outcomes.push_back(examine_log(request.log));
  if (outcomes.empty()) outcomes.push_back(examine_machine(request.root));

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
  (*output)->write(request.format == "json" ? doctor::as_json(diagnoses)
                                            : doctor::as_text(diagnoses, wants_color(request, **output)));
  const auto error = (*output)->close();
  return error ? fail(*error) : status;
}

}  // namespace tracedec::cli
