// Ordinary samples that perf records on this machine, against perf's own reading of them.

#include <array>
#include <cstring>

#include <doctest/doctest.h>
#include <fmt/core.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/program.h"

namespace tracedec::test {
namespace {

constexpr std::string_view source = R"(
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
volatile long sink;
static inline __attribute__((always_inline)) void stir(long n) { for (long i = 0; i < n; i++) sink += i; }
__attribute__((noipa)) void leaf(long n) { stir(n); getppid(); sink++; }
__attribute__((noipa)) void left(void) { leaf(20000000); sink++; }
__attribute__((noipa)) void* right(void* unused) { leaf(40000000); sink++; return unused; }
int main(void) {
  pthread_t other;
  pthread_create(&other, 0, right, 0);
  left();
  pthread_join(other, 0);
  struct timespec now;
  for (int i = 0; i < 1000000; i++) clock_gettime(CLOCK_MONOTONIC, &now);

  unsigned char* code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, "\x48\xff\xcf\x75\xfb\xc3", 6);
  char name[64];
  sprintf(name, "perf-%d.map", getpid());
  FILE* map = fopen(name, "w");
  fprintf(map, "%lx 6 generated loop\n", (long)code);
  fclose(map);
  ((void (*)(long))code)(100000000);
})";

/// Sandboxes often forbid it.
bool cannot_record() {
  static const bool refused = shell("perf record -N -B -e cpu-clock -o - true >/dev/null").status != 0;
  return refused;
}

struct Sampled {
  explicit Sampled(const std::string& options) {
    folder.write("program.c", source);
    output("gcc -O2 -g -fno-omit-frame-pointer -fno-shrink-wrap program.c -o program && perf record " +
           options + " ./program");
  }

  /// With a build-id cache of its own.
  std::string output(const std::string& command) const {
    return shell_output(fmt::format(
        "cd {0} && export HOME={0} DEBUGINFOD_URLS= LC_ALL=C && tracedec() {{ {1} \"$@\"; }} && {2}",
        word(folder.path()), word(program_path()), command));
  }

  /// Samples by function, where the name leaves no doubt.
  std::string ours(const std::string& weight, const std::string& options = "") const {
    return output(
        fmt::format("tracedec report --format jsonl {} | jq -r '[.name, .{}_samples] | @tsv' | "
                    "awk '$1 ~ /^(leaf|left|right|do_syscall_64)$/ && $2 > 0 {{ print $1, $2 }}' | sort",
                    options, weight));
  }

  std::string perfs(const std::string& options = "") const {
    return output("perf report --stdio -q -g none --no-children -F sample,sym " + options +
                  " | awk '$3 ~ /^(leaf|left|right|do_syscall_64)$/ { print $3, $1 }' | sort");
  }

  ScratchFolder folder;
};

TEST_CASE("samples with call chains give perf's counts and stacks, with inlined frames" *
          doctest::skip(cannot_record())) {
  const Sampled sampled("-e cpu-clock -g");
  CHECK(contains(sampled.ours("self"), "leaf "));
  CHECK(sampled.ours("self") == sampled.perfs());
  CHECK(sampled.ours("total") ==
        sampled.output(
            "perf script --no-inline -F ip,sym | awk '$2 ~ /^(leaf|left|right|do_syscall_64)$/ { n[$2]++ } "
            "END { for (f in n) print f, n[f] }' | sort"));
  CHECK(sampled.output("tracedec inline-synth --fields tid,time,ip | sort") ==
        sampled.output("perf script -G --ns -F tid,time,ip | awk -v OFS='\\t' '{ sub(/:/, \"\", $2); print "
                       "$1, $2, $3 }' | sort"));
  CHECK(sampled.output("tracedec inline-synth --fields time | sort -nc && echo sorted") == "sorted\n");

  const std::string folded = sampled.output("tracedec export --to folded");
  CHECK(contains(folded, "main;left;leaf;stir_[i] "));
  CHECK(contains(folded, "right;leaf;stir_[i] "));
  CHECK(contains(folded, "generated loop "));
  CHECK(sampled.output("tracedec inline-synth --within right --fields ip | wc -l") ==
        sampled.output("perf script --no-inline -F ip,sym | grep -c ' right$'"));
  CHECK(sampled.output(
            "tracedec export --to folded --weight time | awk '{ n += $NF } END { printf \"%.0f\", n }'") ==
        sampled.output("perf script -G -F period | awk '{ n += $1 } END { printf \"%.0f\", n }'"));
  CHECK(contains(sampled.output("tracedec inline-synth --frames 2>&1 || true"), "has samples but no trace"));

  // With no cache, the vDSO is this machine's, which has the recorded build id.
  CHECK(sampled.output(
            R"(HOME=/ tracedec info --format json | jq -r '.images[] | select(.path == "[vdso]").status')") ==
        "found\n");

  const std::string report = sampled.output("tracedec report --by line --format jsonl");
  sampled.output("tracedec pack -o pack && mkdir away && mv perf.data program perf-*.map .debug away");
  CHECK(sampled.output("tracedec report pack --by line --format jsonl") == report);
}

