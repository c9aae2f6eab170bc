#pragma once

/// The end of each command's help.
namespace tracedec::cli {

inline constexpr const char* main_footer = R"(Examples:
  perf record -e intel_pt//u -- ./program
  tracedec info                     what perf.data holds
  tracedec decode                   what ran, a line for each straight run
  tracedec report --by inline       where the instructions and cycles went
  tracedec inline-synth             samples with cycles and inlined call stacks
  tracedec pack -o run.tar.zst      all that another machine needs
  tracedec report table.xml         or a .trace bundle, an LTTng session, oprofile_data
  tracedec doctor                   can this machine record? With INPUT or --log: what went wrong?
  tracedec decode --help            a command's options

Exit status: 0 done, even with gaps; 1 unreadable or empty input, or failed output; 2 usage;
3 a gap under --strict; 4 the engines differ under --engine verify.)";

inline constexpr const char* decode_footer = R"(Examples:
  tracedec decode perf.data --show insns                  every instruction, disassembled
  tracedec decode --show insns --fields ip                addresses only, like perf script -F ip
  tracedec decode --show calls --last 40                  the calls before a crash
  tracedec decode --within parse --fields ip,src,cycles
  tracedec decode --show branches --format jsonl -o b.jsonl
  tracedec decode --show none --summary ledger.json       only count instructions and losses
  tracedec decode --symfs sysroot --tid 4001 --time 12.5,12.6
  tracedec decode trace.pt --image program@0x555555554000 a bare stream
  tracedec decode etb.bin --raw etm4 --image firmware.elf a dump of an Arm trace buffer
  perf record -e intel_pt//u -o - ./program | tracedec decode -)";

inline constexpr const char* synth_footer = R"(Examples:
  tracedec inline-synth perf.data                         with a period that suits the recording
  tracedec inline-synth --period 1000c --format jsonl     a sample every 1000 cycles
  tracedec inline-synth --frames --min-duration 10us      real and inlined functions that took long
  tracedec inline-synth --frames --within parse --depth 3)";

inline constexpr const char* report_footer = R"(Examples:
  tracedec report perf.data                               by real function
  tracedec report --by inline --weight cycles             inlined copies count for their own function
  tracedec report --by line --within parse --format jsonl
  tracedec report --function parse                        source and instructions, with counts
  tracedec report --latency                               how long each function's calls take
  tracedec report --function serve --slowest 5            why those calls were slow
  tracedec report --html report.html)";

inline constexpr const char* export_footer = R"(Examples:
  tracedec export perf.data --to folded -o stacks.folded
  tracedec export --to folded --weight cycles | flamegraph.pl > cycles.svg
  tracedec export --to pprof -o app.pb.gz                 for go tool pprof
  tracedec export --to perfetto --min-duration 1us -o app.pftrace
  tracedec export --to lcov --binary app -o app.info      for genhtml
  tracedec export --to bolt -o profiles/                  a file for each binary)";

inline constexpr const char* pack_footer = R"(Examples:
  tracedec pack perf.data -o run.tar.zst
  tracedec report run.tar.zst                             on any machine)";

inline constexpr const char* merge_footer = R"(Examples:
  tracedec export perf.data --shard 1/2 --to counts -o 1.counts
  tracedec export perf.data --shard 2/2 --to counts -o 2.counts
  tracedec merge 1.counts 2.counts -o all.counts
  tracedec report all.counts --by line
  tracedec export all.counts --to llvm-profgen -o app.profgen)";

inline constexpr const char* info_footer = R"(Examples:
  tracedec info perf.data --symfs sysroot                 are all images there?
  tracedec info --format json | jq .aux)";

inline constexpr const char* doctor_footer = R"(Examples:
  tracedec doctor                                         what this machine can record, and how
  tracedec doctor perf.data                               why it is empty or lossy
  tracedec doctor --log errors.txt                        what perf, xctrace, lttng or operf meant
  perf record -e intel_pt//u ./program 2>&1 | tracedec doctor --log -)";

inline constexpr const char* packets_footer = R"(Examples:
  tracedec packets perf.data --cpu 3
  tracedec packets trace.pt --format jsonl | jq -r .kind | sort | uniq -c)";

}  // namespace tracedec::cli
