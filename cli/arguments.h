#pragma once

#include <string>
#include <variant>
#include <vector>

#include "cli/request.h"

namespace tracedec::cli {

/// The request, or the exit status if help or a complaint was printed instead.
std::variant<Request, Exit> parse_arguments(int argc, const char* const* argv);

/// What `--help` shows, for the manual page and the completions.
struct CommandHelp {
  struct Option {
    std::string name;
    std::string letter;  ///< Empty if it has no short form.
    std::string syntax;  ///< Empty for a flag. Choices have `|` between them.
    std::string help;
  };

  std::string name;
  std::string help;
  std::string footer;
  std::string operands{};
  std::vector<Option> options{};
  std::vector<CommandHelp> commands{};
};

CommandHelp describe_program();

}  // namespace tracedec::cli
