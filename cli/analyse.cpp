#include <functional>
#include <mutex>

#include <unistd.h>

#include "cli/command.h"
#include "cli/interruption.h"
#include "cli/progress.h"

namespace tracedec::cli {
namespace {

void show_interruption(const Request& request, const Ledger* so_far, Destination& summary) {
  const bool has_file = request.output != "-";
  say(has_file ? "interrupted; unfinished output is discarded" : "interrupted");
  if (so_far == nullptr) return;
  Ledger ledger = *so_far;
  ledger.complete = false;
  if (!request.quiet) say_summary(ledger);
  // Standard output may be waiting for a reader.
  if (request.summary.empty() || request.summary == "-") return;
  summary.write(writers::summary_json(ledger));
  summary.close();
}

}  // namespace

Exit analyse(const Request& request) {
  ProgressBar progress;
  std::mutex screen;  // Output may come from another thread than progress.
  bool shows_progress = !request.quiet && isatty(STDERR_FILENO) != 0;
  Options options = request.options;
  options.on_progress = [&](std::uint64_t done, std::uint64_t total) {
    const std::lock_guard lock(screen);
    if (shows_progress) progress.update(done, total);
  };
  auto work = Work::open(request, std::move(options));
  if (!work) return fail(work.error());
  // Opened now, so that a wrong path does not cost a whole run.
  auto summary = open_output(request, request.summary.empty() ? "/dev/null" : request.summary);
  if (!summary) return fail(summary.error());

  std::optional<interruption::Witness> witness(std::in_place, work->session, [&](const Ledger* so_far) {
    const std::lock_guard lock(screen);
    shows_progress = false;
    progress.erase();
    show_interruption(request, so_far, **summary);
  });

  const auto write = [&](std::string_view text) {
    // The bar gives way to a listing on the same screen.
    if (work->output->is_terminal()) {
      const std::lock_guard lock(screen);
      shows_progress = false;
      progress.erase();
    }
    return work->output->write(text);
  };
  const auto tell = [&](std::string_view message) {
    const std::lock_guard lock(screen);
    progress.erase();
    if (!request.quiet) say(message);
  };
  std::optional<Error> refusal;
  const auto refuse = [&](const Error& reason) { refusal = {input_name(request) + ": " + reason.message}; };
  analysis::Job job{work->session, request.query, work->style, write, tell, refuse, input_name(request)};
  if (request.output != "-") job.output_path = request.output;
  if (work->folder) job.write_in_folder = std::bind_front(&OutputFolder::write, work->folder.get());
  if (!request.options.extensions.stages.empty() && !analysis::decodes_trace(job))
    tell("no hardware trace is decoded, so the plug-in's stage gets no flow");
  const Result<Ledger> outcome = request.analysis(job);
  progress.erase();
  if (!outcome) return fail({input_name(request) + ": " + outcome.error().message});
  const Ledger& ledger = *outcome;

  std::optional<Error> error = work->close(request, refusal);
  witness.reset();
  if (!request.summary.empty()) (*summary)->write(writers::summary_json(ledger));
  if (const auto failure = (*summary)->close(); !error) error = failure;
  if (!request.quiet && !work->output->has_failed()) say_summary(ledger);
  return error ? fail(*error) : verdict(request, ledger);
}

}  // namespace tracedec::cli
