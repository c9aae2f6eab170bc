// Mach-O files and dSYMs that clang, lld and dsymutil build, against llvm-symbolizer and llvm-nm.

#include <algorithm>
#include <map>

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "apple/bundle_writer.h"
#include "recorded/recorded.h"

namespace tracedec::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using Stacks = std::vector<std::string>;

constexpr std::uint64_t linked_at = 0x100000000;
constexpr std::uint64_t loaded_at = 0x104a84000;

constexpr std::string_view source = R"(
extern "C" int outside(int);
volatile int sink;
namespace deep {
inline __attribute__((always_inline)) void inner(int x) { sink = x * 7; }
inline __attribute__((always_inline)) void outer(int x) {
  sink = x;
  inner(x + sink);
  sink = 2;
}
__attribute__((noinline)) void work(int x) {
  for (int i = 0; i < x; i++) outer(i);
}
}
extern "C" {
static __attribute__((noinline)) int hidden(int x) { return outside(x) + sink; }
__attribute__((noinline)) int _under(int x) { return hidden(x) + hidden(sink); }
}
int main(int count, char**) {
  deep::work(count);
  return _under(count) + 1;
}
)";

struct Build {
  Build(const ScratchFolder& folder, const std::string& processor, int dwarf) {
    const fs::path home = folder / fmt::format("{}-{}", processor, dwarf);
    binary = home / "app";
    dsym = binary + ".dSYM";
    fs::create_directory(home);
    shell_output(
        fmt::format("cd {0} && clang++-19 -target {1}-apple-macos13 -O2 -gdwarf-{2} -c {3} -o app.o && "
                    "ld64.lld-19 -arch {1} "
                    "-platform_version macos 13 13 -undefined dynamic_lookup app.o -o app && dsymutil-19 app",
                    word(home), processor, dwarf, word(folder.write("app.cpp", source))));
    uuid =
        split(shell_output("llvm-dwarfdump-19 --uuid " + word(binary) + " | tr -d - | tr A-F a-f"), ' ')[1];
    for (const std::string& line :
         split(shell_output("llvm-objdump-19 -d -j __text " + word(binary) + " | grep -E '^[0-9a-f]+:'")))
      addresses.push_back(hex(line));
  }

  /// A sample at each instruction.
  BundlePlan plan(const std::string& path = "/Applications/App.app/Contents/MacOS/app") const {
    BundlePlan plan{.images = {{path, uuid, loaded_at}}};
    for (const std::uint64_t address : addresses)
      plan.samples.push_back({1000 * (plan.samples.size() + 1), {address - linked_at + loaded_at}});
    return plan;
  }

  Stacks truth() const {
    Stacks stacks;
    for (const auto& frames : symbolized(dwarf_file(), addresses)) {
      std::string& stack = stacks.emplace_back();
      for (const SourceFrame& frame : frames) {
        // In the padding between functions there is only a symbol.
        stack += frame.line == 0 ? frame.function + ';'
                                 : fmt::format("{} {}:{};", frame.function, frame.file, frame.line);
      }
    }
    return stacks;
  }

  std::string dwarf_file() const { return dsym + "/Contents/Resources/DWARF/app"; }

  std::string binary;
  std::string dsym;
  std::string uuid;
  std::vector<std::uint64_t> addresses;
};

struct Builds {
  ScratchFolder folder;
  Build arm{folder, "arm64", 5};
  Build old_arm{folder, "arm64", 4};
  Build intel{folder, "x86_64", 4};
  Build new_intel{folder, "x86_64", 5};
};

const Builds& builds() {
  static const Builds all;
  return all;
}

Stacks stacks_from(const std::string& arguments) {
  Stacks stacks;
  for (const json& sample : objects_from("inline-synth " + arguments)) {
    std::string& stack = stacks.emplace_back();
    for (const json& frame : sample["stack"]) {
      stack += frame["function"].get<std::string>();
      if (frame["line"].is_number() && frame["line"] != 0)
        stack += fmt::format(" {}:{}", frame["file"].get<std::string>(), frame["line"].get<int>());
      stack += ';';
    }
  }
  return stacks;
}

void place(const fs::path& from, const fs::path& to) {
  fs::create_directories(to.parent_path());
  fs::copy(from, to, fs::copy_options::recursive);
}

void make_fat(const std::string& first, const std::string& second, const fs::path& to,
              const char* flags = "") {
  fs::create_directories(to.parent_path());
  shell_output(
      fmt::format("llvm-lipo-19 -create {} {} {} -output {}", flags, word(first), word(second), word(to)));
}

