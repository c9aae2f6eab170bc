// The only file that sees CLI11, which is slow to compile.

#include "cli/arguments.h"

#include <filesystem>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

#include "cli/values.h"
#include "pipeline/writers.h"

namespace tracedec::cli {
namespace {

constexpr const char* main_footer = R"(Examples:
  perf record -e intel_pt//u -- ./program
  tracedec info                     what perf.data holds
  tracedec decode                   what ran, a line for each straight run
  tracedec decode --help            its options

Exit status: 0 done, even with gaps; 1 unreadable or empty input, or failed output; 2 usage;
3 a gap under --strict; 4 the engines differ under --engine verify.)";

constexpr const char* decode_footer = R"(Examples:
  tracedec decode perf.data --show insns                  every instruction, disassembled
  tracedec decode --show insns --fields ip                addresses only, like perf script -F ip
  tracedec decode --show branches --format jsonl -o b.jsonl
  tracedec decode --show none --summary ledger.json       only count instructions and losses
  tracedec decode --symfs sysroot --tid 4001 --time 12.5,12.6
  tracedec decode trace.pt --image program@0x555555554000 a bare stream
  tracedec decode etb.bin --raw etm4 --image firmware.elf a dump of an Arm trace buffer
  perf record -e intel_pt//u -o - ./program | tracedec decode -)";

constexpr const char* info_footer = R"(Examples:
  tracedec info perf.data --symfs sysroot                 are all images there?
  tracedec info --format json | jq .aux)";

constexpr const char* packets_footer = R"(Examples:
  tracedec packets perf.data --cpu 3
  tracedec packets trace.pt --format jsonl | jq -r .kind | sort | uniq -c)";

/// An option that may be repeated, with one value each time; `take` says whether a value is well-formed.
void add_parsed(CLI::App& command, const std::string& name, const std::string& syntax,
                const std::string& help, const std::string& group,
                const std::function<bool(const std::string&)>& take) {
  const auto take_all = [=](const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      if (!take(value))
        throw CLI::ValidationError(name, fmt::format(R"(expected {}, not "{}")", syntax, value));
    }
  };
  command.add_option_function<std::vector<std::string>>(name, take_all, help)
      ->type_name(syntax)
      ->allow_extra_args(false)
      ->group(group);
}

CLI::Option* add_choice(CLI::App& command, const std::string& name, std::string& value,
                        const std::vector<std::string>& choices, const std::string& help) {
  return command.add_option(name, value, help)
      ->check(CLI::IsMember(choices).description(""))
      ->type_name(CLI::detail::join(choices, "|"));
}

void add_input(CLI::App& command, Request& request) {
  Options& options = request.options;
  const std::string group = "Input";
  command
      .add_option("INPUT", request.input,
                  "A recording, a snapshot folder, or - for standard input (default: perf.data)")
      ->type_name("");
  command.add_option("--symfs", options.symfs, "Root for the recorded paths of images")
      ->type_name("DIR")
      ->group(group);
  add_parsed(command, "--debug-dir", "DIR", "Look here too, by build id and by name; repeatable", group,
             [&](const std::string& folder) { return !options.debug_dirs.emplace_back(folder).empty(); });
  add_parsed(command, "--image", "FILE[:OFFSET[:SIZE]][@ADDRESS]",
             "Code for a bare stream, at a hex ADDRESS; repeatable", group, [&](const std::string& text) {
               return !options.images.emplace_back(parse_image(text)).path.empty();
             });
  add_choice(command, "--raw", options.raw_protocol, writers::protocol_names(), "Read INPUT as a bare stream")
      ->group(group);
  command.add_flag("--framed", options.framed, "The bare stream is in CoreSight frames (default: detected)")
      ->group(group);
  add_parsed(command, "--trace-id", "N", "Only the CoreSight source with this ID, from 1 to 0x6f", group,
             [&](const std::string& text) {
               const std::uint64_t id = parse_number(text).value_or(0);
               options.trace_id = static_cast<std::uint8_t>(id);
               return id >= 1 && id <= 0x6f;
             });
  add_parsed(command, "--wrap", "OFFSET", "The bare stream is a ring buffer whose oldest byte is here", group,
             [&](const std::string& text) { return (options.wrap = parse_number(text)).has_value(); });
  add_parsed(command, "--reg", "NAME=VALUE", "A setting of the trace unit, such as model=0x9e; repeatable",
             group, [&](const std::string& text) { return parse_register(text, options); });
}

