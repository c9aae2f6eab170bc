// The command, on recordings with known faults and on made-up machines.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "doctor/recording.h"
#include "support/program.h"

namespace tracedec::test {
namespace {

/// The ids in what the command prints.
std::string ids(const std::string& arguments) {
  const Finished done = run("doctor " + arguments);
  REQUIRE_MESSAGE(done.status == 0, done.err);
  std::string all;
  for (const std::string& line : split(done.out)) {
    if (!line.starts_with("Problem: ") && !line.starts_with("Note: ")) continue;
    const std::size_t open = line.rfind('[');
    all.append(all.empty() ? "" : " ").append(line, open + 1, line.size() - open - 2);
  }
  return all;
}

TEST_CASE("a whole recording is healthy, and a lossy one has its losses explained") {
  const Finished whole = run("doctor" + recording("etm-demo"));
  CHECK(whole.status == 0);
  CHECK(contains(whole.out, "healthy"));
  CHECK(!contains(whole.out, "no-cycles"));
  CHECK(ids(recording("pt-lossy")) == "aux-lost overflow no-cycles");
  CHECK(contains(run("doctor" + recording("pt-lossy")).out, "of 3 AUX records"));
}

TEST_CASE("empty, cut and unfinished recordings get a diagnosis, and so do absent and wrong images") {
  const ScratchFolder folder;
  const std::string whole = read_file(testdata("pt-demo/perf.data"));
  const std::string images = " --debug-dir " + word(testdata("pt-demo"));
  CHECK(ids(word(folder.path())) == "empty-file");
  CHECK(ids(word(folder.write("empty", ""))) == "empty-file");
  CHECK(ids(word(folder.write("header", whole.substr(0, 50)))) == "file-truncated");
  CHECK(ids(word(folder.write("cut", whole.substr(0, whole.size() / 2))) + images)
            .starts_with("file-truncated"));
  constexpr std::size_t data_size_at = 48;
  const std::string killed = whole.substr(0, whole.size() / 2).replace(data_size_at, 8, 8, '\0');
  CHECK(ids(word(folder.write("killed", killed)) + images).starts_with("unfinished"));

  const std::string copy = word(folder.write("a b/perf.data", whole));
  CHECK(ids(copy) == "missing-image");
  CHECK(contains(run("doctor " + copy).out, "tracedec report '"));
  folder.write("a b/demo", read_file(testdata("pt-percpu/demo32")));
  CHECK(ids(copy) == "wrong-image");
}

TEST_CASE("the buffer holds a quarter second of trace, and is four times the one that failed") {
  doctor::RecordingFacts facts{
      .recorder = doctor::RecordingFacts::Recorder::perf, .has_events = true, .has_trace = true};
  facts.ledger = {.bytes = {.total = 600 << 20}, .aux_records = 9, .aux_lost = 8};
  facts.traced_ns = 2'000'000'000;
  const auto advice = [&](const char* command_line) {
    facts.command_line = command_line;
    return doctor::diagnose_recording(facts)->findings.at(0).commands.at(0);
  };
  CHECK(advice("perf record ls") == "perf record -e intel_pt//u -m,128M -- ./program");
  CHECK(advice("perf record -m,128M -- ./a") == "perf record -e intel_pt//u -m,512M -- ./a");
  CHECK(contains(advice("perf record --mmap-pages=8,16384 ls"), "-m,256M"));
  CHECK(contains(advice("perf record -m 512M -- ls -m,1G x"), "-m,128M"));
  CHECK(contains(advice("perf record -m,1G ls"), "--filter"));
  CHECK(advice("perf record -- a;b").ends_with("-- 'a;b'"));
}

TEST_CASE("what a recording lacks is told by its kind") {
  using Recorder = doctor::RecordingFacts::Recorder;
  const auto only_id = [](const doctor::RecordingFacts& facts) {
    const auto findings = doctor::diagnose_recording(facts)->findings;
    REQUIRE(findings.size() == 1);
    return std::string(findings[0].id);
  };
  const Ledger no_kernel{.gap_counts = {{GapCause::missing_image, 2}},
                         .missing_images = {{.path = "[kernel.kallsyms]", .cause = GapCause::missing_image}}};
  const Ledger dropped{.discarded_events = 7, .gap_counts = {{GapCause::events_discarded, 1}}};
  CHECK(only_id({.has_events = true, .records = {{"LOST_SAMPLES", 1}}}) == "records-lost");
  CHECK(only_id({}) == "no-samples");
  CHECK(only_id({.trace_event = "intel_pt//u"}) == "no-trace");
  CHECK(only_id({.has_events = true, .has_trace = true, .ledger = no_kernel}) == "no-kcore");
  CHECK(only_id({.recorder = Recorder::lttng, .has_events = true, .ledger = dropped}) == "events-discarded");
  CHECK(only_id({.recorder = Recorder::oprofile, .has_events = true, .ledger = dropped}) ==
        "oprofile-lost-samples");
  CHECK(only_id({.has_events = true, .images_without_lines = {"a"}}) == "no-debug-info");
  for (const GapCause cause :
       {GapCause::bad_packet, GapCause::code_mismatch, GapCause::file_damaged, GapCause::over_limit,
        GapCause::unsupported, GapCause::guest, GapCause::overwritten, GapCause::not_recorded})
    CHECK(only_id({.has_events = true, .ledger = {.gap_counts = {{cause, 1}}}}) == std::string(name(cause)));
}

TEST_CASE("real recordings get the findings that their notes lead one to expect" *
          doctest::skip(no_outside_recordings())) {
  const auto ids_of = [](const char* name) {
    return ids(word(outside_recording(name)) + " --debug-dir " + word(outside_recording("lttng/bin")));
  };
  CHECK(ids_of("lttng/traces/bare") == "lttng-no-contexts lttng-no-statedump");
  CHECK(ids_of("lttng/traces/discarded").starts_with("events-discarded"));
  CHECK(ids_of("intel-pt/percpu-kernel.data") == "no-kcore missing-image");
  CHECK(ids_of("apple/inferno/basic.xml") == "no-mac-images");
  CHECK(ids_of("coresight/simpleperf/perf_with_missing_aux_data.data").starts_with("no-trace"));
  CHECK(contains(ids_of("perf-container/quipper.lost_samples-4.4.data"), "records-lost no-kernel-names"));
}

TEST_CASE("a log comes from a file or a pipe, with or without a recording") {
  const ScratchFolder folder;
  const std::string log = word(folder.write("log", "Too many events are opened.\n"));
  CHECK(ids("--log - <" + log) == "too-many-files");
  CHECK(ids(recording("pt-lossy") + "--log " + log) == "aux-lost overflow no-cycles too-many-files");
  CHECK(shell_output(program + "doctor --format json --log " + log +
                     R"( | node -p 'Object.keys(JSON.parse(fs.readFileSync(0)).findings[0]).join()')") ==
        "id,source,severity,title,evidence,cause,commands\n");

  const std::string absent = word(folder / "absent");
  CHECK(run("doctor --log " + absent).status == 1);
  CHECK(run("doctor " + absent).status == 1);
  const Finished both = run("doctor " + absent + " --log " + log);
  CHECK(both.status == 1);
  CHECK(contains(both.out, "too-many-files"));
  CHECK(contains(run("doctor " + log).err, "--log"));
  CHECK(run("doctor - --log -").status == 2);
  CHECK(run("doctor --log " + log + " -o " + log).status == 1);
  CHECK(run("doctor --root " + word(folder.path())).status == 1);
}

struct Machine {
  Machine(const char* cpuinfo, const char* online, int paranoid, const char* capabilities) {
    root.write("proc/cpuinfo", cpuinfo);
    root.write("sys/devices/system/cpu/online", online);
    root.write("proc/sys/kernel/perf_event_paranoid", fmt::format("{}\n", paranoid));
    root.write("proc/sys/kernel/perf_event_mlock_kb", "516\n");
    root.write("proc/self/limits",
               "Max open files   1024  4096  files\nMax locked memory   8388608  8388608  bytes\n");
    root.write("proc/self/status", fmt::format("CapPrm:\t0\nCapEff:\t{}\n", capabilities));
  }
  void pmu(const std::string& file, const char* value) const {
    root.write("sys/bus/event_source/devices/" + file, value);
  }
  std::string findings() const { return ids("--root " + word(root.path())); }
  std::string text() const { return run("doctor --root " + word(root.path())).out; }
  std::string last_command() const {
    const std::string line = split(text()).back();
    return line.substr(line.find("Try") + 10);
  }