TEST_CASE("inlined frames from a dSYM are those of llvm-symbolizer") {
  for (const Build* build : {&builds().arm, &builds().old_arm, &builds().intel, &builds().new_intel}) {
    CAPTURE(build->binary);
    const ScratchFolder folder;
    const Stacks truth = build->truth();
    CHECK(std::ranges::any_of(truth, [](const std::string& stack) { return split(stack, ';').size() == 3; }));
    CHECK(stacks_from(write_bundle(folder / "a.trace", build->plan(build->binary))) == truth);
  }
}

TEST_CASE("a binary and its dSYM are found, and packed, wherever they are kept") {
  const Build& build = builds().arm;
  const ScratchFolder folder;
  const std::string bundle = write_bundle(folder / "here/a.trace", build.plan());
  std::string options = "--debug-dir " + word(folder / "kept");
  bool has_code = true;
  SUBCASE("below --symfs, with the dSYM beside the app") {
    place(build.binary, folder / "kept/Applications/App.app/Contents/MacOS/app");
    place(build.dsym, folder / "kept/Applications/App.app.dSYM");
    options = "--symfs " + word(folder / "kept");
  }
  SUBCASE("under other names, deep in --debug-dir, beside another build and a loop") {
    place(builds().old_arm.binary, folder / "kept/app");
    place(build.binary, folder / "kept/a/b/renamed");
    place(build.dsym, folder / "kept/c/x.xcarchive/dSYMs/other.dSYM");
    fs::create_directory_symlink(folder / "kept", folder / "kept/a/loop");
  }
  SUBCASE("beside the recording") {
    place(build.binary, folder / "here/app-1.2");
    place(build.dsym, folder / "here/v1.dSYM");
    options.clear();
  }
  SUBCASE("a dSYM alone") {
    place(build.dsym, folder / "kept/sub/x.dSYM");
    has_code = false;
  }
  SUBCASE("in a zip file") {
    shell_output(fmt::format("cd {} && cmake -E tar cf {} --format=zip app app.dSYM",
                             word(fs::path(build.binary).parent_path()), word(folder / "kept")));
  }
  SUBCASE("given with --image") { options = "--image " + word(build.binary); }

  const Stacks truth = build.truth();
  const std::string pack = word(folder / "pack.tar.zst");
  REQUIRE(run("pack" + bundle + options + " -o " + pack).status == 0);
  for (const std::string& input : {bundle + options, pack}) {
    CHECK(stacks_from(input) == truth);
    const json images = json::parse(run("info --format json " + input).out)["images"];
    REQUIRE(images.size() == 1);
    CHECK(images[0]["status"] == "found");
    const std::string listing = run("report --function hidden " + input).out;
    CHECK(contains(listing, "hidden"));
    CHECK(contains(listing, "outside@plt") == has_code);
    CHECK(contains(listing, "ret\n") == has_code);
  }
}

TEST_CASE("the UUID picks the slice of a fat binary and of a fat dSYM") {
  const ScratchFolder folder;
  make_fat(builds().arm.binary, builds().intel.binary, folder / "app");
  make_fat(builds().arm.dwarf_file(), builds().intel.dwarf_file(),
           folder / "app.dSYM/Contents/Resources/DWARF/app", "-fat64");
  for (const auto& [build, call] : {std::pair(&builds().arm, "bl "), std::pair(&builds().intel, "call ")}) {
    const std::string bundle = write_bundle(folder / "a.trace", build->plan(folder / "app"));
    CHECK(stacks_from(bundle) == build->truth());
    CHECK(contains(run("report --function main" + bundle).out, call));
  }
}

TEST_CASE("without a dSYM, names are those of llvm-nm, and stripped functions keep their bounds") {
  for (const Build* build : {&builds().arm, &builds().intel}) {
    const ScratchFolder folder;
    place(build->binary, folder / "app");
    std::map<std::uint64_t, std::string> names;
    for (const std::string& line : split(shell_output("llvm-nm-19 " + word(build->binary) +
                                                      " | sed -n 's/ [Tt] _/ /p' | llvm-cxxfilt-19")))
      names[hex(line)] = line.substr(line.find(' ') + 1);
    Stacks named;
    Stacks stripped;
    for (const std::uint64_t address : build->addresses) {
      const auto& [start, name] = *std::prev(names.upper_bound(address));
      named.push_back(name + ';');
      stripped.push_back(name == "hidden" || name == "hidden(int)" ? fmt::format("app+{:#x};", start)
                                                                   : name + ';');
    }
    CHECK(std::ranges::count(named, "_under;") > 0);
    CHECK(std::ranges::count(named, "deep::work(int);") > 0);
    CHECK(named != stripped);
    const std::string bundle = write_bundle(folder / "a.trace", build->plan(folder / "app"));
    CHECK(stacks_from(bundle) == named);
    shell_output("llvm-strip-19 -x " + word(folder / "app"));
    CHECK(stacks_from(bundle) == stripped);
  }
}

