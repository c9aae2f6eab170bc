#pragma once

#include <memory>
#include <optional>

#include "cli/destination.h"
#include "cli/folder.h"
#include "cli/request.h"
#include "pipeline/writers.h"

/// What the commands have in common.
namespace tracedec::cli {

/// Prints a line on standard error.
void say(std::string_view message);

void say_summary(const Ledger& ledger);

Exit fail(const Error& error);

/// For a command that has done its work.
Exit verdict(const Request& request, const Ledger& ledger);

inline std::string input_name(const Request& request) {
  return request.input == "-" ? "standard input" : request.input;
}

bool wants_color(const Request& request, const Destination& output);

/// Refuses to wait for a recording from a terminal.
std::optional<Error> check_input(const Request& request);

/// Either may be "-".
bool overwrites(const std::string& output, const std::string& input);

/// Refuses to overwrite the input.
std::optional<Error> check_output(const std::string& path, const std::string& input);

/// Opens a file for output, but never the input.
Result<std::unique_ptr<Destination>> open_output(const Request& request, const std::string& path);

/// A command's input and output, both open.
struct Work {
  static Result<Work> open(const Request& request, Options options);

  Sink sink() const {
    return [output = output.get()](std::string_view text) { return output->write(text); };
  }

  /// Closes the output. A recording that holds nothing at all is an error, and makes no file. Nor
  /// does a refusal.
  std::optional<Error> close(const Request& request, const std::optional<Error>& refusal = {});

  Session session;
  std::unique_ptr<Destination> output;
  std::unique_ptr<OutputFolder> folder;  ///< If there is one, `output` leads nowhere.
  writers::Style style;
};

}  // namespace tracedec::cli
