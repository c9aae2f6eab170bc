// The program as a process: exit statuses, files, pipes and terminals.

#include <array>
#include <filesystem>

#include <doctest/doctest.h>
#include <fmt/core.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include "generator/pt_perf_file.h"
#include "support/program.h"

namespace tracedec::test {
namespace {

namespace fs = std::filesystem;
using generator::PtPackets;

std::string write(const ScratchFolder& folder, std::string_view name, const generator::Bytes& bytes) {
  generator::write_bytes(folder / name, bytes);
  return word(folder / name);
}

std::string files_in(const ScratchFolder& folder) { return shell_output("ls -A " + word(folder.path())); }

/// The arguments for a bare stream that takes long to list: `segments` times 20 million instructions.
std::string long_input(const ScratchFolder& folder, int segments) {
  generator::Bytes code(400, 0x90);
  code.insert(code.end(), {0x0f, 0x85, 0x6a, 0xfe, 0xff, 0xff});  // jne to the start
  PtPackets packets;
  packets.psb().mode_exec(64).fup(0x1000).psbend();
  for (int i = 0; i < 8192; ++i) packets.tnt("tttttt");
  generator::Bytes trace;
  for (int i = 0; i < segments; ++i) generator::put(trace, packets.bytes());
  return fmt::format(" {} --image {}@0x1000 ", write(folder, "trace", trace), write(folder, "code", code));
}

/// Runs a command on a pseudo-terminal, and gives all that appeared on it.
Finished on_terminal(const std::string& command) {
  const std::string line = "unset NO_COLOR PAGER LESS; export TERM=xterm; " + command;
  int terminal = -1;
  const pid_t child = forkpty(&terminal, nullptr, nullptr, nullptr);
  if (child == 0) {
    execlp("bash", "bash", "-c", line.c_str(), nullptr);
    _exit(127);
  }
  REQUIRE(child > 0);
  Finished finished;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; (count = read(terminal, buffer.data(), buffer.size())) > 0;) {
    finished.out.append(buffer.data(), count);
  }
  int status = 0;
  waitpid(child, &status, 0);
  close(terminal);
  finished.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  return finished;
}

TEST_CASE("a signal ends the run with the ledger so far, and leaves neither output nor temporary files") {
  const ScratchFolder inputs;
  const ScratchFolder outputs;
  const ScratchFolder temporary;
  shell_output(program + "pack" + long_input(inputs, 2000) + "-q -o " + word(inputs / "pack"));
  for (const auto& [signal, status] : {std::pair("INT", 130), std::pair("TERM", 143)}) {
    // With job control, a background job does not ignore SIGINT. The listing takes 40 billion lines.
    const Finished finished = shell(fmt::format(
        "set -m; TMPDIR={0} {1} decode {2} --summary {3}/summary -o {3}/listing & "
        "until [[ $(awk '/wchar/ {{print $2}}' /proc/$!/io) -gt 30000000 ]]; do sleep 0.02; done; "
        "kill -{4} $!; wait $!",
        word(temporary.path()), program, word(inputs / "pack"), word(outputs.path()), signal));
    CHECK(finished.status == status);
    CHECK(contains(finished.err, "interrupted"));
    CHECK(contains(finished.err, "instructions from"));
    CHECK(files_in(outputs) == "summary\n");
    CHECK(contains(read_file(outputs / "summary"), R"("complete": false)"));
    CHECK(files_in(temporary).empty());
  }
}

TEST_CASE("a signal gives the ledger even while the reader does not read") {
  const ScratchFolder folder;
  const Finished finished = shell(
      fmt::format("mkfifo {0}; {1} decode {2} >{0} & exec 3<{0}; head -c1 <&3; sleep 0.3; kill $!; wait $!",
                  word(folder / "pipe"), program, long_input(folder, 2)));
  CHECK(finished.status == 143);
  CHECK(contains(finished.err, "instructions from"));
}

TEST_CASE("stacks past the limits are cut, with a warning") {
  const ScratchFolder folder;
  const generator::Bytes code{0x74, 0x00, 0xe8, 0xf9, 0xff, 0xff, 0xff};  // je to the call; call the start
  const auto recursion = [&](int depth) {
    PtPackets packets;
    packets.psb().mode_exec(64).fup(0x1000).psbend();
    for (int i = 0; i < depth; i += 6) packets.tnt("tttttt");
    return fmt::format(" {} --image {}@0x1000 ", write(folder, "trace", packets.bytes()),
                       write(folder, "code", code));
  };
  const auto deepest = [&](const std::string& command) {
    const Finished finished = run(command + recursion(9000) + "| awk -F';' 'NF > n {n = NF} END {print n}'");
    return std::pair(std::stoi(finished.out), contains(finished.err, "cut to 8192 frames"));
  };
  CHECK(deepest("export --to folded") == std::pair(8192, true));
  CHECK(deepest("export --to folded --depth 8500") == std::pair(8500, false));
  CHECK(deepest("inline-synth --period 1000i --fields stack") == std::pair(8192, true));
  CHECK_FALSE(contains(run("report" + recursion(9000)).err, "warning"));
  CHECK(contains(run("report" + recursion(1'100'000)).err, "begun anew"));
}

TEST_CASE("status 0: done, even with gaps") {
  const Finished finished = run("decode --show none" + recording("pt-lossy"));
  CHECK(finished.status == 0);
  CHECK(contains(finished.err, "6 gaps"));
  CHECK(contains(finished.err, "2 of 3 AUX chunks"));
}

TEST_CASE("status 0: trace that is announced and absent is a loss, not an empty file") {
  const ScratchFolder folder;
  write(folder, "absent", generator::pt_perf_file().aux({}, 4096).bytes());
  const Finished finished = run("decode " + word(folder / "absent"));
  CHECK(finished.status == 0);
  CHECK(finished.out.starts_with("# gap aux-lost"));
}

TEST_CASE("status 1: the input is unreadable or holds no event") {
  const ScratchFolder folder;
  folder.write("empty", "");
  folder.write("prose", "This is no recording.");
  write(folder, "eventless", generator::pt_perf_file().comm({}, "idle").bytes());
  for (const char* name : {"absent", "empty", "prose", "eventless"}) {
    for (const std::string command : {"decode ", "packets "}) {
      const Finished finished = run(command + word(folder / name));
      CHECK(finished.status == 1);
      CHECK(finished.out == "");
      CHECK(contains(finished.err, "tracedec: " + (folder / name).string() + ": "));
    }
  }
  CHECK(run("decode --raw pt " + word(folder / "prose")).status == 1);
  CHECK(run("info " + word(folder / "eventless")).status == 0);
}

TEST_CASE("status 1: a full disk") {
  for (const char* arguments : {"decode >/dev/full", "decode -o /dev/full", "info >/dev/full",
                                "packets >/dev/full", "decode --show none --summary /dev/full"}) {
    const Finished finished = run(arguments + recording("pt-demo"));
    CHECK(finished.status == 1);
    CHECK(contains(finished.err, "No space left on device"));
  }
}

TEST_CASE("status 2: usage, with the culprit named") {
  for (const auto& [arguments, culprit] : {std::pair{"", "Usage"},
                                           {"dekode", "dekode"},
                                           {"decode --frob", "--frob"},
                                           {"decode one two", "two"},
                                           {"decode --show all", "all"},
                                           {"decode --fields ip,colour", "colour"},
                                           {"decode --format json", "json"},
                                           {"info --format jsonl", "jsonl"},
                                           {"decode -j 0", "--jobs"},
                                           {"decode --tid me", "me"},
                                           {"decode --time 2,1", "2,1"},
                                           {"decode -o same --summary ./same", "same"}}) {
    const Finished finished = run(arguments);
    INFO(std::string(arguments), ": ", finished.err);
    CHECK(finished.status == 2);
    CHECK(finished.out == "");
    CHECK(contains(finished.err, culprit));
  }
}

TEST_CASE("status 3: a gap under --strict, which tracing that was switched off is not") {
  CHECK(run("decode --show none --strict" + recording("pt-lossy")).status == 3);
  CHECK(run("decode --show none --strict" + recording("pt-percpu")).status == 0);
}

TEST_CASE("status 4: the engines differ") {
  const ScratchFolder folder;
  const generator::Bytes code{
      0xe8, 0x02, 0x00, 0x00, 0x00,  // 1000  call 1007
      0x0f, 0x05,                    // 1005  syscall
      0xe8, 0x02, 0x00, 0x00, 0x00,  // 1007  call 100e
      0x0f, 0x05,                    // 100c  syscall
      0xc3,                          // 100e  ret, to 100f
      0xc3,                          // 100f  ret, compressed
  };
  // Intel's manual has every return pop the stack, which leads to 1005. libipt pops only for compressed ones.
  const generator::Bytes trace =
      PtPackets().psb().psbend().mode_exec(64).tip_pge(0x1000).tip(0x100f).tnt("t").tip_pgd().take();
  const Finished finished = run(fmt::format("decode --engine verify {} --image {}@0x1000",
                                            write(folder, "trace", trace), write(folder, "code", code)));
  CHECK(finished.status == 4);
  CHECK(contains(finished.err, "1005 for the fast engine and 100c for the reference"));

  const Finished agreed = run("decode --show none --engine verify" + recording("pt-percpu"));
  CHECK(agreed.status == 0);
  CHECK(contains(agreed.err, "195,297 instructions agree"));
}

TEST_CASE("help has examples") {
  for (const std::string command : {"", "decode", "info", "packets"}) {
    const Finished finished = run(command + " --help");
    CHECK(finished.status == 0);
    CHECK(contains(finished.out.substr(finished.out.find("Examples:")), "  tracedec " + command));
  }
  CHECK(run("--version").out.starts_with("tracedec "));
}

TEST_CASE("standard input may be a file or a pipe") {
  const std::string decode = program + "decode - --show none --symfs " + word(testdata("pt-percpu"));
  CHECK(contains(shell(decode + " <" + recording("pt-percpu")).err, "195,297 instructions"));
  CHECK(contains(shell("cat" + recording("pt-percpu") + "| " + decode).err, "195,297 instructions"));
  CHECK(contains(shell("true | " + decode).err, "standard input: the file is empty"));
  CHECK(on_terminal(decode).status == 1);
}

TEST_CASE("-o writes what standard output would get, and keeps the permissions of a file that it replaces") {
  const ScratchFolder folder;
  const fs::path file = folder.write("out", "old");
  fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
  CHECK(run("info -o " + word(file) + recording("pt-demo")).out == "");
  CHECK(read_file(file) == run("info -o -" + recording("pt-demo")).out);
  CHECK(fs::status(file).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  CHECK(files_in(folder) == "out\n");
}

TEST_CASE("-o replaces a regular file below /dev too, but adds to /dev/stdout" *
          doctest::skip(access("/dev/shm", W_OK) != 0)) {
  const std::string info = program + "info" + recording("pt-demo");
  const std::string expected = shell_output(info);
  CHECK(shell_output("file=$(mktemp -p /dev/shm); echo old >$file; " + info +
                     "-o $file; cat $file; rm $file") == expected);
  CHECK(shell_output("echo old; " + info + "-o /dev/stdout") == "old\n" + expected);
}

TEST_CASE("a run that fails leaves the file of -o as it was, and no other") {
  const ScratchFolder inputs;
  const ScratchFolder folder;
  const std::string to_file = " -o " + word(folder.write("out", "old"));
  const std::string eventless = write(inputs, "eventless", generator::pt_perf_file().bytes());

  CHECK(shell("ulimit -f 8; " + program + "decode" + recording("pt-demo") + to_file).status == 1);
  CHECK(run("decode " + eventless + to_file).status == 1);
  CHECK(run("packets " + eventless + to_file).status == 1);
  CHECK(run("decode --summary " + word(folder / "no/folder") + recording("pt-demo") + to_file).status == 1);
  CHECK(read_file(folder / "out") == "old");
  CHECK(files_in(folder) == "out\n");
}

TEST_CASE("a run that is killed leaves no part of its output behind") {
  const ScratchFolder inputs;
  const ScratchFolder folder;
  // With its output open, the program waits for a reader of the summary.
  const Finished finished = shell(fmt::format(
      "mkfifo {0}; {1} decode {2} -o {3}/out --summary {0} & "
      "until ls -l /proc/$!/fd/ | grep -F {3}/ || ! kill -0 $!; do sleep 0.01; done; kill $!; wait $!",
      word(inputs / "fifo"), program, recording("pt-demo"), word(folder.path())));
  CHECK(finished.status == 128 + SIGTERM);
  CHECK(files_in(folder) == "");
}

TEST_CASE("the recording is never overwritten") {
  const ScratchFolder folder;
  const std::string contents = read_file(testdata("pt-demo/perf.data"));
  const std::string input = word(folder.write("perf.data", contents));
  for (const char* arguments : {"decode {0} -o {0}", "decode {0} --summary {0}", "info - -o {0} <{0}"}) {
    CHECK(run(fmt::format(fmt::runtime(arguments), input)).status == 1);
  }
  CHECK(fs::file_size(folder / "perf.data") == contents.size());
}

TEST_CASE("a reader that leaves ends the run at once and quietly") {
  const ScratchFolder folder;
  const std::string input = long_input(folder, 200);
  const Finished finished = run("decode --show insns --fields ip -j2 --summary " + word(folder / "summary") +
                                input + "| head -n 2");
  CHECK(finished.status == 0);
  CHECK(finished.out == "1000\n1001\n");
  CHECK(finished.err == "");
  CHECK(contains(read_file(folder / "summary"), R"("complete": false)"));

  const Finished packets = run("packets" + input + "| head -n 1");
  CHECK(packets.status == 0);
  CHECK(packets.err == "");
}

TEST_CASE("colour is for terminals, unless refused or asked for") {
  const std::string info = program + "info --no-pager" + recording("pt-demo");
  CHECK(contains(on_terminal(info).out, "\033["));
  CHECK(!contains(on_terminal("NO_COLOR=1 " + info).out, "\033["));
  CHECK(!contains(on_terminal("TERM=dumb " + info).out, "\033["));
  CHECK(!contains(on_terminal(info + "--color never").out, "\033["));
  CHECK(!contains(on_terminal(info + "--format json").out, "\033["));
  CHECK(contains(shell_output(info + "--color always"), "\033["));
  CHECK(shell_output(program + "decode --color always" + recording("pt-lossy") + "| grep -c '^#'") == "6\n");
}

TEST_CASE("a terminal gets its output through PAGER") {
  const std::string info = "NO_COLOR=1 " + program + "info" + recording("pt-demo");
  const std::string marking = "PAGER='sed s/^/paged:/' ";
  CHECK(on_terminal(marking + info).out.starts_with("paged:format"));
  CHECK(on_terminal(marking + info + "--no-pager").out.starts_with("format"));
  CHECK(on_terminal("PAGER= " + info).out.starts_with("format"));
  CHECK(shell_output(marking + info).starts_with("format"));

  const Finished absent = on_terminal("PAGER=/dev/null/pager " + info);
  CHECK(absent.status == 1);
  CHECK(contains(absent.out, "--no-pager"));
}

TEST_CASE("quitting the pager ends the run quietly") {
  const ScratchFolder folder;
  const Finished finished = on_terminal("PAGER='cat | head -n 1' " + program +
                                        "decode --show insns --fields ip" + long_input(folder, 20));
  CHECK(finished.status == 0);
  CHECK(finished.out == "1000\r\n");
}

TEST_CASE("a slow run shows progress on a terminal, and erases it before the summary") {
  const ScratchFolder folder;
  // The reader holds the program up after its first window.
  const std::string slow = program + "decode --fields ip -j1" + long_input(folder, 40);
  const std::string reader = "| { head -c 1; sleep 0.3; cat; } >/dev/null";
  const std::string shown = on_terminal(slow + reader).out;
  CHECK(contains(shown, "MiB/s"));
  CHECK(contains(shown, " left\033[K\r\033[Ktracedec: "));
  CHECK(on_terminal(slow + "--quiet" + reader).out == "");
  CHECK(!contains(shell(slow + reader).err, "MiB/s"));
}

TEST_CASE("a garbled cycle count does not wrap the total around") {
  const ScratchFolder folder;
  PtPackets packets;
  packets.psb().mode_exec(64).fup(0x1000).psbend();
  for (const std::uint64_t cycles : {100UL, 100UL, UINT64_MAX - 50}) packets.cyc(cycles).tnt("t");
  const std::string input = fmt::format(" {} --image {}@0x1000", write(folder, "trace", packets.bytes()),
                                        write(folder, "code", {0x75, 0xfe}));
  CHECK(contains(shell(program + "report" + input).err, "18,446,744,073,709,551,615 cycles:"));
}

}  // namespace
}  // namespace tracedec::test
