#pragma once

#include <array>
#include <string_view>

namespace tracedec::fuzz {

/// What is done with each input. Only the first ones need no debug information.
inline constexpr auto commands = std::to_array<std::string_view>({
    "decode --show none",
    "report",
    "decode --show insns --fields time,ip,insn,cycles",
    "packets",
    "decode --show calls",
    "decode --show branches --fields ip,to,kind,sym",
    "report --latency",
    "decode --show none --engine verify",

    "decode",
    "info",
    "report --by inline --format jsonl",
    "export --to folded",
    "inline-synth",
    "export --to perfetto",
    "report --by line",
    "export --to pprof",
    "inline-synth --frames --format jsonl",
    "report --engine reference --by thread",
    "decode --engine verify --format jsonl",
    "decode --last 5 --strict",
    "decode --time 0.000001,100000 --cpu 0",
    "report --function demo::collatz_peak --slowest 3",
    "report --function main",
    "report --function demo::scramble",
    "export --to speedscope",
    "export --to callgrind",
    "export --to lcov",
    "export --to llvm-profgen",
    "export --to autofdo",
    "export --to bolt",
    "export --to perf-data",
    "info --format json",
    "pack",
    "doctor",
    "export --to counts",
    "report --shard 2/3",
});
inline constexpr std::size_t quick_commands = 8;

/// Whether it takes --summary. "pack" stands for `packets` too.
inline bool has_ledger(std::string_view command) {
  return !command.starts_with("info") && !command.starts_with("pack") && !command.starts_with("doctor");
}

}  // namespace tracedec::fuzz
