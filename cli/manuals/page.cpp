#include <fmt/core.h>

#include "cli/manuals/manuals.h"

namespace tracedec::cli {
namespace {

constexpr std::string_view appendix = R"(.SH ENVIRONMENT
.TP
.B PAGER
Shows output on a terminal.
.TP
.B NO_COLOR
Turns colour off.
.TP
.B TMPDIR
Where pipes are spooled and archives are unpacked.
.TP
.B PERF_BUILDID_DIR
perf's cache of images (default: ~/.debug).
.TP
.B DEBUGINFOD_URLS
Servers to ask for missing images and debug files. Without it, tracedec uses no network.
.SH SEE ALSO
.BR perf\-record (1),
.BR perf\-intel\-pt (1),
and the full manual, which starts at README.md in the folder share/doc/tracedec.
)";

std::string roff(std::string_view text) {
  std::string escaped = "\\&";  // A line that starts with a point would be a request.
  for (const char c : text) {
    if (c == '\\') {
      escaped += "\\e";
    } else if (c == '-') {
      escaped += "\\-";
    } else {
      escaped += c;
      if (c == '|') escaped += "\\:";
    }
  }
  return escaped;
}

std::string options_of(const CommandHelp& command) {
  std::string text;
  for (const auto& [name, letter, syntax, help] : command.options) {
    if (name == "help") continue;
    const std::string names = fmt::format("{}--{}", letter.empty() ? "" : '-' + letter + ", ", name);
    text += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(names), roff(syntax), roff(help));
  }
  return text;
}

std::string verbatim(std::string_view text) { return fmt::format(".PP\n.nf\n{}\n.fi\n", roff(text)); }

}  // namespace

std::string manual_page(const CommandHelp& program) {
  std::string page =
      ".TH TRACEDEC 1 \"\" \"tracedec " TRACEDEC_VERSION
      "\"\n.nh\n.ad l\n.SH NAME\ntracedec \\- decode Intel PT and Arm CoreSight traces\n.SH SYNOPSIS\n";
  for (const CommandHelp& command : program.commands) {
    page += fmt::format(".B tracedec {}\n{} [OPTION]...\n.br\n", roff(command.name), roff(command.operands));
  }
  page += fmt::format(
      ".SH DESCRIPTION\n{}\n.PP\nINPUT is a recording, its folder, a pack, counts, or \\- for standard "
      "input. The default is perf.data.\n{}.SH COMMANDS\n",
      roff(program.help), verbatim(program.footer));
  for (const CommandHelp& command : program.commands) {
    page += fmt::format(".SS {}\n{}.\n{}{}", roff(command.name), roff(command.help), options_of(command),
                        verbatim(command.footer));
  }
  return page.append(appendix);
}

}  // namespace tracedec::cli