TEST_CASE("so do samples without, of several events, compressed, and from perf record --threads" *
          doctest::skip(cannot_record())) {
  for (const char* options : {"-e cpu-clock", "-e cpu-clock -z -B", "-e cpu-clock --threads"}) {
    CAPTURE(options);
    const Sampled sampled(options);
    CHECK(contains(sampled.ours("self"), "leaf "));
    CHECK(sampled.ours("self") == sampled.perfs());
    const std::string report = sampled.output("tracedec report");
    CHECK(sampled.output("tracedec pack -o pack && rm -r perf.data && tracedec report pack") == report);
  }
  const Sampled sampled("-e cpu-clock,page-faults/period=1/");
  CHECK(sampled.output("tracedec export --to folded --weight page-faults/period=1/ | awk '{ n += $NF } END { "
                       "print n }'") == sampled.output("perf script -F event | grep -c page-faults"));
  CHECK(contains(sampled.output("tracedec report --weight cycles 2>&1 || true"),
                 "has no cycles to weigh by; use --weight cpu-clock"));
}

TEST_CASE("what perf archive makes gives the images" * doctest::skip(cannot_record())) {
  const Sampled sampled("-e cpu-clock");
  const std::string expected = sampled.perfs();
  sampled.output("perf archive && rm -r program .debug");
  CHECK(sampled.ours("self") == expected);
  sampled.output("mv perf.data.tar.bz2 perf.symbols.tar.bz2");
  CHECK(!contains(sampled.ours("self"), "leaf "));
  CHECK(sampled.ours("self", "--debug-dir perf.symbols.tar.bz2") == expected);
  // As with --all.
  sampled.output("tar cjf all.tar.bz2 --remove-files perf.data perf.symbols.tar.bz2");
  CHECK(sampled.ours("self", "all.tar.bz2") == expected);
}

/// Loads one, for as long as the tests run.
bool cannot_load_bpf() {
  const std::array<bpf_insn, 2> code{{{BPF_ALU64 | BPF_MOV, 0, 0, 0, 7}, {BPF_JMP | BPF_EXIT, 0, 0, 0, 0}}};
  bpf_attr load;
  std::memset(&load, 0, sizeof load);
  load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
  load.insn_cnt = code.size();
  load.insns = reinterpret_cast<std::uintptr_t>(code.data());
  load.license = reinterpret_cast<std::uintptr_t>("MIT");
  std::string_view("seven").copy(load.prog_name, sizeof load.prog_name);
  return cannot_record() || syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load) < 0 ||
         shell("perf record -N -B -a -e cpu-clock -o - true | grep -a _seven >/dev/null").status != 0;
}

TEST_CASE("the code of a BPF program is found in what perf saves of it" * doctest::skip(cannot_load_bpf())) {
  const ScratchFolder folder;
  const std::string in_folder = "cd " + word(folder.path()) + " && ";
  shell_output(in_folder + "perf record -N -a -e cpu-clock true");
  CHECK(shell_output(in_folder + program +
                     "info | grep -o 'found  *bpf_prog_.*_seven' | grep -o 'bpf.*' | uniq") ==
        shell_output(in_folder + "perf report --header-only | grep -o 'bpf_prog_[0-9a-f]*_seven' | uniq"));
}

}  // namespace
}  // namespace tracedec::test
