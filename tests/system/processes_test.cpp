// Threads and processes that come and go, against what a simulated machine ran.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "world.h"

namespace tracedec::test {
namespace {

constexpr std::string_view shape = "main:wcwswcwswcws f:wr";

void check_exact(World& world) {
  world.save();
  CHECK(difference(world.decoded(), world.truth) == "");
  CHECK(difference(world.decoded("--engine reference -j1"), world.truth) == "");
  CHECK(world.summary(".gap_counts") == "{}");
}

/// Each runs up to its next system call.
void run_part(World& world, const ToyCode& code, std::size_t part, const ToyCode& callee) {
  world.run({code("main", 2 * part), callee("f"), code("main", 2 * part + 1)});
}

/// All programs and libraries differ, and lie at the same addresses.
void live(World& world) {
  const ToyCode shell(world.arch, 0x400000, shape, 1);
  const ToyCode app(world.arch, 0x400000, shape, 2);
  const ToyCode later(world.arch, 0x400000, shape, 3);
  const ToyCode plugin(world.arch, 0x7f0000000000, shape, 4);
  const ToyCode other_plugin(world.arch, 0x7f0000000000, shape, 5);

  // The shell was running before the recording began.
  world.folder.write("symfs/sh", shell.text());
  world.file.comm({.pid = 1000}, "sh").mmap2({.pid = 1000}, {"/sh", shell.base, 4096});
  world.switch_to(1000);
  run_part(world, shell, 0, shell);
  world.file.fork(world.now(), 1001, 1001);

  world.switch_to(1001, {}, 1);
  run_part(world, shell, 1, shell);
  world.file.exec(world.now(), "app");
  world.map(app, "/app");
  world.map(plugin, "/plugin.so");
  run_part(world, app, 0, plugin);
  world.file.fork(world.now(), 1001, 1002);

  world.switch_to(1001, 1002, 0);
  run_part(world, app, 1, plugin);
  world.map(other_plugin, "/other.so");
  run_part(world, app, 2, other_plugin);
  world.file.exit(world.now());
  world.switch_to(1001, {}, 0);
  run_part(world, app, 1, other_plugin);
  world.file.exit(world.now());

  // The pid is used again.
  world.switch_to(1000, {}, 1);
  run_part(world, shell, 1, shell);
  world.file.fork(world.now(), 1001, 1001);
  world.switch_to(1001, {}, 0);
  run_part(world, shell, 2, shell);
  world.file.exec(world.now(), "later");
  world.map(later, "/later");
  run_part(world, later, 0, later);
}

TEST_CASE("fork, exec, threads, exit, a pid used again, and a library in the place of another") {
  for (const Arch arch : both_archs) {
    for (const bool system_wide : {false, true}) {
      CAPTURE(arch);
      CAPTURE(system_wide);
      World world(arch, {.cpus = 2, .cpu_wide_switches = system_wide});
      live(world);
      check_exact(world);
      if (arch == Arch::x86) CHECK(difference(world.decoded_by_perf(), world.truth) == "");
      CHECK(world.output("report --by thread --format jsonl",
                         R"sh(| jq -r '[.pid, .name] | join(" ")' | sort)sh") ==
            "1000 sh 1000\n1001 app 1001\n1001 app 1002\n1001 later 1001\n");
    }
  }
}

TEST_CASE("without time in Arm's trace, each AUX record has the code of its own end") {
  World world(Arch::arm, {.cpus = 2}, 1);
  live(world);
  check_exact(world);
}

TEST_CASE("CPUs of two kinds that run side by side are merged in order of time") {
  for (const Arch arch : both_archs) {
    CAPTURE(arch);
    World world(arch, {.cpus = 3, .cpu_wide_switches = true});
    const ToyCode app(arch, 0x400000, shape);
    world.switch_to(1000);
    world.map(app, "/app");
    for (const std::uint32_t tid : {1001, 1002, 1003}) world.file.fork(world.now(), 1000, tid);
    world.most_rounds = 300;
    for (std::uint32_t turn = 0; turn < 24; ++turn) {
      world.switch_to(1000, 1000 + turn % 4, turn % 3);
      for (std::size_t part = 0; part < 3; ++part) run_part(world, app, part, app);
    }
    check_exact(world);
    CHECK(world.output("decode --fields time", "| sort -nc && echo sorted") == "sorted\n");
    CHECK(split(world.output("decode --fields cpu", "| uniq")).size() > 24);
  }
}

TEST_CASE("a signal handler runs above the code that it interrupted") {
  for (const Arch arch : both_archs) {
    CAPTURE(arch);
    World world(arch, {.cpus = 1});
    const ToyCode app(arch, 0x400000, "main:wcws f:wswr");
    const ToyCode handler(arch, 0x500000, "handler:wr");
    const ToyCode restorer(arch, 0x600000, "restore:s");
    world.switch_to(1000);
    world.map(app, "/app");
    world.map(handler, "/handler");
    world.map(restorer, "/restorer");
    world.run({app("main"), app("f"), handler("handler"), restorer("restore"), app("f", 1), app("main", 1)});
    check_exact(world);
    CHECK(world.output("inline-synth --period 1i --fields image,stack",
                       "| awk -F';' '{ sub(/\\t.*/, \"\", $1); print $1, NF }' | uniq") ==
          "/app 1\n/app 2\n/handler 3\n/restorer 3\n/app 2\n/app 1\n");
  }
}

TEST_CASE("the vDSO is taken from the build-id cache, and from this machine only if it is the same build") {
  World world(Arch::x86, {.cpus = 1});
  const ToyCode vdso(Arch::x86, 0x7fff00001000, shape);
  const std::string entry = "cache/.build-id/ab/cdef01";
  world.folder.write("code", vdso.text());
  world.folder.write("vdso.s", ".incbin \"code\"");
  std::filesystem::create_directories(world.folder / entry);
  shell_output(fmt::format("cd {} && gcc -shared -nostdlib -Wl,--build-id=0xabcdef01 vdso.s -o {}/vdso",
                           word(world.folder.path()), entry));
  world.switch_to(1000);
  world.file.mmap2(world.now(), {"[vdso]", vdso.base - 0x1000, 0x2000})
      .build_id("[vdso]", generator::Bytes{0xab, 0xcd, 0xef, 0x01});
  run_part(world, vdso, 0, vdso);
  world.save();
  CHECK(world.summary("[.instructions, .missing_images[].path]") == R"([0,"[vdso]"])");
  std::filesystem::rename(world.folder / "cache", world.folder / "symfs/.debug");
  CHECK(difference(world.decoded(), world.truth) == "");
}

}  // namespace
}  // namespace tracedec::test
