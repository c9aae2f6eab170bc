#pragma once

#include <string>

#include "cli/arguments.h"

/// What is installed beside the program, made from the definition of its options.
namespace tracedec::cli {

std::string manual_page(const CommandHelp& program);

std::string bash_completion(const CommandHelp& program);
std::string zsh_completion(const CommandHelp& program);
std::string fish_completion(const CommandHelp& program);

}  // namespace tracedec::cli
