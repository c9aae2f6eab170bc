#include <exception>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "generator/generate.h"

namespace {

using namespace tracedec::generator;

void add_options(CLI::App& app, Plan& plan) {
  app.option_defaults()->always_capture_default();
  app.add_option("-o,--output", plan.output, "Folder for perf.data, truth.json and symfs/")->required();
  app.add_flag("--address-lists", plan.address_lists, "List each thread's instructions in addresses-TID.txt");
  app.add_flag("--flat", plan.flat, "Record each image as /NAME and store it beside perf.data");
  app.add_option("--seed", plan.seed, "Decides load addresses, timing and where events fall");
  app.add_flag("--retire-timing", plan.retire_timing, "A block's cycles pass before its branch, not after");

  app.option_defaults()->group("Intel PT, for x86 programs");
  app.add_option("--psb-period", plan.pt.psb_period, "Bytes between sync points")
      ->check(CLI::Range(64, 1 << 26));
  app.add_flag("!--no-return-compression", plan.pt.return_compression, "A TIP for every return");
  app.add_flag("!--no-mtc", plan.pt.mtc, "No MTC or TMA packets");
  app.add_flag("--cyc", plan.pt.cyc, "Cycle counts");
  app.add_option("--cyc-thresh", plan.pt.cyc_thresh, "A CYC waits for 2^(N-1) cycles")
      ->check(CLI::Range(0, 12));
  app.add_flag("--long-tnt", plan.pt.long_tnt, "Up to 47 branches in a TNT packet");
  app.add_flag("--deferred-tips", plan.pt.deferred_tips, "Hold TIP packets back until the TNT is full");

  app.option_defaults()->group("ETMv4, for AArch64 programs");
  app.add_option("--sync-period", plan.etm.sync_period, "Bytes between sync points")
      ->check(CLI::Range(64, 1 << 26));
  app.add_flag("--return-stack", plan.etm.return_stack, "No address for a return that the stack predicts");
  app.add_flag("--cycle-counts", plan.etm.cycle_counts, "Cycle count packets");
  app.add_option("--cycle-threshold", plan.etm.cycle_threshold, "Cycles between two counts, at least")
      ->check(CLI::Range(1, 4095));
  app.add_flag("--counter-runs-on", plan.etm.counter_runs_on, "Counts hold the kernel's cycles too");
  app.add_flag("--etm-timestamps", plan.etm.timestamps, "Timestamp packets; always with --cpus");
  app.add_flag("--context-ids", plan.etm.context_ids, "Thread IDs in the trace; always with --cpus");
  app.add_flag("--raw", plan.etm_storage.raw, "No frames, as from a TRBE");
  app.add_option("--header-version", plan.etm_storage.header_version,
                 "2 has trace IDs in records of their own")
      ->check(CLI::Range(1, 2));

  app.option_defaults()->group("Events, as the mean number of instructions between two (0: never)");
  app.add_option("--interrupt-period", plan.interrupt_period, "Interrupts, which may fall in mid-block");
  app.add_option("--overflow-period", plan.overflow_period, "Overflows");
  app.add_option("--aux-loss-period", plan.aux_loss_period, "Truncated AUX records");
  app.add_option("--switch-period", plan.switch_period, "Context switches, with --cpus");

  app.option_defaults()->group("perf.data");
  CLI::Option* cpus = app.add_option("--cpus", plan.cpus, "Record per CPU, on that many (0: per thread)");
  cpus->check(CLI::Range(0, 256));
  app.add_flag("--cpu-wide-switches", plan.cpu_wide_switches, "SWITCH_CPU_WIDE records")->needs(cpus);
  app.add_flag("--timestamps", plan.timestamps, "Times on the records of a per-thread recording");
  app.add_flag("--pipe", plan.pipe, "Pipe mode");
  app.add_option("--chunk-size", plan.chunk_size, "Bytes of trace in an AUXTRACE record");
  app.add_flag("--split-packets", plan.split_packets, "Let chunks end in the middle of a packet");
}

std::vector<Command> split_at_plus(const std::vector<std::string>& words) {
  std::vector<Command> commands(1);
  for (const std::string& word : words) {
    if (word == "+") {
      commands.emplace_back();
    } else {
      commands.back().push_back(word);
    }
  }
  for (Command& command : commands) {
    if (command.empty()) throw std::runtime_error("a program must stand on each side of +");
    if (command.front().find('/') == std::string::npos) command.front() = workload(command.front());
  }
  return commands;
}

int run(int argc, char** argv) {
  CLI::App app("Runs programs under qemu and writes their Intel PT or ETMv4 recording, and what really ran.",
               "tracedec-generate");
  app.footer(
      "Examples:\n"
      "  tracedec-generate -o out --cyc formulas 50\n"
      "  tracedec-generate -o out --return-stack demo-arm64 50\n"
      "  tracedec-generate -o out --cpus 2 -- packer 10 + /usr/bin/ls -l /usr");
  Plan plan;
  std::vector<std::string> words;
  app.add_option("command", words,
                 "A workload's name or a program's path, and its arguments; + starts another")
      ->required();
  add_options(app, plan);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  plan.programs = split_at_plus(words);
  const Truth truth = generate(plan);
  for (const ThreadTruth& thread : truth.threads) {
    if (thread.exit_status != 0)
      fmt::print(stderr, "{} exited with status {}\n", thread.comm, thread.exit_status);
  }
  fmt::print(stderr, "{}: {} instructions in {} bytes of trace\n", plan.output.string(),
             truth.total(&ThreadTruth::instructions), truth.trace_bytes);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tracedec-generate: %s\n", error.what());
    return 1;
  }
}