void add_selection(CLI::App& command, Selection& selection) {
  const auto add_ids = [&](const std::string& name, const std::string& help, std::vector<std::int32_t>& ids) {
    add_parsed(command, name, "N,N-N", help, "Selection",
               [&ids](const std::string& text) { return parse_ids(text, ids); });
  };
  add_ids("--pid", "Only these processes", selection.pids);
  add_ids("--tid", "Only these threads", selection.tids);
  add_ids("--cpu", "Only these CPUs", selection.cpus);
}

void add_output(CLI::App& command, Request& request, const std::string& json_name) {
  const std::string group = "Output";
  add_choice(command, "--format", request.format, {"text", json_name}, "Default: text")->group(group);
  command.add_option("-o,--output", request.output, "Write to a file; - is standard output")
      ->type_name("FILE")
      ->group(group);
  add_choice(command, "--color", request.color, {"auto", "always", "never"},
             "Default: on a terminal, unless NO_COLOR is set")
      ->group(group);
  command.add_flag("--no-pager", request.no_pager, "Do not start $PAGER on a terminal")->group(group);
  command.add_flag("-q,--quiet", request.quiet, "No progress, warnings or summary on standard error")
      ->group(group);
}

CLI::App& add_command(CLI::App& app, Request& request, const std::string& name, const std::string& help,
                      const char* footer, Exit (*run)(const Request&)) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.footer(footer);
  command.callback([&request, run] { request.command = run; });
  add_input(command, request);
  return command;
}

void add_decode(CLI::App& app, Request& request, std::string& engine) {
  CLI::App& command = add_command(app, request, "decode", "List what ran", decode_footer, decode);
  add_selection(command, request.options.selection);
  add_parsed(command, "--time", "A,B", "Only this time, in seconds; A or B may be left out", "Selection",
             [&](const std::string& text) { return parse_time_range(text, request.options.selection); });

  add_choice(command, "--show", request.view, writers::view_names(),
             "A line for each straight run (default), instruction or taken branch")
      ->group("Output");
  command
      .add_option("--fields", request.fields,
                  "Tab-separated columns, from: " + CLI::detail::join(writers::field_names(), " "))
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(writers::field_names()).description(""))
      ->type_name("A,B")
      ->group("Output");
  add_output(command, request, "jsonl");
  command.add_option("--summary", request.summary, "Write the ledger of counts and gaps as JSON")
      ->type_name("FILE")
      ->group("Output");

  const std::string group = "Decoding";
  add_choice(command, "--engine", engine, {"auto", "reference", "verify"},
             "reference is libipt or OpenCSD; verify runs both and compares")
      ->group(group);
  command.add_option("-j,--jobs", request.options.threads, "Threads (default: all)")
      ->check(CLI::Range(1, 4096).description(""))
      ->type_name("N")
      ->group(group);
  command.add_flag("--strict", request.strict, "Exit with status 3 if there is any gap")->group(group);
}

void check_outputs_differ(const Request& request) {
  if (request.summary.empty() || request.summary == "-") return;
  const auto place = [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::absolute(path, ignored).lexically_normal();
  };
  if (place(request.summary) == place(request.output) && request.summary != "/dev/null") {
    throw CLI::ValidationError("--summary", request.summary + " is the file of -o; name another");
  }
}

}  // namespace

std::variant<Request, Exit> parse_arguments(int argc, const char* const* argv) {
  Request request;
  std::string engine;
  CLI::App app("Turns hardware traces into the instructions that ran.", "tracedec");
  app.get_formatter()->column_width(36);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.set_version_flag("--version", "tracedec " TRACEDEC_VERSION);
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App* failed, const CLI::Error& error) {
    const auto chosen = failed->get_subcommands();
    return "tracedec: " + writers::printable(error.what()) + "\nSee tracedec " +
           (chosen.empty() ? "" : chosen[0]->get_name() + ' ') + "--help.\n";
  });

  add_decode(app, request, engine);
  add_output(add_command(app, request, "info", "Show what a recording holds and which images it needs",
                         info_footer, info),
             request, "json");
  CLI::App& packet_command = add_command(app, request, "packets", "List the trace packets with their offsets",
                                         packets_footer, packets);
  add_selection(packet_command, request.options.selection);
  add_output(packet_command, request, "jsonl");
  for (CLI::App* command : app.get_subcommands({})) command->group("Commands");
  app.footer(main_footer);

  try {
    app.parse(argc, argv);
    check_outputs_differ(request);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Exit::done : Exit::usage;
  }
  if (request.command == nullptr) {
    std::cerr << app.help();
    return Exit::usage;
  }
  if (engine == "reference") request.options.engine = Engine::reference;
  if (engine == "verify") request.options.engine = Engine::verify;
  return request;
}

}  // namespace tracedec::cli
