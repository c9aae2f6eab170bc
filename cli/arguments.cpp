// The only file that sees CLI11, which is slow to compile.

#include "cli/arguments.h"

#include <filesystem>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

#include "cli/examples.h"
#include "pipeline/settings.h"
#include "pipeline/values.h"
#include "pipeline/writers.h"

namespace tracedec::cli {
namespace {

using namespace values;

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

/// One of those that the library has too.
void add_setting(CLI::App& command, const std::string& name, Options& options, const std::string& help,
                 const std::string& group) {
  const Setting* setting = setting_called(name.substr(name.find("--") + 2));
  add_parsed(command, name, std::string(setting->syntax), help, group,
             [setting, &options](const std::string& text) { return setting->apply(text, options); });
}

void add_input(CLI::App& command, Request& request) {
  Options& options = request.options;
  const std::string group = "Input";
  command
      .add_option("INPUT", request.input,
                  "A recording, its folder, a pack, or - for standard input (default: perf.data)")
      ->type_name("");
  add_setting(command, "--symfs", options, "Root for the recorded paths of images", group);
  add_setting(command, "--debug-dir", options, "Look here too, or in what perf archive made; repeatable",
              group);
  add_setting(command, "--vmlinux", options, "The kernel's names, and its code if --kcore was not used",
              group);
  add_setting(command, "--kallsyms", options, "A copy of the recorded machine's /proc/kallsyms", group);
  add_setting(command, "--toc", options, "What xctrace export --toc wrote; it names the counters", group);
  add_setting(command, "--image", options, "Code for a bare stream, at a hex ADDRESS; repeatable", group);
  command.add_option("--raw", options.raw_protocol, "Read INPUT as a bare stream")
      ->type_name(CLI::detail::join(writers::protocol_names(), "|"))
      ->group(group);
  command.add_flag("--framed", options.framed, "The bare stream is in CoreSight frames (default: detected)")
      ->group(group);
  add_setting(command, "--trace-id", options, "Only the CoreSight source with this ID, from 1 to 0x6f",
              group);
  add_setting(command, "--wrap", options, "The bare stream is a ring buffer whose oldest byte is here",
              group);
  add_setting(command, "--reg", options, "A setting of the trace unit, such as model=0x9e; repeatable",
              group);
  add_parsed(command, "--plugin", "FILE", "A library with a stage, format, decoder or writer; repeatable",
             group, [&](const std::string& path) { return !request.plugins.emplace_back(path).empty(); });
}

void add_selection(CLI::App& command, Options& options) {
  add_setting(command, "--pid", options, "Only these processes", "Selection");
  add_setting(command, "--tid", options, "Only these threads", "Selection");
  add_setting(command, "--cpu", options, "Only these CPUs", "Selection");
}

/// With no `json_name`, the output has no choice of form.
void add_output(CLI::App& command, Request& request, const std::string& json_name) {
  const std::string group = "Output";
  command.add_option("-o,--output", request.output, "Write to a file; - is standard output")
      ->type_name("FILE")
      ->group(group);
  if (!json_name.empty()) {
    add_choice(command, "--format", request.format, {"text", json_name}, "Default: text")->group(group);
    add_choice(command, "--color", request.color, {"auto", "always", "never"},
               "Default: on a terminal, unless NO_COLOR is set")
        ->group(group);
  }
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

template <typename Count>
void add_count(CLI::App& command, const std::string& name, std::optional<Count>& count,
               const std::string& help, const std::string& group, Count least = 1) {
  add_parsed(command, name, "N", help, group, [&count, least](const std::string& text) {
    const auto number = parse_number(text);
    count = static_cast<Count>(number.value_or(0));
    return count == number && count >= least;
  });
}

void add_source_map(CLI::App& command, analysis::Query& query) {
  add_parsed(command, "--source-map", "OLD=NEW", "Where sources built elsewhere are now; repeatable", "Input",
             [&](const std::string& text) {
               const std::size_t sign = text.find('=');
               query.source_map.emplace_back(text.substr(0, sign), text.substr(sign + 1));
               return sign != std::string::npos && sign > 0;
             });
}

void add_jobs(CLI::App& command, Request& request, const std::string& group) {
  add_setting(command, "-j,--jobs", request.options, "Threads (default: all)", group);
}

void add_verdict(CLI::App& command, Request& request, const std::string& group) {
  command.add_flag("--strict", request.strict, "Exit with status 3 if there is any gap")->group(group);
  command.add_option("--summary", request.summary, "Write the ledger of counts and gaps as JSON")
      ->type_name("FILE")
      ->group(group);
}

/// A command that decodes.
CLI::App& add_analysis(CLI::App& app, Request& request, const std::string& name, const std::string& help,
                       const char* footer, analysis::Run run) {
  CLI::App& command = add_command(app, request, name, help, footer, analyse);
  command.preparse_callback([&request, run](std::size_t) { request.analysis = run; });
  add_source_map(command, request.query);
  add_selection(command, request.options);
  add_setting(command, "--time", request.options, "Only this time, in seconds; A or B may be left out",
              "Selection");
  add_setting(command, "--shard", request.options, "Only the Kth of N disjoint parts of the trace, from 1",
              "Selection");
  add_parsed(command, "--within", "FUNCTION", "Only what runs inside this real or inlined function",
             "Selection", [&](const std::string& text) { return !(request.query.within = text).empty(); });
  add_count(command, "--depth", request.query.depth, "No deeper than N frames, counted from --within",
            "Selection");

  const std::string group = "Decoding";
  add_setting(command, "--engine", request.options,
              "reference is libipt or OpenCSD; verify runs both and compares", group);
  add_jobs(command, request, group);
  add_verdict(command, request, group);
  command.add_flag("--full-names", request.full_names, "Keep the template arguments in names")
      ->group("Output");
  return command;
}

void add_min_duration(CLI::App& command, analysis::Query& query) {
  add_parsed(command, "--min-duration", "T", "Only calls that last this long, such as 10us", "Selection",
             [&](const std::string& text) {
               const auto duration = parse_duration(text);
               query.min_duration_ns = duration.value_or(0);
               return duration.has_value();
             });
}

void add_period(CLI::App& command, analysis::Query& query) {
  add_parsed(command, "--period", "N(ns|us|ms|c|i)",
             "Time, cycles or instructions between a thread's samples", "Output",
             [&](const std::string& text) { return (query.period = parse_period(text)).has_value(); });
}

/// For a command that writes a line as each thing happens.
void add_listing(CLI::App& command, Request& request) {
  add_min_duration(command, request.query);
  add_count(command, "--last", request.query.last, "Only the last N lines of each thread", "Selection");
  command
      .add_option("--fields", request.fields,
                  "Tab-separated columns, from: " + CLI::detail::join(writers::field_names(), " "))
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(writers::field_names()).description(""))
      ->type_name("A,B")
      ->group("Output");
  add_output(command, request, "jsonl");
}

void add_weight(CLI::App& command, Request& request) {
  command.add_option("--weight", request.query.weight, "Default: the first that the input has")
      ->type_name(CLI::detail::join(analysis::weight_names(), "|") + "|COUNTER")
      ->group("Output");
}

void add_report(CLI::App& app, Request& request) {
  analysis::Query& query = request.query;
  const std::string group = "Output";
  CLI::App& report =
      add_analysis(app, request, "report", "Show an exact profile", report_footer, analysis::report);
  add_choice(report, "--by", query.by, analysis::grouping_names(),
             "Default: function; with --latency, inline")
      ->group(group);
  add_parsed(report, "--function", "NAME", "Its source and instructions, each with its counts", group,
             [&](const std::string& text) { return !(query.function = text).empty(); });
  report.add_flag("--latency", query.latency, "How long the calls of each function took")->group(group);
  add_count(report, "--slowest", query.slowest, "The N slowest calls of --function, and why", group);
  add_parsed(report, "--html", "FILE", "One page with a timeline, a flame graph and sources", group,
             [&](const std::string& path) {
               query.html = true;
               return !(request.output = path).empty();
             });
  add_weight(report, request);
  add_count(report, "--top", query.top, "Only so many rows; 0 is all (default: 50, and all for jsonl)", group,
            std::size_t{0});
  add_output(report, request, "jsonl");
  report.get_option("--slowest")->needs("--function")->excludes("--latency");
  report.get_option("--by")->excludes("--function");
  report.get_option("--html")->excludes("--function", "--latency", "--by", "--output", "--format", "--top");
}

void add_export(CLI::App& app, Request& request) {
  analysis::Query& query = request.query;
  CLI::App& exporter = add_analysis(app, request, "export", "Write a profile or a timeline for another tool",
                                    export_footer, analysis::export_profile);
  exporter.add_option("--to", query.export_format, "The format")
      ->type_name(CLI::detail::join(analysis::export_names(), "|"))
      ->required()
      ->each([&request](const std::string& name) { request.is_binary = analysis::is_binary_export(name); })
      ->group("Output");
  add_weight(exporter, request);
  add_period(exporter, query);
  add_min_duration(exporter, query);
  exporter.add_option("--binary", query.binary, "Only this image, by its path, file name or build id")
      ->type_name("NAME")
      ->group("Selection");
  add_output(exporter, request, "");
}

void add_analyses(CLI::App& app, Request& request) {
  analysis::Query& query = request.query;
  CLI::App& decode =
      add_analysis(app, request, "decode", "List what ran", decode_footer, analysis::list_flow);
  add_choice(decode, "--show", query.view, analysis::view_names(),
             "A line for each straight run (default), instruction, taken branch or call")
      ->group("Output");
  add_listing(decode, request);

  CLI::App& synth =
      add_analysis(app, request, "inline-synth", "Synthesize samples with cycles and inlined call stacks",
                   synth_footer, analysis::synthesize);
  add_period(synth, query);
  synth.add_flag("--frames", query.frames, "List each entry to and exit from a function instead")
      ->excludes("--period")
      ->group("Output");
  add_listing(synth, request);

  add_report(app, request);
  add_export(app, request);
}

void add_pack(CLI::App& app, Request& request) {
  CLI::App& command = add_command(
      app, request, "pack", "Put a recording and the files it needs in one archive", pack_footer, analyse);
  command.preparse_callback([&request](std::size_t) {
    request.analysis = analysis::pack;
    request.is_binary = true;
  });
  add_output(command, request, "");
  command.get_option("--output")->required();
}

void add_merge(CLI::App& app, Request& request) {
  CLI::App& command = *app.add_subcommand("merge", "Add up files from export --to counts");
  command.footer(merge_footer);
  command.callback([&request] { request.command = merge; });
  command.add_option("FILE", request.inputs, "Counts of shards, recordings or earlier merges")
      ->required()
      ->type_name("");
  add_output(command, request, "");
  command.get_option("--output")->required();
  add_verdict(command, request, "Output");
}

void add_doctor(CLI::App& app, Request& request) {
  CLI::App& command = add_command(app, request, "doctor", "Explain an empty, lossy or failed recording",
                                  doctor_footer, examine);
  command.preparse_callback([&request](std::size_t) { request.input.clear(); });
  const CLI::Validator named([](const std::string& path) { return path.empty() ? "the name is empty" : ""; },
                             "");
  command.get_option("INPUT")->check(named)->description(
      "A recording, its folder, a pack, or - (with no INPUT and no --log: this machine)");
  command.add_option("--log", request.log, "What a recording tool printed; - is standard input")
      ->check(named)
      ->type_name("FILE")
      ->group("Input");
  command.add_option("--root", request.root, "Examine the machine whose proc and sys are here")
      ->excludes("INPUT", "--log")
      ->type_name("DIR")
      ->group("Input");
  add_jobs(command, request, "Input");
  add_output(command, request, "json");
}

void check_filters(const analysis::Query& query) {
  if (query.min_duration_ns > 0 && query.view != "calls" && !query.frames && query.export_format.empty())
    throw CLI::ValidationError("--min-duration",
                               "only calls have one; use decode --show calls or inline-synth --frames");
  if (query.latency && !query.by.empty() && query.by != "function" && query.by != "inline")
    throw CLI::ValidationError("--latency", "only functions are called; use --by function or --by inline");
  if (query.view == "none" && (query.last || query.depth || !query.within.empty()))
    throw CLI::ValidationError("--show none",
                               "lists nothing to filter; tracedec report --within counts instead");
}

/// A plug-in may add to these.
void check_names(const Request& request) {
  const auto check = [&](const std::string& option, std::string name, const std::vector<std::string>& names) {
    const std::string complaint = CLI::IsMember(names)(name);
    if (!complaint.empty() && request.plugins.empty()) throw CLI::ValidationError(option, complaint);
  };
  if (!request.options.raw_protocol.empty())
    check("--raw", request.options.raw_protocol, writers::protocol_names());
  if (request.analysis == analysis::export_profile)
    check("--to", request.query.export_format, analysis::export_names());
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

void add_commands(CLI::App& app, Request& request) {
  app.name("tracedec");
  app.description("Turns hardware traces into instruction flow, cycle events and inlined call stacks.");
  app.get_formatter()->column_width(36);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.set_version_flag("--version", "tracedec " TRACEDEC_VERSION);
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App* failed, const CLI::Error& error) {
    const auto chosen = failed->get_subcommands();
    return "tracedec: " + writers::printable(error.what()) + "\nSee tracedec " +
           (chosen.empty() ? "" : chosen[0]->get_name() + ' ') + "--help.\n";
  });

