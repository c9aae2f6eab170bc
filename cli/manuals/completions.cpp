#include <algorithm>

#include <fmt/core.h>

#include "cli/manuals/manuals.h"

namespace tracedec::cli {
namespace {

using Option = CommandHelp::Option;

/// With spaces between them. Empty if the value is free.
std::string choices_of(const Option& option) {
  std::string choices = option.syntax;
  if (choices.find('|') == std::string::npos || choices.find('(') != std::string::npos) return {};
  if (choices.ends_with("|COUNTER")) choices.erase(choices.rfind('|'));
  std::ranges::replace(choices, '|', ' ');
  return choices;
}

/// A folder's option may take an archive too.
bool takes_path(const Option& option) { return option.syntax.starts_with("FILE") || option.syntax == "DIR"; }

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) result += '\\';
    result += c;
  }
  return result;
}

std::string quoted_word(std::string_view text) { return fmt::format("\"{}\"", escaped(text, "\"$\\")); }

std::string bash_cases(const CommandHelp& command) {
  std::string cases;
  std::string names;
  for (const Option& option : command.options) {
    names += " --" + option.name;
    if (option.syntax.empty() || takes_path(option)) continue;
    const std::string short_form =
        option.letter.empty() ? "" : fmt::format("|{},-{},*", command.name, option.letter);
    cases += fmt::format("    {},--{},*{}) words='{}' ;;\n", command.name, option.name, short_form,
                         choices_of(option));
  }
  return cases + fmt::format("    {},*,-*) words='{}' ;;\n", command.name, names.substr(1));
}

std::string zsh_spec(const Option& option, const std::string& name) {
  const std::string choices = choices_of(option);
  std::string value;
  if (!option.syntax.empty()) {
    const std::string_view free_value = takes_path(option) ? "_files" : " ";
    value =
        fmt::format(":{}:{}", option.name, choices.empty() ? std::string(free_value) : '(' + choices + ')');
  }
  return quoted_word(fmt::format("*{}[{}]{}", name, escaped(option.help, "[]"), value));
}

}  // namespace

std::string bash_completion(const CommandHelp& program) {
  std::string names;
  std::string cases;
  for (const CommandHelp& command : program.commands) {
    names += command.name + ' ';
    cases += bash_cases(command);
  }
  return fmt::format(R"script(_tracedec() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}} command=${{COMP_WORDS[1]}} words
  ((COMP_CWORD > 1)) || command=
  case $command,$before,$word in
    ,*) words='{}--help --version' ;;
{}    *)
      compopt -o default
      return
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -F _tracedec tracedec
)script",
                     names, cases);
}

std::string zsh_completion(const CommandHelp& program) {
  std::string names;
  std::string cases;
  for (const CommandHelp& command : program.commands) {
    names += fmt::format("    {}\n", quoted_word(command.name + ':' + command.help));
    cases += fmt::format("  {})\n    _arguments \\\n", command.name);
    for (const Option& option : command.options) {
      cases += fmt::format("      {} \\\n", zsh_spec(option, "--" + option.name));
      if (!option.letter.empty())
        cases += fmt::format("      {} \\\n", zsh_spec(option, '-' + option.letter));
    }
    cases += "      '*:input:_files'\n    ;;\n";
  }
  return fmt::format(R"script(#compdef tracedec

if ((CURRENT == 2)); then
  local -a names=(
{}  )
  _describe command names
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)script",
                     names, cases);
}

std::string fish_completion(const CommandHelp& program) {
  std::string script;
  for (const CommandHelp& command : program.commands) {
    script += fmt::format("complete -c tracedec -n __fish_use_subcommand -f -a {} -d {}\n", command.name,
                          quoted_word(command.help));
    for (const Option& option : command.options) {
      script += fmt::format("complete -c tracedec -n '__fish_seen_subcommand_from {}' -l {} -d {}",
                            command.name, option.name, quoted_word(option.help));
      if (!option.letter.empty()) script += " -s " + option.letter;
      if (!option.syntax.empty())
        script += takes_path(option) ? " -r" : fmt::format(" -x -a '{}'", choices_of(option));
      script += '\n';
    }
  }
  return script;
}

}  // namespace tracedec::cli
