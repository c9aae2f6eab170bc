// Generated code, against what a simulated machine ran.

#include <algorithm>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "world.h"

namespace tracedec::test {
namespace {

using generator::Bytes;
using generator::put;

constexpr std::uint64_t heap = 0x7f0000000000;

/// A program that writes a jitdump file.
struct Jit : World {
  explicit Jit(Arch for_arch, bool stamps_are_counter = true) : World(for_arch, {.cpus = 1}) {
    for (const std::uint64_t field : {0x4a695444, 1, 40, arch == Arch::x86 ? 62 : 183, 0, 1000})
      put(dump, field, 4);
    put(dump, generator::clock::first_tick, 8);
    put(dump, stamps_are_counter ? 1 : 0, 8);
    switch_to(1000);
    file.exec(now(), "app");
    map(app, "/app");
    file.mmap2(now(), {"/tmp/jit-1000.dump", 0x7e0000000000, 4096})
        .mmap2(now(), {"//anon", heap, 1 << 20, heap});
  }

  void add_record(std::uint32_t kind, const std::vector<std::uint64_t>& words, const std::string& rest = "") {
    put(dump, kind, 4);
    put(dump, 16 + 8 * words.size() + rest.size(), 4);
    put(dump, generator::clock::ticks(now().time), 8);
    for (const std::uint64_t word : words) put(dump, word, 8);
    dump.insert(dump.end(), rest.begin(), rest.end());
  }

  /// The first instruction is on line 10 of NAME.js, and all others on line 20.
  void load(const ToyCode& code, const std::string& name, std::uint64_t shift = 0) {
    Bytes lines;
    for (const std::size_t i : {0, 1}) {
      put(lines, code.base + code.instructions[i].offset + shift, 8);
      put(lines, 10 + 10 * i, 8);
      for (const char letter : name + ".js" + '\0') put(lines, letter, 1);
    }
    add_record(2, {code.base, 2}, {lines.begin(), lines.end()});
    add_record(0, {ids, code.base, code.base, code.bytes.size(), ++index}, name + '\0' + code.text());
  }

  void call(const ToyCode& code) { run({app("main"), code("f"), app("main", 1)}); }

  void save_with_dump(const std::string& place = "symfs/tmp/jit-1000.dump") {
    folder.write(place, std::string(dump.begin(), dump.end()));
    save();
  }

