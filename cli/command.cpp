#include "cli/command.h"

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include <fmt/core.h>
#include <unistd.h>

namespace tracedec::cli {

bool wants_color(const Request& request, const Destination& output) {
  if (request.color != "auto") return request.color == "always";
  const char* refusal = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return output.is_terminal() && (refusal == nullptr || *refusal == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

void say(std::string_view message) {
  std::fputs(fmt::format("tracedec: {}\n", writers::printable(message)).c_str(), stderr);
}

Exit fail(const Error& error) {
  say(error.message);
  return Exit::failed;
}

void say_summary(const Ledger& ledger) {
  for (const std::string& line : writers::summary_lines(ledger)) say(line);
}

Exit verdict(const Request& request, const Ledger& ledger) {
  if (ledger.verification.difference_count > 0) return Exit::engines_differ;
  return request.strict && !ledger.gap_counts.empty() ? Exit::gaps : Exit::done;
}

std::optional<Error> check_input(const Request& request) {
  if (request.input != "-" || isatty(STDIN_FILENO) == 0) return std::nullopt;
  return Error{"standard input is a terminal; pipe a recording in, or name its file"};
}

bool overwrites(const std::string& output, const std::string& input) {
  std::error_code ignored;
  return output != "-" && std::filesystem::equivalent(output, input == "-" ? "/dev/stdin" : input, ignored);
}

std::optional<Error> check_output(const std::string& path, const std::string& input) {
  if (!overwrites(path, input)) return std::nullopt;
  return Error{fmt::format("{}: this is the recording; name another file for the output", path)};
}

Result<std::unique_ptr<Destination>> open_output(const Request& request, const std::string& path) {
  if (auto error = check_output(path, request.input)) return *error;
  return Destination::open(path, !request.no_pager);
}

Result<Work> Work::open(const Request& request, Options options) {
  if (auto error = check_input(request)) return *error;
  auto session = Session::open(request.input, std::move(options));
  if (!session) return session.error();
  auto folder = OutputFolder::open(request);
  if (!folder) return folder.error();
  auto output = open_output(request, *folder ? "/dev/null" : request.output);
  if (!output) return output.error();
  if (request.is_binary && (*output)->is_terminal())
    return Error{"the output is not text; name a file with -o"};
  const writers::Style style{request.format != "text", wants_color(request, **output), request.full_names,
                             request.fields};
  return Work{std::move(*session), std::move(*output), std::move(*folder), style};
}

std::optional<Error> Work::close(const Request& request, const std::optional<Error>& refusal) {
  if (folder && folder->failure()) return folder->failure();
  const bool has_events = writers::has_events(session);
  if (has_events && !refusal) return output->close();
  output->abandon();
  if (has_events) return refusal;
  return Error{
      fmt::format("{}: holds no samples and no trace that can be decoded; tracedec doctor says why. "
                  "To trace a program: perf record -e intel_pt//u PROGRAM",
                  input_name(request))};
}

}  // namespace tracedec::cli
