// The perf-data export of simulated machines, as perf reads it back.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "world.h"

namespace tracedec::test {
namespace {

/// A line for each stretch of samples with the same chain: the comm, then the image or name of each frame.
std::string chains(const World& world, const std::string& field, const std::string& rest = "") {
  const std::string file = word(world.folder / "samples.data");
  world.output("export --to perf-data --period 1i -o " + file);
  return shell_output(fmt::format(
      R"(HOME={} perf script -i {} -F comm,ip,{} | awk '!NF {{ print "" }} NF {{ printf "%s ", $NF }}' | uniq {})",
      word(world.folder.path()), file, field, rest));
}

TEST_CASE("exported samples have the mappings and names of their own time") {
  for (const Arch arch : both_archs) {
    CAPTURE(arch);
    World world(arch, {.cpus = 2});
    const ToyCode app(arch, 0x400000, "main:wcws", 1);
    const ToyCode later(arch, 0x400000, "main:wcws", 2);
    const ToyCode one(arch, 0x7f0000000000, "f:wr", 3);
    const ToyCode other(arch, 0x7f0000000000, "f:wwr", 4);
    const auto call = [&](const ToyCode& caller, const ToyCode& callee, const std::string& path) {
      world.map(callee, path);
      world.run({caller("main"), callee("f"), caller("main", 1)});
    };
    world.switch_to(1000);
    world.file.exec(world.now(), "app");
    world.map(app, "/app");
    call(app, one, "/one.so");
    world.file.fork(world.now(), 1000, 1001);
    world.switch_to(1000, 1001, 1);
    call(app, other, "/other.so");
    world.switch_to(1000, {}, 0);
    call(app, one, "/one.so");
    world.file.exec(world.now(), "later");
    world.map(later, "/later");
    call(later, other, "/other.so");
    world.save();
    CHECK(chains(world, "dso", "| awk '/so/ { print $1, $2, $3 }' | uniq") ==
          "app (/one.so) (/app)\napp (/other.so) (/app)\napp (/one.so) (/app)\nlater (/other.so) (/later)\n");
  }
}

TEST_CASE("exported samples in the kernel and its modules have the program's frames below them") {
  World world(Arch::x86, {.cpus = 1, .cpu_wide_switches = true, .kernel = true});
  const ToyCode kernel(world.arch, 0xffffffff81000000, "entry:wcwi");
  const ToyCode module(world.arch, 0xffffffffc0000000, "toy_read:wr", 2);
  const ToyCode app(world.arch, 0x400000, "main:wcws f:wswr", 3);
  world.file.kernel_mmap({"[kernel.kallsyms]_text", kernel.base, 4096, kernel.base})
      .kernel_mmap({"[toy]", module.base, 4096});
  world.switch_to(1000);
  world.file.exec(world.now(), "app");
  world.map(app, "/app");
  world.run({app("main"), app("f"), kernel("entry"), module("toy_read"), kernel("entry", 1), app("f", 1),
             app("main", 1)});
  world.save();
  for (const ToyCode* code : {&kernel, &module}) {
    world.arguments +=
        fmt::format(" --image {}:0@{:#x}", word(world.folder.write(std::to_string(code->base), code->text())),
                    code->base);
  }
  const auto kallsyms = world.folder.write(
      "kallsyms", fmt::format("{0:x} T _text\n{0:x} T entry\n{1:x} T _etext\n{2:x} t toy_read\t[toy]\n",
                              kernel.base, kernel.base + 4096, module.base));
  CHECK(chains(world, "dso --kallsyms " + word(kallsyms), "| sed -n 3,4p") ==
        "app ([kernel.kallsyms]) (/app) (/app) \napp ([toy]) ([kernel.kallsyms]) (/app) (/app) \n");
  CHECK(contains(chains(world, "sym --kallsyms " + word(kallsyms)), "app toy_read "));
}

}  // namespace
}  // namespace tracedec::test