TEST_CASE("a file of another UUID is refused by name") {
  const Build& build = builds().arm;
  const Build& other = builds().old_arm;
  const ScratchFolder folder;
  const std::string bundle = write_bundle(folder / "a.trace", build.plan(folder / "app"));
  place(other.dsym, folder / "app.dSYM");
  SUBCASE("the binary") {
    place(other.binary, folder / "app");
    CHECK(stacks_from(bundle) == Stacks(build.addresses.size(), "[unknown];"));
    CHECK(json::parse(run("info --format json" + bundle).out)["images"][0]["status"] == "wrong-image");
  }
  SUBCASE("the dSYM") {
    place(build.binary, folder / "app");
    CHECK(stacks_from(bundle).back() == "main;");
  }
  CHECK(contains(run("report" + bundle).err, "has UUID " + other.uuid));
}

TEST_CASE("without a UUID, a thin file is taken by its name and a fat one is refused") {
  const Build& build = builds().arm;
  const ScratchFolder folder;
  const std::string table = fmt::format(
      R"(<?xml version="1.0"?><trace-query-result><node><schema name="time-profile"><col><mnemonic>time</mnemonic></col>
      <col><mnemonic>weight</mnemonic></col><col><mnemonic>stack</mnemonic></col></schema><row><sample-time>1</sample-time>
      <weight>1</weight><backtrace><frame name="{0:#x}" addr="{0:#x}"><binary name="app" load-addr="{1:#x}"/></frame>
      </backtrace></row></node></trace-query-result>)",
      build.addresses.back() - linked_at + loaded_at + 1, loaded_at);
  const std::string input = word(folder.write("table.xml", table)) + " --debug-dir " + word(folder / "kept");
  make_fat(build.binary, builds().intel.binary, folder / "kept/app");
  CHECK(contains(run("report " + input).err, "no UUID says which slice ran"));
  place(build.dsym, folder / "kept/app.dSYM");
  CHECK(stacks_from(input) == Stacks{build.truth().back()});
}

TEST_CASE("--image puts a Mach-O file's __TEXT at an address") {
  const Build& build = builds().intel;
  const ScratchFolder folder;
  BundlePlan plan = build.plan();
  plan.images.clear();
  const std::string bundle = write_bundle(folder / "a.trace", plan);
  const auto given = [&](const std::string& file) {
    return fmt::format("{} --image {}@{:#x}", bundle, word(file), loaded_at);
  };
  CHECK(stacks_from(given(build.binary)) == build.truth());
  CHECK(stacks_from(given(build.dsym)) == build.truth());
  CHECK(contains(run("report --function main" + given(build.binary)).out, "call "));

  make_fat(builds().arm.binary, build.binary, folder / "fat");
  place(build.dsym, folder / "fat.dSYM");
  const Finished refused = run("report" + given(folder / "fat"));
  CHECK(refused.status == 1);
  const std::size_t end = refused.err.find(" for x86_64");
  REQUIRE(end != std::string::npos);
  const std::size_t start = refused.err.rfind(' ', end - 1) + 1;
  CHECK(stacks_from(given(refused.err.substr(start, end - start))) == build.truth());
}

TEST_CASE("a damaged Mach-O file costs no sample") {
  const Build& build = builds().arm;
  const ScratchFolder folder;
  const std::string bundle = write_bundle(folder / "a.trace", build.plan(folder / "app"));
  const std::string whole = read_file(build.binary);
  for (std::size_t at = 4; at < 1100; at += 28) {
    CAPTURE(at);
    folder.write("app", at % 3 == 0 ? whole.substr(0, at) : std::string(whole).replace(at, 8, 8, '\xff'));
    CHECK(stacks_from(bundle).size() == build.addresses.size());
  }
}

}  // namespace
}  // namespace tracedec::test