  ScratchFolder root;
};

constexpr const char* all_capabilities = "000001ffffffffff";

TEST_CASE("an Intel laptop gets a line that fits its trace unit and its user's limits") {
  const Machine laptop("vendor_id\t: GenuineIntel\nflags\t\t: fpu intel_pt\n", "0-15\n", 2, "0");
  laptop.pmu("intel_pt/caps/psb_cyc", "1\n");
  laptop.pmu("intel_pt/caps/num_address_ranges", "2\n");
  laptop.pmu("cpu_core/cpus", "0-7\n");
  laptop.pmu("cpu_atom/cpus", "8-15\n");
  laptop.root.write("proc/sys/kernel/kptr_restrict", "1\n");
  CHECK(laptop.findings() == "user-only small-buffers kptr-restrict hybrid-cpus can-trace");
  CHECK(contains(laptop.text(), "2 address filters"));
  // Each CPU has 516K and a sixteenth of 8M, and 260K of that is for the side-band.
  CHECK(laptop.last_command() == "perf record -e intel_pt/cyc/u -m 256K,512K -- ./program");

  laptop.pmu("intel_pt/caps/psb_cyc", "0\n");
  laptop.root.write("proc/sys/kernel/perf_event_paranoid", "4\n");
  CHECK(laptop.findings().starts_with("perf-paranoid kptr-restrict"));
  CHECK(laptop.last_command() == "sudo perf record -e intel_pt//u -m,64M -- ./program");
}

TEST_CASE("a Juno board gets its ETR, once perf can use it") {
  const Machine juno("processor\t: 0\nCPU implementer\t: 0x41\n", "0-4\n", 2, all_capabilities);
  juno.root.write("sys/devices/system/cpu/offline", "5\n");
  juno.pmu("cs_etm/type", "8\n");
  for (const char* file :
       {"etm0/enable_source", "etm1/enable_source", "stm0/enable_source", "tpiu0/enable_sink"})
    juno.root.write(fmt::format("sys/bus/coresight/devices/{}", file), "0\n");
  juno.pmu("cs_etm/sinks/tpiu0", "0x1\n");
  CHECK(juno.findings() == "etm-sink offline-cpus can-sample");
  juno.pmu("cs_etm/sinks/tmc_etf0", "0x2\n");
  juno.pmu("cs_etm/sinks/tmc_etr0", "0x3\n");
  CHECK(juno.findings() == "offline-cpus can-trace");
  CHECK(contains(juno.text(), "sources: etm0, etm1\n"));
  CHECK(juno.last_command() == "perf record -e cs_etm/@tmc_etr0/u -m,64M -- ./program");
}

TEST_CASE("a virtual machine gets the line for sampling, and a container's root is no root") {
  const Machine guest("flags\t\t: fpu hypervisor\n", "0-1\n", 2, all_capabilities);
  CHECK(guest.findings() == "hypervisor can-sample");
  CHECK(guest.last_command() == "perf record -e cpu-clock:u -g -- ./program");
  guest.root.write("proc/self/uid_map", "         0     100000      65536\n");
  CHECK(guest.findings() == "user-only hypervisor can-sample");
}

}  // namespace
}  // namespace tracedec::test