  add_analyses(app, request);
  add_output(add_command(app, request, "info", "Show what a recording holds and which images it needs",
                         info_footer, info),
             request, "json");
  CLI::App& packet_command = add_command(app, request, "packets", "List the trace packets with their offsets",
                                         packets_footer, packets);
  add_selection(packet_command, request.options);
  add_output(packet_command, request, "jsonl");
  add_doctor(app, request);
  add_pack(app, request);
  add_merge(app, request);

  for (CLI::App* command : app.get_subcommands({})) command->group("Commands");
  app.footer(main_footer);
}

CommandHelp help_of(const CLI::App& command) {
  CommandHelp help{command.get_name(), command.get_description(), command.get_footer()};
  for (const CLI::Option* option : command.get_options()) {
    const auto& letters = option->get_snames();
    if (option->get_positional()) {
      help.operands = option->get_required() ? option->get_name() + "..." : '[' + option->get_name() + ']';
    } else {
      help.options.push_back({option->get_lnames().front(), letters.empty() ? "" : letters.front(),
                              option->get_type_name(), option->get_description()});
    }
  }
  for (const CLI::App* inner : command.get_subcommands({})) help.commands.push_back(help_of(*inner));
  return help;
}

}  // namespace

CommandHelp describe_program() {
  Request request;
  CLI::App app;
  add_commands(app, request);
  return help_of(app);
}

std::variant<Request, Exit> parse_arguments(int argc, const char* const* argv) {
  Request request;
  CLI::App app;
  add_commands(app, request);
  try {
    app.parse(argc, argv);
    check_names(request);
    check_outputs_differ(request);
    check_filters(request.query);
    if (request.log == "-" && request.input == "-")
      throw CLI::ValidationError("--log", "standard input is the recording already; name a file");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Exit::done : Exit::usage;
  }
  if (request.command == nullptr) {
    std::cerr << app.help();
    return Exit::usage;
  }
  return request;
}

}  // namespace tracedec::cli
