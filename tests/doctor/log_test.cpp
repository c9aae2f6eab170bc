// The rules for logs, on messages as the tools print them and as people pass them on.

#include "doctor/log.h"

#include <algorithm>
#include <array>
#include <set>

#include <doctest/doctest.h>

#include "doctor/rules.h"
#include "doctor/writers.h"
#include "support/files.h"
#include "support/shell.h"

namespace tracedec::test {
namespace {

doctor::Diagnosis diagnosed(std::string_view log) { return doctor::diagnose_log(bytes_of(log)); }

std::string ids(std::string_view log) {
  std::string all;
  for (const doctor::Finding& finding : diagnosed(log).findings)
    all.append(all.empty() ? "" : " ").append(finding.id);
  return all;
}

std::string shown(std::string_view log) { return doctor::as_text(std::array{diagnosed(log)}, false); }

std::vector<std::string> as_passed_on(const std::string& log) {
  std::string upper = log;
  std::ranges::transform(upper, upper.begin(), [](unsigned char c) { return std::toupper(c); });
  std::string little = "\xff\xfe";
  std::string big = "\xfe\xff";
  std::string narrow;
  for (std::size_t i = 0; i < log.size(); ++i) {
    (little += log[i]) += '\0';
    (big += '\0') += log[i];
    (narrow += log[i]) += i % 61 == 60 ? "\n" : "";
  }
  return {log,
          replaced(log, "\n", "\\n"),
          "Hello,\nthis is what I get:\n\n" + log + "\nAny idea?\n",
          replaced(log, "\n", " "),
          "> > " + replaced(replaced(log, "\n", " "), " ", "\n> > "),
          "\xef\xbb\xbf" + replaced(log, "\n", "\r\n"),
          replaced(log, " ", "\033[0m \033[1;31m"),
          replaced(log, " ", "\xc2\xa0"),
          upper,
          little,
          big,
          narrow};
}

struct Case {
  const char* ids;
  const char* log;
};

constexpr auto cases = std::to_array<Case>({
    {"aux-lost", "Warning:\nAUX data lost 31 times out of 407!\n"},
    {"etm-sink", "perf record -e cs_etm/@tmc_etr7/ ls\nfailed to mmap with 12 (Cannot allocate memory)\n"},
    {"etm-sink", R"(failed to set sink "etr" on event cs_etm/@etr/u with 2 (No such file or directory))"},
    {"buffer-not-allocated", "failed to mmap with 12 (Cannot allocate memory)"},
    {"perf-erange",
     "ERANGE! sym->name=lex<a, b>, start=0x10, addr=0x99, end=0x80\nIntel PT: failed to deliver event, error "
     "-34\n0x40 [0x8]: failed to process type: 68 [Numerical result out of range]"},
    {"perf-gave-up", "0x40 [0x8]: failed to process type: 9 [Bad address]"},
    {"xctrace-counters-held",
     "[Error] Data source agent failed to arm.\n[Error] Failed to force all hardware CPU counters: 13.\n"
     "Recording failed with errors."},
    {"xctrace-failed", "[Error] Unexpected failure: Data source agent failed to arm."},
    {"xctrace-busy", "_lockKPerf: could not lock kperf.\nRecording failed with errors."},
    {"xctrace-needs-xcode", "xcode-select: error: tool 'xctrace' requires Xcode, but"},
    {"oprofile-no-driver offline-cpus",
     "opreport error: No sample file found\ncat: '/dev/oprofile/cpu_type': No such file or directory\n"
     "$ cat /sys/devices/system/cpu/offline\n2-63\n"},
    {"oprofile-no-samples", "error: no sample files found: profile specification too strict ?"},
    {"oprofile-lost-samples", "WARNING: Lost samples detected! See operf.log for details."},
    {"lttng-no-trace lttng-tilde lttng-kernel-tracer",
     "$ lttng create s --output=~/t\nTraces will be output to /home/u/~/t\n$ lttng list -k\nError: Kernel "
     "tracer not available\n$ LD_PRELOAD=liblttng-ust-cyg-profile-fast.so ./a.out\n"},
    {"lttng-not-started",
     "lttng create s\nlttng enable-event -u -a\nLD_PRELOAD=liblttng-ust-cyg-profile.so ./a"},
    {"lttng-no-events", "$ lttng start\nError: No channel found in the session"},
    {"lttng-no-daemon", "Error: No session daemon is available"},
    {"lttng-too-late", "Error: vpid: Tracing has already been started once"},
    {"lttng-no-helper", "ERROR: ld.so: object 'liblttng-x.so' from LD_PRELOAD cannot be preloaded (cannot"},
    {"lttng-no-trace", "lttng create s\nLD_PRELOAD=liblttng-ust-cyg-profile.so ./a\nDo I need lttng start?"},
    {"lttng-not-started",
     "lttng create s\nlttng enable-event -a -u\nLD_PRELOAD=/usr/lib/liblttng-ust-dl.so ./a"},
    {"events-discarded", "Warning: 5120 events were discarded, please"},
    {"perf-paranoid",
     "Access to performance monitoring and observability operations is limited.\n"
     "perf_event_paranoid setting is 4:"},
    {"no-trace-unit",
     "event syntax error: 'cs_etm//u'\n   \\___ Cannot find PMU `cs_etm'. Missing kernel support?"},
    {"bad-event", "event syntax error: 'cycels'\n   \\___ parser error"},
    {"event-not-supported", "Error:\nThe instructions:u event is not supported."},
    {"mlock-limit", "Permission error mapping pages.\n(current value: 262144,0)"},
    {"kptr-restrict", "WARNING: Kernel address maps (/proc/{kallsyms,modules}) are restricted,"},
    {"records-lost", "Processed 9000 events and lost 3 chunks!\n\nCheck IO/CPU overload!"},
    {"unfinished",
     "WARNING: The a.data file's data size field is 0 which is unexpected.\nfailed to process type: 9"},
    {"no-samples", "Error:\nThe perf.data data has no samples!"},
    {"overflow",
     " instruction trace error type 1 cpu 0 ip 0x1 code 7: Overflow packet\n1 instruction trace errors"},
    {"trace-errors", "Warning:\n12 instruction trace errors"},
    {"",
     "[ perf record: Woken up 1 times to write data ]\n[ perf record: Captured and wrote 0.1 MB perf.data ]"},
    {"", "# Total Lost Samples: 0\nperf record -e cs_etm/@tmc_etr0/u ls\nsysctl kernel.perf_event_paranoid"},
    {"", "lttng create s\nlttng enable-event -u -a\nlttng start\nLD_PRELOAD=liblttng-ust-cyg-profile.so ./a"},
    {"", "Nr. sample dumps: 3\nNr. non-backtrace samples: 0512\nNr. samples received: 0"},
    {"",
     "failed to mmap with 122 (Disk quota exceeded); strtol gave ERANGE! The faux data lost 1 times out of "
     "2"},
});

TEST_CASE("a message gets its own findings and no others, however it was passed on") {
  for (const Case& each : cases) {
    for (const std::string& log : as_passed_on(each.log)) {
      CAPTURE(log);
      CHECK(ids(log) == each.ids);
    }
  }
}

TEST_CASE("a log's figures and names are in the evidence, and its command shapes the advice") {
  CHECK(contains(shown(cases[0].log), "31 times out of 407"));
  CHECK(contains(shown(cases[1].log), "tmc_etr7"));
  CHECK(contains(shown(cases[4].log), "lex<a, b>"));
  CHECK(contains(shown("perf record -e cs_etm//u -m,32M ls\nAUX data lost 1 times out of 2!"),
                 "perf record -e cs_etm//u -m,128M "));
}

TEST_CASE("text that is not recognised is said to be so") {
  CHECK(contains(shown("make: *** [all] Error 2"), "not recognised"));
  CHECK(contains(shown(""), "is empty"));
}

TEST_CASE("a log cannot steer the terminal") {
  const std::string text = shown("ERANGE! sym->name=a\033]0;b\a\xc2\x9b\x9b\x7f\bc, start=1, addr=2, end=3");
  CHECK(contains(text, "perf-erange"));
  CHECK(std::ranges::all_of(text, [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); }));
}

TEST_CASE("each rule has an id of its own, follows only earlier ones, and is documented") {
  const std::string manual = read_file(testdata("../docs/doctor.md"));
  std::set<std::string_view> earlier;
  for (const doctor::Rule& rule : doctor::rules()) {
    CAPTURE(std::string(rule.id));
    for (const std::string_view id : rule.follows) CHECK(earlier.contains(id));
    CHECK(earlier.insert(rule.id).second);
    CHECK(!rule.commands.empty());
    CHECK(contains(manual, std::string("`").append(rule.id).append("`")));
  }
}

TEST_CASE("the logs beside the outside recordings get their diagnoses" *
          doctest::skip(no_outside_recordings())) {
  for (const auto& [expected, name] :
       {Case{"xctrace-counters-held", "xctrace-counters.txt"}, Case{"etm-sink", "perf-etm-mmap.txt"},
        Case{"aux-lost", "perf-aux-lost.txt"}, Case{"perf-erange", "perf-erange.txt"},
        Case{"oprofile-no-driver offline-cpus", "oprofile-empty.txt"},
        Case{"lttng-no-trace lttng-tilde lttng-kernel-tracer", "lttng-no-trace.txt"}}) {
    const std::string whole = read_file(outside_recording("../logs") / name);
    for (const std::string& log : as_passed_on(whole)) CHECK(ids(log) == expected);
  }
}

}  // namespace
}  // namespace tracedec::test
