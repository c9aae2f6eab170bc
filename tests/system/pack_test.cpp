// Moving a recording to a machine that has none of its files.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "generator/generate.h"
#include "generator/pt_packets.h"
#include "support/program.h"

namespace tracedec::test {
namespace {

struct Moved {
  std::string in_folder(const std::string& command) const {
    return fmt::format(
        "cd {} && mkdir -p tmp && export TMPDIR=$PWD/tmp LC_ALL=C && tracedec() {{ {} \"$@\"; }} && {}",
        word(folder.path()), program, command);
  }
  std::string output(const std::string& command) const { return shell_output(in_folder(command)); }

  /// Into the folder `home`, with its debug information as `steps` leave it.
  void record(const std::string& flags, const std::string& steps) const {
    folder.write("home/unused.c", "int unused(int x) { return x * 3; }");
    folder.write("home/main.c", R"(
volatile int sink;
static inline __attribute__((always_inline)) void twice(int x) { sink = 2 * x; }
int main(void) { for (int i = 0; i < 9; i++) twice(i); })");
    output(fmt::format("cd home && gcc -O2 -g {} main.c unused.c -o program && {}", flags, steps));
    generator::generate({.programs = {{folder / "home/program"}}, .output = folder / "home"});
  }

  /// A checksum of what each command writes.
  std::string everything(const std::string& input) const {
    return output(
        fmt::format("(tracedec decode --format jsonl {0}; tracedec report --by line --format jsonl {0}; "
                    "tracedec inline-synth {0}; tracedec packets {0}) | sha256sum",
                    input));
  }

  /// The count of instructions and of each kind of gap.
  std::string outcome(const std::string& input) const {
    return output("tracedec decode --show none --summary - " + input +
                  " | jq -jc '[.instructions, .gap_counts]'");
  }

  std::string messages(const std::string& input) const {
    return shell(in_folder("tracedec decode --show none " + input)).err;
  }

  std::string refusal(const std::string& input) const {
    const Finished finished = shell(in_folder("tracedec decode " + input));
    CHECK(finished.status == 1);
    CHECK(std::filesystem::is_empty(folder / "tmp"));
    return finished.err;
  }