  static constexpr std::uint64_t ids = 1000ULL << 32 | 1000;
  const ToyCode app{arch, 0x400000, "main:wcws"};
  const ToyCode first{arch, heap, "f:wwr", 2};
  const ToyCode second{arch, heap + 4, "f:wwwr", 3};
  Bytes dump;
  std::uint64_t index = 0;
};

TEST_CASE("counts keep the names and lines of generated code, without the jitdump") {
  Jit world(Arch::x86);
  for (const auto& [code, name] :
       {std::pair(&world.first, "hot"), std::pair(&world.second, "hot"), std::pair(&world.first, "other")}) {
    world.load(*code, name);
    world.call(*code);
  }
  world.save_with_dump();
  const auto [lines, counts] = world.lines_and_counts();
  CHECK(contains(lines, R"("hot.js",20)"));
  CHECK(counts == lines);
}

TEST_CASE("jitdump code is followed as it is replaced and moved, with its names and lines") {
  for (const Arch arch : both_archs) {
    for (const std::uint64_t shift : {0, 64}) {
      CAPTURE(arch);
      CAPTURE(shift);
      Jit world(arch);
      world.load(world.first, "first", shift);
      world.call(world.first);
      world.load(world.second, "second", shift);
      world.call(world.second);
      const ToyCode moved(arch, heap + 0x1000, "f:wwwr", 3);
      world.add_record(1, {Jit::ids, moved.base, world.second.base, moved.base, moved.bytes.size(), 2});
      world.call(moved);
      world.save_with_dump(shift == 0 ? "symfs/tmp/jit-1000.dump" : "jit-1000.dump");

      CHECK(difference(world.decoded(), world.truth) == "");
      CHECK(difference(world.decoded("--engine reference"), world.truth) == "");
      CHECK(
          world.output("decode --show insns --fields sym,src", "| grep -v '^-' | LC_ALL=C sort -u | xargs") ==
          "first first.js:10 first first.js:20 second second.js:10 second second.js:20\n");
      CHECK(world.output("report --format jsonl", R"(| jq 'select(.name == "second").calls')") == "2\n");

      const std::string listing = world.output("decode");
      world.output("pack -o " + word(world.folder / "pack"));
      for (const char* original : {"perf.data", "symfs", "jit-1000.dump"})
        std::filesystem::remove_all(world.folder / original);
      CHECK(shell_output(program + "decode " + word(world.folder / "pack")) == listing);
    }
  }
}

TEST_CASE("a library that has the same address before or after generated code is not hidden by it") {
  Jit world(Arch::x86);
  const ToyCode library(Arch::x86, heap, "f:wwwwr", 8);
  world.map(library, "/library");
  world.call(library);
  world.file.mmap2(world.now(), {"//anon", heap, 4096});
  world.load(world.first, "first");
  world.call(world.first);
  world.map(library, "/library");
  world.call(library);
  world.save_with_dump();
  CHECK(difference(world.decoded(), world.truth) == "");
}

TEST_CASE("a jitdump path that two processes share is the first one's, with a warning") {
  Jit world(Arch::x86);
  world.load(world.first, "first");
  world.call(world.first);
  world.switch_to(2000);
  world.file.mmap2(world.now(), {"/tmp/jit-1000.dump", 0x7e0000000000, 4096});
  world.save_with_dump();
  CHECK(difference(world.decoded(), world.truth) == "");
  CHECK(contains(world.summary(".warnings"), "process 2000 has no generated code"));
}

TEST_CASE("where a jitdump's clock is not the recording's, only code that shares no address is followed") {
  Jit world(Arch::x86, false);
  const ToyCode apart(Arch::x86, heap + 0x1000, "f:wwr", 4);
  world.load(world.first, "first");
  world.call(world.first);
  world.load(world.second, "second");
  world.load(apart, "apart");
  world.call(apart);
  world.save_with_dump();
  const std::vector<std::uint64_t> found = world.decoded()[1000];
  CHECK(std::ranges::count(found, apart.base) == std::ranges::count(world.truth[1000], apart.base));
  CHECK(std::ranges::count(found, heap) == 0);
  CHECK(contains(world.summary(".warnings"), "2 functions share addresses"));
}

TEST_CASE("a jitdump that is cut anywhere gives its whole functions, and a warning") {
  Jit world(Arch::x86);
  world.load(world.first, "first");
  world.call(world.first);
  const std::size_t whole = world.dump.size();
  world.load(world.second, "second");
  world.save_with_dump();
  for (std::size_t size = 1; size < world.dump.size(); size += 13) {
    CAPTURE(size);
    world.folder.write(
        "symfs/tmp/jit-1000.dump",
        std::string(world.dump.begin(), world.dump.begin() + static_cast<std::ptrdiff_t>(size)));
    CHECK((world.summary(".gap_counts") == "{}") == (size >= whole));
  }
  world.folder.write("symfs/tmp/jit-1000.dump", std::string(world.dump.begin(), world.dump.end() - 1));
  CHECK(contains(world.summary(".warnings"), "jit-1000.dump: is cut short"));
}

TEST_CASE("a perf map names the addresses that the trace has in code that is missing") {
  for (const Arch arch : both_archs) {
    CAPTURE(arch);
    Jit world(arch);
    world.call(world.first);
    world.save();
    world.folder.write(
        "symfs/tmp/perf-1000.map",
        fmt::format("{0:x} 100 stale\r\nnonsense\r\n{0:#x} 0x80 int Main.run(long)\r\n", heap));
    CHECK(contains(world.output("decode --show branches"), "int Main.run(long)+0x0"));
    CHECK(contains(world.summary(".warnings"), "jit-1000.dump: not found"));
  }
}

}  // namespace
}  // namespace tracedec::test
