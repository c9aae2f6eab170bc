// The one table of what can go wrong, how it shows, why it happens and what to run instead.

#include "doctor/rules.h"

#include "doctor/machine.h"
#include "doctor/recording.h"

namespace tracedec::doctor {
namespace {

constexpr Severity note = Severity::note;

constexpr std::string_view record = "perf record -e {plain_event} -- {program}";
constexpr std::string_view record_samples = "perf record -e cpu-clock:u -g -- {program}";
constexpr std::string_view record_part =
    "perf record -e {event} --filter 'filter FUNCTION @ FILE' -- {program}";
constexpr std::string_view list_sinks =
    "ls /sys/bus/coresight/devices /sys/bus/event_source/devices/cs_etm/sinks";
constexpr std::string_view show_gaps = "tracedec decode {input} --show none --summary ledger.json";
constexpr std::string_view show_info = "tracedec info {input}";
constexpr std::string_view check_machine = "tracedec doctor";
constexpr std::string_view list_holders = "pgrep -fl 'Instruments|xctrace|DTServiceHub'";
constexpr std::string_view record_time_profile =
    "xctrace record --template 'Time Profiler' --launch -- {program}";
constexpr std::string_view lttng_create = R"(lttng create demo --output="$HOME/demo-trace")";
constexpr std::string_view lttng_events =
    "lttng enable-event -u 'lttng_ust_cyg_profile*,lttng_ust_statedump:*'";
constexpr std::string_view lttng_contexts = "lttng add-context -u -t vpid -t vtid -t procname";
constexpr std::string_view lttng_run = "LD_PRELOAD=liblttng-ust-cyg-profile.so {program}";
constexpr std::string_view operf_slower = "operf -e EVENT:1000000 {program}";

// clang-format off
std::vector<Rule> make_rules() { return {
// Whether perf can record at all.
{.id = "no-perf-events", .title = "The kernel has no perf events",
 .log = {.any = {"returned with 38 (Function not implemented)", "does not implement a required syscall"}},
 .machine = checks::no_perf_events,
 .cause = "The kernel was built without CONFIG_PERF_EVENTS, or a sandbox or an emulator hides it.",
 .commands = {"grep CONFIG_PERF_EVENTS /boot/config-$(uname -r)"}},
{.id = "perf-not-installed", .title = "perf is not installed for this kernel",
 .log = {.any = {"perf not found for kernel {kernel}", "perf: command not found", "command not found: perf"}},
 .cause = "Distributions package perf apart from the kernel; Ubuntu has one package for each kernel version.",
 .commands = {"sudo apt install linux-perf  # Debian", "sudo apt install linux-tools-$(uname -r)  # Ubuntu"}},
{.id = "perf-paranoid", .title = "This user may not record that",
 .log = {.any = {"Access to performance monitoring and observability operations is limited",
                 "You may not have permission to collect", "perf_event_paranoid must be set to",
                 "No permission to enable {what} event", "Unexpected error running operf: Permission denied"},
         .details = {"perf_event_paranoid setting is {#level}", "The current value is {#level}"}},
 .machine = checks::perf_forbidden,
 .cause = "kernel.perf_event_paranoid limits users without CAP_PERFMON: above 2 they record nothing, at 2 their "
          "own programs' user code, at 1 the kernel too, and at 0 whole CPUs. A container may forbid more.",
 .commands = {"sudo sysctl kernel.perf_event_paranoid=1"}},
{.id = "user-only", .title = "Only this user's own programs can be recorded", .severity = note,
 .machine = checks::user_only, .follows = {"perf-paranoid"},
 .cause = "That is enough to trace a program. The kernel's code needs a level of 1, and whole CPUs (-a) need 0.",
 .commands = {"sudo sysctl kernel.perf_event_paranoid=0"}},
{.id = "hypervisor", .title = "This is a virtual machine with no trace unit",
 .machine = checks::hypervisor, .follows = {"no-perf-events"},
 .cause = "Hypervisors seldom pass Intel PT or CoreSight on to a guest. Record on the host or on a bare-metal "
          "instance, with an Intel or Arm CPU; tracedec can decode the recording anywhere.",
 .commands = {"tracedec doctor  # on that machine"}},
{.id = "no-trace-unit", .title = "The kernel offers no trace unit",
 .log = {.any = {"Cannot find PMU 'intel_pt", "Cannot find PMU 'cs_etm", "Unable to find PMU or event on a PMU of 'intel_pt",
                 "Unable to find PMU or event on a PMU of 'cs_etm", "invalid or unsupported event: 'intel_pt",
                 "invalid or unsupported event: 'cs_etm", "AUX area tracing is not supported on this architecture"}},
 .machine = checks::no_trace_unit, .follows = {"no-perf-events", "hypervisor"},
 .cause = "Intel PT needs an Intel CPU from Broadwell on, and is absent on AMD and in most virtual machines. "
          "CoreSight needs its drivers, and firmware that describes the devices. Sampling works without either.",
 .commands = {"{!not_arm}sudo modprobe -a coresight-etm4x coresight-tmc coresight-funnel coresight-replicator  # Arm",
              record_samples}},
{.id = "etm-sink", .title = "The CoreSight sink could not be set up",
 .log = {.any = {"failed to mmap with 12 ({*reason})", "failed to mmap with 12", "failed to set sink {sink} on event"},
         .with = {"cs_etm/{terms}", "cs_etm/", "coresight"}},
 .machine = checks::no_sink,
 .cause = "The sink's name is wrong, the kernel's ETR driver is absent or lacks perf support, or the AUX buffer is "
          "too large for the locked-memory limit. Names differ between kernels, so take one that is listed.",
 .commands = {list_sinks, "perf record -e cs_etm/@SINK/u -m,128K --per-thread -- {program}"}},
{.id = "buffer-not-allocated", .title = "The kernel could not allocate the buffer",
 .log = {.any = {"failed to mmap with 12"}}, .follows = {"etm-sink"},
 .cause = "The buffer is too large for the free or lockable memory. On Arm, the same error means that the "
          "CoreSight sink could not be set up: its name is wrong, or the ETR driver lacks perf support.",
 .commands = {"perf record -e {event} -m,4M -- {program}", list_sinks}},
{.id = "mlock-limit", .title = "The buffers exceed the locked-memory limit",
 .log = {.any = {"Permission error mapping pages", "failed to mmap with 1 (Operation not permitted)",
                 "perf_event_mlock_kb to resolve the problem"},
         .details = {"(current value: {#pages})"}},
 .cause = "A user may lock perf_event_mlock_kb for each CPU, and ulimit -l on top, for all buffers of all running "
          "recordings. Ask for less, or raise a limit; with no arguments, tracedec doctor works out what fits.",
 .commands = {check_machine, "sudo prlimit --pid $$ --memlock=unlimited"}},
{.id = "small-buffers", .title = "The locked-memory limit keeps trace buffers small", .severity = note,
 .machine = checks::little_locked_memory,
 .cause = "A busy CPU writes up to hundreds of MiB of trace a second, so a small buffer loses some. Lift the limit "
          "for this shell, or record with sudo.",
 .commands = {"sudo prlimit --pid $$ --memlock=unlimited"}},
{.id = "bad-buffer-size", .title = "perf does not take that buffer size",
 .log = {.any = {"Invalid mmap size for {*unit}:", "Invalid argument for --mmap_pages",
                 "must not be greater than AUX area tracing mmap size"}},
 .cause = "The trace buffer's size follows the comma of -m. It is a power of two, and no less than a snapshot.",
 .commands = {"perf record -e {event} -m,64M -- {program}"}},
{.id = "unsupported-setting", .title = "The trace unit lacks a feature that was asked for",
 .log = {.any = {"Invalid {term} for intel_pt", "This CPU does not support address filtering",
                 "number of address filters ({#asked}) exceeds maximum ({#most})",
                 "returned with 22 (Invalid argument) for event (intel_pt",
                 "returned with 22 (Invalid argument) for event (cs_etm"}},
 .cause = "Cycle counts, PTWRITE, their periods and the number of address filters differ from CPU to CPU. Start "
          "from the plain event, and add what the machine has.",
 .commands = {check_machine, record}},
{.id = "bad-filter", .title = "The address filter was refused",
 .log = {.any = {"Failed to parse address filter", "failed to set filter {*filter} on event",
                 "--filter option should follow a -e"},
         .details = {"Symbol {*symbol} not found", "Multiple symbols with name {symbol}"}},
 .follows = {"unsupported-setting"},
 .cause = "--filter must follow its event, and name a symbol that the file has once, in its mangled form.",
 .commands = {"nm {program} | grep FUNCTION", record_part}},
{.id = "unit-busy", .title = "Another profiler holds the hardware",
 .log = {.any = {"returned with 16 (Device or resource busy)", "PMU counters are busy", "Performance monitor unit is busy"}},
 .cause = "A trace unit takes one recording at a time, and some drivers keep the counters to themselves.",
 .commands = {"pgrep -a 'perf|oprofiled|vtune'"}},
{.id = "event-not-supported", .title = "This machine cannot count that event",
 .log = {.any = {"Error: The {name} event is not supported", "PMU Hardware doesn't support sampling",
                 "doesn't support branch stack sampling", "returned with 2 (No such file or directory) for event"}},
 .cause = "The CPU lacks the event or the way of sampling it, or a hypervisor hides its counters. The timer always works.",
 .commands = {"perf list hw", record_samples}},
{.id = "bad-event", .title = "perf does not know that event",
 .log = {.any = {"event syntax error: {name}"}, .details = {"Cannot find PMU {pmu}.", "unknown tracepoint", "unknown term {term}"}},
 .follows = {"no-trace-unit"},
 .cause = "The name or a term is misspelt, or this kernel lacks it. A trace event has two slashes, as in intel_pt//u.",
 .commands = {"perf list"}},
{.id = "no-trace-event", .title = "Snapshots need a trace event",
 .log = {.any = {"No AUX area tracing to snapshot", "Snapshot mode (-S option) requires"}},
 .cause = "-S keeps the end of a hardware trace, and -e names none.",
 .commands = {"perf record -S -e {event} -- {program}"}},
{.id = "too-many-files", .title = "perf ran out of file descriptors",
 .log = {.any = {"Too many events are opened"}},
 .cause = "perf opens each event for each thread and CPU.",
 .commands = {"ulimit -n $(ulimit -Hn)"}},
{.id = "no-workload", .title = "The program to record was not there",
 .log = {.any = {"Workload failed: {reason}", "Failed to collect {*events} for the {*workload} workload",
                 "Couldn't create thread/CPU maps: No such process"}},
 .cause = "The path is wrong or not executable, or the process had already ended.",
 .commands = {"perf record -e {event} -- /full/path/of/program"}},
{.id = "write-failed", .title = "perf could not write the recording",
 .log = {.any = {"failed to write perf data"}, .details = {"No space left on device", "File too large", "Disk quota exceeded"}},
 .cause = "The disk or a quota is full; trace takes up to hundreds of MiB a second. tracedec reads what was written.",
 .commands = {"df -h .", "perf record -S -e {event} -- {program}  # keep only the end"}},
{.id = "not-owner", .title = "The recording belongs to another user",
 .log = {.any = {"not owned by current user or root", "failed to open perf.data: Permission denied"}},
 .cause = "A recording made with sudo can be read only by root.",
 .commands = {R"(sudo chown -R "$USER" {input})"}},

// Recordings that are empty or damaged.
{.id = "empty-file", .title = "The recording is empty",
 .log = {.any = {"zero-sized data ({input})", "zero-sized file ({input})"}},
 .recording = {.remarks = {"the file is empty"}, .check = checks::no_bytes},
 .cause = "The recorder failed or was never started, the disk was full, or the machine went down before anything "
          "reached it. What the recorder printed says which.",
 .commands = {check_machine, "perf record -e {event} -- {program} 2>&1 | tracedec doctor --log -"}},
{.id = "unfinished", .title = "perf record did not finish the file",
 .log = {.any = {"data size field is 0", "Was the 'perf record' command properly terminated"}},
 .recording = {.remarks = {"did not finish"}},
 .cause = "perf was killed, is still running, or the machine went down. tracedec reads what reached the disk, but "
          "has no build ids to check the images with. End perf with Ctrl-C or SIGINT, never SIGKILL.",
 .commands = {"tracedec report {input}", "timeout -s INT 10 perf record -e {event} -- {program}"}},
{.id = "file-truncated", .title = "The recording ends early",
 .recording = {.gaps = GapCause::file_truncated, .remarks = {"ends inside its", "cut short or damaged; copy", "archive is cut short", "feature sections are cut short"}},
 .follows = {"unfinished"},
 .cause = "A copy was interrupted, the disk was full, or the recorder was stopped by force. What comes before the "
          "cut is read. If this is a copy, compare it with the original.",
 .commands = {"cksum {input}"}},
{.id = "file-damaged", .title = "A part of the recording cannot be read",
 .log = {.any = {"incompatible file format"}},
 .recording = {.gaps = GapCause::file_damaged, .remarks = {"has a damaged", "archive is damaged", "malformed records"}},
 .cause = "Bytes were zeroed or changed, as by a crash before they reached the disk, a copy in text mode, or a "
          "program's output in the same pipe. tracedec reads what is left. If this is a copy, compare it with the original.",
 .commands = {"cksum {input}", show_gaps}},
{.id = "no-trace", .title = "The recording has no trace to decode",
 .recording = {.check = checks::no_trace}, .follows = {"unfinished", "file-truncated"},
 .cause = "Nothing ran that the settings let through: a filter matched no code, only the kernel or other CPUs were "
          "traced, or no snapshot was asked for. Trace is also absent while a hypervisor runs on the CPU, and on Arm "
          "when no path leads to the sink. Try the plainest recording first.",
 .commands = {"{?snapshot}perf record -Se -e {event} -- {program}  # a snapshot at the end",
              "{!simpleperf}perf record -e {plain_event} -- {program}", check_machine}},
{.id = "no-samples", .title = "The recording has no samples",
 .log = {.any = {"data has no samples", "file has no samples"}},
 .recording = {.remarks = {"tables have no samples"}, .check = checks::no_samples},
 .follows = {"empty-file", "unfinished", "file-truncated", "no-trace", "no-workload", "perf-paranoid"},
 .cause = "The program ended before the first sample was due, slept all the time, or never caused the event; in a "
          "virtual machine, hardware events often count nothing. Sample more often, by the timer, or run for longer.",
 .commands = {"{!oprofile}{!instruments}perf record -e cpu-clock:u -F 10000 -g -- {program}", "{?oprofile}operf {program}",
              "{?instruments}xctrace record --template 'Time Profiler' --launch -- {program}"}},

// Losses.
{.id = "aux-lost", .title = "Trace was lost",
 .log = {.any = {"AUX data lost {#lost} times out of {#all}", "AUX data had gaps in it {#lost} times out of {#all}",
                 "code 8: Lost trace data"}},
 .recording = {.gaps = GapCause::aux_lost, .check = checks::lost_trace},
 .cause = "Trace came faster than it was drained, and the buffer filled. What is left still decodes. Use a larger "
          "buffer, which may need sudo, or trace less: user code only, an address filter, or snapshot mode.",
 .commands = {"{!simpleperf}{!no_larger}perf record -e {event} -m,{buffer} -- {program}",
              "{!simpleperf}perf record -e {event} --filter 'filter FUNCTION @ FILE' -- {program}",
              "{!simpleperf}perf record -S -e {event} -m,{buffer} -- {program}",
              "{?simpleperf}simpleperf record -e cs-etm:u --aux-buffer-size {buffer} {program}"}},
{.id = "overflow", .title = "The trace unit dropped packets",
 .log = {.any = {"code 7: Overflow packet"}},
 .recording = {.gaps = GapCause::overflow},
 .cause = "The CPU made packets faster than it could write them out, so a larger buffer does not help. Ask for "
          "fewer timing packets and cycle counts, or trace less code.",
 .commands = {"{!arm}perf record -e intel_pt/cyc=0,mtc_period=9/u -- {program}", record_part}},
{.id = "records-lost", .title = "The kernel dropped samples or side-band records",
 .log = {.any = {"Processed {#all} events and lost {#lost} chunks", "Processed {#all} samples and lost {#share}%",
                 "Check IO/CPU overload"}},
 .recording = {.remarks = {"the kernel dropped"}, .check = checks::lost_samples},
 .cause = "perf did not drain its data buffer in time, which is the size before the comma of -m. Enlarge it, "
          "sample less often, or write to a faster disk. Precise sampling loses a few in the CPU itself.",
 .commands = {"perf record -m 16M -e EVENT -- {program}"}},
{.id = "throttled", .title = "The kernel limited the sampling rate", .severity = note,
 .log = {.any = {"Maximum frequency rate ({#most} Hz) exceeded", "lowering kernel.perf_event_max_sample_rate to {#most}",
                 "Profiling rate was throttled back", "Some of the events were throttled"}},
 .recording = {.remarks = {"throttled the sampling"}, .check = checks::throttled},
 .cause = "There are fewer samples than were asked for. Ask for a lower rate, or raise the limit.",
 .commands = {"sudo sysctl kernel.perf_event_max_sample_rate=100000"}},
{.id = "oprofile-lost-samples", .title = "OProfile lost samples",
 .log = {.any = {"Lost samples detected", "to eliminate (or reduce) lost samples"}},
 .recording = {.check = checks::lost_oprofile_samples},
 .cause = "Samples came faster than operf took them, or fell in code whose mapping it did not know yet. A small "
          "share does no harm; for fewer, raise the event's count.",
 .commands = {"ophelp --get-default-event", operf_slower}},
{.id = "events-discarded", .title = "The tracer discarded events",
 .log = {.any = {"{#lost} events were discarded", "{#lost} packets were lost, please refer", "Tracer discarded {#lost} event"}},
 .recording = {.gaps = GapCause::events_discarded, .check = checks::discarded_events},
 .follows = {"oprofile-lost-samples"},
 .cause = "LTTng drops events when its buffers are full, rather than slow the program down. Give the channel larger "
          "buffers, and let it block.",
 .commands = {"lttng enable-channel -u --subbuf-size=8M --num-subbuf=8 --blocking-timeout=inf calls",
              "lttng enable-event -u -c calls 'lttng_ust_cyg_profile*,lttng_ust_statedump:*'",
              "LTTNG_UST_ALLOW_BLOCKING=1 LD_PRELOAD=liblttng-ust-cyg-profile.so {program}"}},
{.id = "not-recorded", .title = "The profiler reports something that the recording lacks",
 .recording = {.gaps = GapCause::not_recorded, .remarks = {"more than the files hold"}},
 .cause = "The profiler left a gap and gave no reason, or a file of its folder was not copied.",
 .commands = {show_info}},
{.id = "overwritten", .title = "Only stretches of the run were kept", .severity = note,
 .recording = {.gaps = GapCause::overwritten},
 .cause = "Snapshots and AUX samples keep the newest trace and drop the rest on purpose. For all of it, record without them.",
 .commands = {"perf record -e {event} -m,{buffer} -- {program}"}},
{.id = "over-limit", .title = "The recording exceeds one of tracedec's limits",
 .recording = {.gaps = GapCause::over_limit},
 .cause = "Limits lie above what real programs need, so this is more often damage than size. The rest is read.",
 .commands = {show_gaps}},

// Code and names.
{.id = "no-kcore", .title = "The kernel was traced without its code",
 .recording = {.remarks = {"--kcore"}, .check = checks::no_kernel_code},
 .cause = "A kernel patches itself as it runs, so only a copy taken while recording fits the trace. Record with "
          "--kcore, or leave the kernel out with /u.",
 .commands = {"{!bare}{!simpleperf}sudo perf record --kcore -e {kernel_event} -- {program}",
              "tracedec decode {input} --vmlinux vmlinux  # nearly the code that ran"}},
{.id = "no-kernel-names", .title = "The kernel's functions have no names", .severity = note,
 .recording = {.check = checks::no_kernel_names},
 .cause = "Samples fell in a kernel for which there is neither a symbol list nor a file.",
 .commands = {"sudo cat /proc/kallsyms > kallsyms  # on the recorded machine", "tracedec report {input} --kallsyms kallsyms"}},
{.id = "kptr-restrict", .title = "The kernel's addresses are hidden", .severity = note,
 .log = {.any = {"Kernel address maps (/proc/{*files}) are restricted", "Kernel address maps (/proc/{*files}) were restricted",
                 "Couldn't record kernel reference relocation symbol"}},
 .machine = checks::kernel_hidden,
 .cause = "With kptr_restrict at 1, only root can name or follow the kernel's code, and at 2 nobody can. User code "
          "is not affected.",
 .commands = {"sudo sysctl kernel.kptr_restrict=0"}},
{.id = "no-mac-images", .title = "The Mac's programs and libraries are not here", .severity = note,
 .recording = {.check = checks::no_mac_images},
 .cause = "The names that Instruments found are used. For the rest, and for lines and inlined functions, give the "
          "Mach-O files or their dSYMs.",
 .commands = {"tracedec report {input} --debug-dir DIR"}},
{.id = "missing-image", .title = "Code that ran was not found",
 .log = {.any = {"code 5: Failed to get instruction", "CS ETM Trace: Missing DSO", "Debug data not found for address {address} in {image}"}},
 .recording = {.check = checks::missing_images}, .follows = {"no-mac-images"},
 .cause = "A recording names its programs and libraries but does not hold them. They are on another machine, have "
          "been deleted, or were generated at run time. Trace cannot be followed, nor samples named, without them.",
 .commands = {"{!bare}tracedec report {input} --symfs ROOT --debug-dir DIR",
              "{!bare}tracedec pack {input} -o run.tar.zst  # on the recorded machine",
              "{?bare}tracedec decode {input} --image FILE@ADDRESS"}},
{.id = "wrong-image", .title = "The files at hand are of another build",
 .recording = {.check = checks::wrong_images},
 .cause = "The program or library was rebuilt or updated after the recording, so the file is not used. Name a "
          "folder with the build that ran, or record again.",
 .commands = {"tracedec report {input} --debug-dir DIR"}},
{.id = "code-mismatch", .title = "The code does not fit the trace",
 .log = {.any = {"code 6: Trace doesn't match instruction", "code 10: Never-ending loop"}},
 .recording = {.gaps = GapCause::code_mismatch, .remarks = {"not fit the trace"}},
 .cause = "An image without a build id is not the one that ran, or code changed as it ran, as a JIT's or the "
          "kernel's does. Damaged trace looks the same. The flow just before each gap may be wrong.",
 .commands = {show_info, "tracedec decode {input} --symfs ROOT  # with the files that ran"}},
{.id = "bad-packet", .title = "Some trace is not valid",
 .log = {.any = {"code 3: Bad packet"}},
 .recording = {.gaps = GapCause::bad_packet},
 .cause = "The trace was damaged on its way, or a bare dump was read with the wrong protocol or settings. Decoding "
          "resumes at the next sync point.",
 .commands = {"tracedec packets {input}"}},
{.id = "trace-errors", .title = "perf could not decode all of the trace",
 .log = {.any = {"{#count} instruction trace errors", "instruction trace error type {#type}"}},
 .follows = {"aux-lost", "overflow", "missing-image", "code-mismatch", "bad-packet"},
 .cause = "Trace was lost, or code is missing or has changed. The recording itself shows which.",
 .commands = {"tracedec doctor {input}"}},
{.id = "unsupported", .title = "The trace uses a feature that cannot be followed",
 .recording = {.gaps = GapCause::unsupported},
 .cause = "The engine does not decode that feature. Try the other one, or record without it.",
 .commands = {"tracedec decode {input} --engine reference"}},
{.id = "guest", .title = "A virtual machine ran, and its code was not given",
 .recording = {.gaps = GapCause::guest},
 .cause = "The host's recording does not say what a guest had mapped.",
 .commands = {"tracedec decode {input} --image FILE@ADDRESS"}},
{.id = "no-debug-info", .title = "Some code has no debug information", .severity = note,
 .recording = {.check = checks::no_lines},
 .cause = "Counts are right, but source lines and inlined functions are not shown there. Build with -g, or install "
          "the debug packages or name their folder.",
 .commands = {"tracedec report {input} --debug-dir DIR"}},
{.id = "no-cycles", .title = "Cycles were not counted", .severity = note,
 .recording = {.check = checks::no_cycles},
 .cause = "Instructions are exact, but cycles are absent, or estimated from time. Counting them makes the trace larger.",
 .commands = {"{!simpleperf}perf record -e {cycle_event} -- {program}", "{?simpleperf}simpleperf record -e cs-etm:u --record-cycles {program}"}},
{.id = "perf-erange", .title = "perf report failed on inlined frames",
 .log = {.any = {"ERANGE! sym->name={*function}, start={start}, addr={address}, end={end}", "ERANGE! sym->name={function}",
                 "failed to deliver event, error -34", "failed to process type: {#type} [Numerical result out of range]"}},
 .cause = "This is a fault in perf report's handling of inlined frames, not in the recording: it takes a function "
          "and a copy inlined into its neighbour for one, and then finds an address out of range. The errors after "
          "it follow from that. tracedec reads the same file.",
 .commands = {"tracedec inline-synth {input}", "tracedec report {input} --by inline"}},
{.id = "perf-gave-up", .title = "perf stopped at a record that it could not process",
 .log = {.any = {"failed to process type: {#type}"}}, .follows = {"perf-erange", "unfinished", "file-damaged"},
 .cause = "The file is cut short or damaged, or comes from a newer perf. tracedec reads past such records.",
 .commands = {"tracedec doctor {input}"}},

// xctrace.
{.id = "xctrace-counters-held", .title = "The CPU's counters are taken",
 .log = {.any = {"Failed to force all hardware CPU counters: {#error}", "Failed to force all hardware CPU counters"}},
 .cause = "Probably another process holds the counters, often an open Instruments; sudo will not help. Quit it and "
          "any other profiler, and try again; restart the Mac if that fails. The run's other errors follow from this one.",
 .commands = {R"(osascript -e 'quit app "Instruments"')", list_holders}},
{.id = "xctrace-busy", .title = "Another recording is running",
 .log = {.any = {"could not lock kperf"}},
 .cause = "The kernel's profiler serves one recording at a time, and one that is still being saved counts. Wait for it, or end it.",
 .commands = {list_holders}},
{.id = "xctrace-needs-xcode", .title = "xctrace needs the whole of Xcode",
 .log = {.any = {"tool 'xctrace' requires Xcode", "unable to find utility 'xctrace"}},
 .cause = "The Command Line Tools do not include Instruments. Install Xcode, and select it.",
 .commands = {"sudo xcode-select -s /Applications/Xcode.app"}},
{.id = "xctrace-no-template", .title = "xctrace does not know that template",
 .log = {.any = {"Cannot find template matching name"}},
 .cause = "The name is misspelt, or this Xcode lacks it. A template of your own is named by its path.",
 .commands = {"xctrace list templates"}},
{.id = "xctrace-not-permitted", .title = "The program may not be profiled",
 .log = {.any = {"Failed to gain authorization", "Unable to acquire required task port"}, .with = {"xctrace", "Instruments", "[Error]"}},
 .cause = "Probably it is not signed with the entitlement com.apple.security.get-task-allow, or the terminal is not "
          "listed under Privacy & Security, Developer Tools.",
 .commands = {"codesign -d --entitlements - {program}"}},
{.id = "xctrace-unfinished", .title = "The .trace bundle was not saved whole",
 .log = {.any = {"Document Missing Template Error"}}, .follows = {"xctrace-counters-held", "xctrace-busy"},
 .cause = "Probably xctrace was ended before it had saved the bundle, or the path names none. Let it stop by itself.",
 .commands = {"xctrace record --template 'Time Profiler' --time-limit 10s --launch -- {program}"}},
{.id = "xctrace-failed", .title = "xctrace could not start the recording",
 .log = {.any = {"Couriers have returned unexpectedly", "Data source agent failed to arm", "Recording failed with errors"},
         .details = {"Failed to start the recording: {*reason}."}},
 .follows = {"xctrace-counters-held", "xctrace-busy", "xctrace-not-permitted"},
 .cause = "These errors only say that an instrument did not start. Quit other profilers, and see whether the plainest template works.",
 .commands = {list_holders, record_time_profile}},

// LTTng.
{.id = "lttng-no-trace", .title = "The LTTng session traced nothing",
 .log = {.any = {"lttng create {session}", "Traces will be output to", "Traces will be written in"},
         .with = {"liblttng-ust{helper}", "Kernel tracer not available"},
         .unless = {"$ lttng start", "Tracing started", "lttng enable-event -u", "lttng enable-event --userspace",
                    "lttng enable-event {option} -u", "ust event {name} created", "UST events are enabled"}},
 .cause = "No user-space events were enabled, and tracing was never started. Preloading the helper records nothing "
          "by itself. Build with -finstrument-functions, and run these in order.",
 .commands = {lttng_create, lttng_events, lttng_contexts, "lttng start", lttng_run, "lttng destroy"}},
{.id = "lttng-not-started", .title = "Tracing was never started",
 .log = {.any = {"lttng enable-event -u", "lttng enable-event --userspace", "lttng enable-event {option} -u",
                 "ust event {name} created", "UST events are enabled"},
         .with = {"LD_PRELOAD=liblttng-ust{helper}", "LD_PRELOAD={folder}/liblttng-ust{helper}"}, .unless = {"lttng start", "Tracing started"}},
 .cause = "Events were enabled, but a session records only from lttng start on.",
 .commands = {"lttng start", lttng_run, "lttng destroy"}},
{.id = "lttng-no-events", .title = "The LTTng session has no function calls",
 .log = {.any = {"No channel found in the session"}},
 .recording = {.remarks = {"holds no function entries"}},
 .cause = "Calls are recorded only if the program is built with -finstrument-functions, the helper is preloaded, and "
          "its events are enabled before lttng start.",
 .commands = {lttng_events, lttng_contexts, "lttng start", lttng_run}},
{.id = "lttng-tilde", .title = "The ~ in the output path was taken literally",
 .log = {.any = {"Traces will be output to {*folder}~/{name}", "Traces will be written in {*folder}~/{name}"}},
 .cause = "The shell does not expand ~ after an equals sign, so the trace goes to a folder called ~ below the working directory.",
 .commands = {lttng_create}},
{.id = "lttng-kernel-tracer", .title = "LTTng's kernel tracer is not available", .severity = note,
 .log = {.any = {"Kernel tracer not available", "Tracing the kernel requires a root lttng-sessiond"}},
 .cause = "The kernel tracer is not needed for a program's calls, which are user-space events. It takes "
          "lttng-modules and a daemon that root started.",
 .commands = {"lttng list --userspace"}},
{.id = "lttng-no-daemon", .title = "No LTTng session daemon is running",
 .log = {.any = {"No session daemon is available"}},
 .cause = "lttng talks to a daemon of the same user and LTTNG_HOME, or to root's for the group tracing.",
 .commands = {"lttng-sessiond --daemonize --no-kernel"}},
{.id = "lttng-no-session", .title = "There is no such LTTng session",
 .log = {.any = {"Can't find valid lttng config", "Error: Session name not found"}}, .follows = {"lttng-no-daemon"},
 .cause = "None was created, it has been destroyed, or it is another user's.",
 .commands = {"lttng list", lttng_create}},
{.id = "lttng-session-exists", .title = "An LTTng session has that name already",
 .log = {.any = {"Error: Session name already exists"}},
 .cause = "Sessions outlive the programs that they trace, until they are destroyed.",
 .commands = {"lttng list", "lttng destroy NAME"}},
{.id = "lttng-too-late", .title = "The LTTng session was set up after its start",
 .log = {.any = {"Tracing has already been started once"}},
 .cause = "Channels and contexts cannot be added once a session has run, even if it is stopped. Make a new one.",
 .commands = {"lttng destroy", lttng_create, lttng_events, lttng_contexts, "lttng start"}},
{.id = "lttng-no-helper", .title = "LTTng's helper library was not loaded",
 .log = {.any = {"liblttng-{helper} from LD_PRELOAD cannot be preloaded"}},
 .cause = "The name without a version comes with the development package, so the program ran untraced.",
 .commands = {"ldconfig -p | grep liblttng-ust-cyg-profile", "sudo apt install liblttng-ust-dev"}},
{.id = "lttng-no-contexts", .title = "Events do not say whose they are",
 .recording = {.remarks = {"events do not name their"}},
 .cause = "LTTng records the process and thread only if it is told to, before lttng start.",
 .commands = {lttng_contexts}},
{.id = "lttng-no-statedump", .title = "The trace does not say where its images were",
 .recording = {.remarks = {"no statedump says", "lie in no image that the trace reports"}},
 .cause = "Addresses get their names from the statedump's events, which must be enabled before lttng start.",
 .commands = {"lttng enable-event -u 'lttng_ust_statedump:*,lttng_ust_lib:*'", "tracedec report {input} --image FILE@ADDRESS"}},

// OProfile.
{.id = "oprofile-no-driver", .title = "No samples ever reached OProfile's daemon",
 .log = {.any = {"/dev/oprofile/{*file}: No such file or directory", "Kernel doesn't support oprofile",
                 "Nr. sample dumps: {#dumps} Nr. non-backtrace samples: 0"},
         .details = {"No sample file found", "Nr. samples received: 0"}},
 .cause = "The driver's file system, /dev/oprofile, is empty: the driver is not loaded, not mounted, or does not "
          "support this CPU. Linux 5.12 removed it. Use operf or perf, which need no driver.",
 .commands = {"operf {program}", "perf record -g -- {program}"}},
{.id = "oprofile-unknown-cpu", .title = "OProfile does not know this CPU",
 .log = {.any = {"Performance Events Subsystem does not support your processor type", "Unable to obtain cpu_type"}},
 .cause = "The CPU is newer than OProfile, or a hypervisor hides its counters. perf can sample by the timer.",
 .commands = {record_samples}},
{.id = "oprofile-bad-event", .title = "OProfile does not know that event",
 .log = {.any = {"Cannot find event {name}"}, .with = {"operf", "ocount"}},
 .cause = "Event names differ from CPU to CPU.",
 .commands = {"ophelp"}},
{.id = "oprofile-no-samples", .title = "OProfile has no samples",
 .log = {.any = {"No sample file found", "no sample files found: profile specification",
                 "No sample found: Please specify a session", "No samples collected !!!"}},
 .follows = {"oprofile-no-driver", "oprofile-unknown-cpu", "oprofile-bad-event", "perf-paranoid", "unit-busy"},
 .cause = "opreport looks in another session's folder, the program ended too soon, or opcontrol's driver is not "
          "loaded. operf needs no driver, and writes ./oprofile_data.",
 .commands = {"operf {program}", "tracedec report oprofile_data"}},

// What is left to say.
{.id = "warnings", .title = "The recording has other oddities", .severity = note,
 .recording = {.check = checks::other_warnings},
 .cause = "No rule explains these warnings. They may cost names or detail.",
 .commands = {show_info}},
{.id = "offline-cpus", .title = "Some CPUs are offline", .severity = note,
 .log = {.any = {"/sys/devices/system/cpu/offline {#first}-{#last}", "/sys/devices/system/cpu/offline {#first}"},
         .with = {"Statistics for cpu : {#cpu}", "opreport error"}},
 .machine = checks::offline_cpus,
 .cause = "This is harmless: most often they are merely possible, and not fitted. They record nothing, so leave them out of -C.",
 .commands = {"cat /sys/devices/system/cpu/online"}},
{.id = "hybrid-cpus", .title = "There is more than one kind of core", .severity = note,
 .machine = checks::hybrid_cpus,
 .cause = "Cycles and counters of different kinds do not compare. For steady figures, keep the program on one kind.",
 .commands = {"taskset -c CPUS {program}"}},
{.id = "can-trace", .title = "Instructions can be traced", .severity = note,
 .machine = checks::can_trace,
 .cause = "This records a program's user code, with its threads and children, in a buffer of {buffer} for each CPU.",
 .commands = {"{!sudo}{!limited}perf record -e {event} -m,{buffer} -- {program}",
              "{?limited}perf record -e {event} -m 256K,{buffer} -- {program}",
              "{?sudo}sudo perf record -e {event} -m,{buffer} -- {program}"}},
{.id = "can-sample", .title = "Samples can be taken", .severity = note,
 .machine = checks::can_sample,
 .cause = "Samples give profiles with inlined call stacks, but no instruction flow. Build with -g -fno-omit-frame-pointer.",
 .commands = {"{!sudo}perf record -e {event} -g -- {program}", "{?sudo}sudo perf record -e {event} -g -- {program}"}},
};}
// clang-format on

}  // namespace

const std::vector<Rule>& rules() {
  static const std::vector<Rule> table = make_rules();
  return table;
}

const Texts& setting_phrases() {
  static const Texts phrases{"cs_etm/{arm_terms}", "-m,{aux_size}", "-m {data_size},{aux_size}"};
  return phrases;
}

}  // namespace tracedec::doctor