  ScratchFolder folder;
};

TEST_CASE_FIXTURE(Moved,
                  "a pack has just the files that are needed, and decodes to the same bytes without them") {
  std::string needed;
  std::string input = "home/perf.data --symfs home/symfs --debug-dir home";
  SUBCASE("a debug link") {
    record("-Wl,--build-id=none",
           "objcopy --only-keep-debug program program.dbg && objcopy -S --add-gnu-debuglink=program.dbg "
           "program");
    needed = "program.dbg\n";
  }
  SUBCASE("split DWARF") {
    record("-gsplit-dwarf", "true");
    needed = "program-main.dwo\n";
  }
  SUBCASE("a DWARF package") {
    record("-gdwarf-4 -gsplit-dwarf", "dwp -e program && rm *.dwo");
    needed = "program.dwp\n";
  }
  CHECK(contains(output("tracedec export --to folded " + input), "main;twice_[i]"));
  const std::string expected = everything(input);
  output("tracedec pack -o run.tar.zst " + input + " && tracedec pack -o - " + input +
         " | cmp - run.tar.zst && rm -r home");
  CHECK(output("tar --zstd -tf run.tar.zst | sed 's|.*/||' | sort") ==
        "ld-linux-x86-64.so.2\nlibc.so.6\nmanifest.json\nperf.data\nprogram\n" + needed);
  CHECK(everything("run.tar.zst") == expected);
  CHECK(output("tracedec pack - -o again < run.tar.zst && tar --zstd -tf again") ==
        output("tar --zstd -tf run.tar.zst"));
  CHECK(std::filesystem::is_empty(folder / "tmp"));
}

TEST_CASE_FIXTURE(Moved, "a pack keeps the settings and images of a bare stream") {
  folder.write("code", "\x90\x90\x0f\x05");
  const generator::Bytes trace =
      generator::PtPackets().psb().psbend().mode_exec(64).tip_pge(0x5000).tip_pgd().take();
  folder.write("trace", std::string(trace.begin(), trace.end()));
  CHECK(
      output("tracedec pack trace --raw pt --reg model=0x9e --image code:1@5000 -o pack && rm code trace && "
             "tracedec decode pack --show insns --fields ip,image") == "5000\tcode\n5001\tcode\n");
}

TEST_CASE_FIXTURE(Moved,
                  "a pack of a snapshot decodes like its folder" * doctest::skip(no_outside_recordings())) {
  const std::string snapshot = word(outside_recording("coresight/snapshots/TC2"));
  output("tracedec pack -o pack " + snapshot);
  CHECK(everything("pack") == everything(snapshot));
}

TEST_CASE_FIXTURE(Moved, "a pack of version 1 opens") {
  CHECK(everything(word(testdata("stored/pack-1.tar.zst"))) == everything(recording("pt-demo")));
}

TEST_CASE_FIXTURE(Moved, "a snapshot's folder is recognised by an upper-case SNAPSHOT.INI") {
  folder.write("dump/SNAPSHOT.INI", "[snapshot]\n[trace]\nmetadata=trace.ini\n");
  folder.write("dump/TRACE.INI", "[trace_buffers]\nbuffers=one\n[one]\nformat=source_data\nfile=trace.bin\n");
  folder.write("dump/TRACE.BIN", "trace");
  CHECK(output("tracedec info dump --format json | jq -j .format") == "snapshot");
}

TEST_CASE_FIXTURE(Moved, "a compressed recording opens") {
  output(fmt::format("zstd -qc {0} > a && gzip -c {0} > b && cp {1} .", recording("pt-demo"),
                     word(testdata("pt-demo/demo"))));
  output(fmt::format("tar -C {} -czf c pt-demo", word(testdata(""))));
  for (const char* name : {"a", "b", "c"}) CHECK(everything(name) == everything(recording("pt-demo")));
}

TEST_CASE_FIXTURE(Moved, "a compressed recording that is cut gives what it has, and a gap") {
  generator::generate({.programs = {{generator::workload("formulas"), "10"}}, .output = folder.path()});
  CHECK(output("zstd -qc perf.data | head -c -9000 > cut && tracedec decode cut --symfs symfs --show none "
               "--summary - | "
               R"(jq -c '[.instructions > 1000000, .gap_counts]')") == "[true,{\"file-truncated\":1}]\n");
}

TEST_CASE_FIXTURE(Moved, "no entry leads out of an archive") {
  folder.write("outside/kept", "as it was");
  folder.write("work/file", "overwritten");
  SUBCASE("by its name") { output("tar -C work -Pcf bad --transform 's|file|../../outside/kept|' file"); }
  SUBCASE("by a whole path") {
    output("tar -C work -Pcf bad --transform \"s|file|$PWD/outside/kept|\" file");
  }
  SUBCASE("through a link") {
    output("ln -s ../../outside work/link && tar -C work -cf bad --transform 's|^file|link/kept|' link file");
  }
  SUBCASE("through a hard link") {
    output(
        "ln work/file work/link && tar -C work -Pcf bad --transform 's|file|../../outside/kept|RS' file "
        "link");
  }
  CHECK(contains(refusal("bad"), "leads out of the archive"));
  CHECK(read_file(folder / "outside/kept") == "as it was");
}

TEST_CASE_FIXTURE(Moved, "every kind of compression opens, nested or with junk after it") {
  output(fmt::format("cp {} {} .", recording("pt-demo"), word(testdata("pt-demo/demo"))));
  const std::string clean = outcome("perf.data");
  for (const char* command : {"xz -c perf.data", "gzip -c perf.data | zstd -qc",
                              "head -c 999 perf.data | gzip; tail -c +1000 perf.data | gzip",
                              "gzip -k perf.data && tar -c demo perf.data.gz"}) {
    output(fmt::format("({}) > packed", command));
    CHECK_MESSAGE(outcome("packed") == clean, command);
  }
  for (const char* command : {"gzip -c perf.data", "zstd -qc perf.data", "tar -c demo perf.data"}) {
    for (const int lines : {9, 999}) {
      output(fmt::format("({}; seq {}) > packed", command, lines));
      CHECK_MESSAGE(outcome("packed") == clean, command);
      CHECK_MESSAGE(contains(messages("packed"), "no part of it"), command);
    }
  }
}

TEST_CASE_FIXTURE(Moved, "a cut archive gives what the cut recording gives") {
  output(fmt::format("cp {} {} . && head -c 9000 perf.data > part", recording("pt-demo"),
                     word(testdata("pt-demo/demo"))));
  const std::string expected = outcome("part --image demo");
  REQUIRE(contains(expected, "file-truncated"));
  REQUIRE(!expected.starts_with("[0,"));
  output(
      "tar -cf whole.tar demo perf.data && head -c $(($(grep -abo PERFILE2 whole.tar | cut -d: -f1) + $(stat "
      "-c%s part))) whole.tar > cut.tar");
  // Without its checksum and length.
  output("gzip -c cut.tar | head -c -8 > cut.tgz");
  for (const char* name : {"cut.tar", "cut.tgz"}) {
    CHECK(outcome(name + std::string(" --image demo")) == expected);
    CHECK(contains(messages(name), "the archive is cut short"));
  }
}

TEST_CASE_FIXTURE(Moved, "damage to an archive is a gap, and costs no other member") {
  output(fmt::format("cp {} {} . && seq 999 > notes", recording("pt-demo"), word(testdata("pt-demo/demo"))));
  const std::string instructions = split(outcome("perf.data"), ',').front();
  std::string cause = "file-damaged";
  SUBCASE("a wrong checksum") { output("(gzip -c perf.data | head -c -8; printf 12345678) > bad"); }
  SUBCASE("a zeroed header") {
    output(
        "touch empty && "
        "tar -cf bad empty notes demo perf.data && dd if=/dev/zero of=bad bs=512 seek=1 count=2 "
        "conv=notrunc");
  }
  SUBCASE("a cut between members") {
    output("tar -b1 -c demo perf.data | head -c -1024 > bad");
    cause = "file-truncated";
  }
  CHECK(outcome("bad") == fmt::format(R"({},{{"{}":1}}])", instructions, cause));
}

TEST_CASE_FIXTURE(Moved, "a part of an image is not taken for the whole") {
  output(fmt::format("cp {} {} . && tar -b1 -c perf.data demo | head -c -1600 > cut", recording("pt-demo"),
                     word(testdata("pt-demo/demo"))));
  CHECK(contains(messages("cut"), "demo is not whole, and is left out"));
  CHECK(outcome("cut").starts_with("[0,"));
}

TEST_CASE_FIXTURE(Moved, "an archive past a limit is refused") {
  output(
      "truncate -s 100G large && tar -Scf sparse large && echo | gzip | gzip | gzip | gzip | gzip > nested");
  CHECK(contains(refusal("sparse"), "the limit for its size"));
  CHECK(contains(refusal("nested"), "nested more than 4 deep"));
}

TEST_CASE_FIXTURE(Moved,
                  "a pack that is cut or incomplete gives what it has, and a later version is refused") {
  output("tracedec pack -o pack" + recording("pt-demo") +
         "&& mkdir all && tar -C all -xf pack && zstd -dc pack | head -c -2500 > cut");
  CHECK(contains(messages("cut"), "the archive is cut short"));
  CHECK(contains(outcome("cut"), "file-truncated"));
  CHECK(!outcome("cut").starts_with("[0,"));
  output("tar -C all -cf incomplete manifest.json recording");
  CHECK(contains(messages("incomplete"), "the pack lacks symfs/demo"));
  output(
      "cp -r all changed && printf X | dd of=changed/symfs/demo seek=999 bs=1 conv=notrunc && tar -C changed "
      "-cf damaged .");
  CHECK(contains(messages("damaged"), "symfs/demo is damaged"));
  CHECK(outcome("damaged").starts_with("[0,"));
  output(R"(sed -i 's/"version": 1/"version": 2/' all/manifest.json && tar -C all -cf later .)");
  CHECK(contains(refusal("later"), "version 2"));
}

TEST_CASE_FIXTURE(Moved,
                  "debuginfod gives images and debug files, and is asked only if DEBUGINFOD_URLS is set") {
  record(
      "",
      "mkdir served && objcopy --only-keep-debug program served/debug && strip program && cp program served");
  output("rm home/program home/symfs/opt/workloads/program");
  folder.write("serve", R"(
for port in $(shuf -n 20 -i 20000-60000); do
  debuginfod -d :memory: -p "$port" -F home/served 2>log &
  server=$!
  until grep -qs 'fts traversed' log || ! kill -0 "$server"; do sleep 0.1; done
  kill -0 "$server" && break
done
trap 'kill "$server"' EXIT
export DEBUGINFOD_CACHE_PATH=$PWD/cache
count() { "$@" export --to folded home/perf.data --symfs home/symfs | grep -c 'main;twice_'; }
count env -u DEBUGINFOD_URLS "$1"
# The server answers before it has read all files, and the client remembers a miss.
for try in $(seq 50); do
  rm -rf cache
  found=$(count env no_proxy=127.0.0.1 DEBUGINFOD_URLS="http://127.0.0.1:$port" "$1") && break
  sleep 0.1
done
echo "$found"
)");
  CHECK(output("DEBUGINFOD_URLS= PERF_BUILDID_DIR=/dev/null bash serve " + word(program_path())) == "0\n1\n");
}

}  // namespace
}  // namespace tracedec::test
