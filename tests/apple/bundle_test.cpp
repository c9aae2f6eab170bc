// .trace bundles: written here, and the two that Instruments saved for speedscope's tests.

#include "formats/apple/bundle.h"

#include <cstdlib>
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
using Shape = BundlePlan::Shape;

const std::string table_folder = "a.trace/corespace/run1/core/stores/indexed-store-1/";

/// Samples at the first and last bytes of functions, and a call that ends its function, show any bias.
BundlePlan plan_of(Shape shape = Shape::version_16) {
  return {.shape = shape,
          .images = {{"/bin/app",
                      "0123456789abcdef0123456789abcdef",
                      0x100004000,
                      {{"_main", 0x100, 16, 5}, {"__Z4spini", 0x110, 16, 9}, {"_next", 0x120, 16, 12}}},
                     {"/usr/lib/dyld",
                      "fedcba9876543210fedcba9876543210",
                      0x180020000,
                      {{"_start", 0x40, 16}},
                      0,
                      shape != Shape::version_10}},
          .samples = {{1'000'000, {0x100004110, 0x100004110, 0x180020048}, 501, 3},
                      {2'000'000, {0x10000411f, 0x100004110, 0x180020048}, 501, 4},
                      {3'000'000, {0x100004120, 0x180020048}, 502},
                      {4'000'000, {}, 502}}};
}

constexpr std::string_view folded = "[unknown] 1\nstart;main;spin(int) 2\nstart;next 1\n";

std::string fold(const std::string& input) {
  return run("export --to folded --weight samples -o - " + input).out;
}

json summary_of(const ScratchFolder& folder, const std::string& input) {
  CHECK(run(fmt::format("report {} --summary {}", input, word(folder / "summary"))).status == 0);
  return json::parse(read_file(folder / "summary"));
}

TEST_CASE("each shape of bundle gives its stacks, times, threads, cores and lines") {
  for (const Shape shape : {Shape::version_10, Shape::unbiased, Shape::version_16, Shape::tagged}) {
    CAPTURE(static_cast<int>(shape));
    const ScratchFolder folder;
    BundlePlan plan = plan_of(shape);
    plan.compressed = shape != Shape::unbiased;
    const std::string bundle = write_bundle(folder / "a.trace", plan);
    CHECK(fold(bundle) == folded);
    const std::vector<json> samples = objects_from("inline-synth" + bundle);
    REQUIRE(samples.size() == 4);
    CHECK(samples[1]["ip"] == "0x10000411f");
    CHECK(samples[1]["cpu"] == 4);
    CHECK(samples[1]["pid"] == 77);
    CHECK(samples[1]["tid"] == 501);
    CHECK(samples[1]["comm"] == "worker");
    CHECK(samples[2]["comm"] == "app");
    CHECK(samples[1]["stack"][0]["file"] == "code.c");
    CHECK(samples[1]["stack"][0]["line"] == 9);
    CHECK(samples[1]["stack"][1]["line"] == 5);
    const json top = objects_from("report --time 0.0015,0.0025" + bundle).at(0);
    CHECK(top["name"] == "spin(int)");
    CHECK(top["image"] == "/bin/app");
    CHECK(top["self_time_ns"] == 1'000'000);
  }
}

TEST_CASE("time-sample serves where there is no time-profile") {
  const ScratchFolder folder;
  BundlePlan plan = plan_of();
  plan.schemas = {"time-sample"};
  // Some lists of callers begin with the program counter.
  plan.samples[0].stack = {0x100004114, 0x100004114, 0x100004110, 0x180020048};
  plan.samples.push_back({5'000'000, {0x100004120}, 502, UINT32_MAX});
  CHECK(fold(write_bundle(folder / "a.trace", plan)) == folded);
}

TEST_CASE("an address belongs to the image that was there at the time") {
  const ScratchFolder folder;
  const BundlePlan plan{
      .images = {{"/second", std::string(32, '2'), 0x200000, {{"_late", 0, 16}}},
                 {"/first", std::string(32, '1'), 0x200000, {{"_early", 0, 16}}, 2'500'000}},
      .samples = {{1'000'000, {0x200004}}, {2'000'000, {0x200004}}, {3'000'000, {0x200004}}}};
  CHECK(fold(write_bundle(folder / "a.trace", plan)) == "early 2\nlate 1\n");
}

TEST_CASE("a bundle is read from a zip file, from standard input and from a pack") {
  const ScratchFolder folder;
  const std::string bundle = write_bundle(folder / "in/größe.trace", plan_of());
  // It sorts first, and looks like a bundle.
  folder.write("in/__MACOSX/größe.trace/corespace/._run1", "attributes");
  const std::string zip = word(folder / "a.zip");
  shell_output(
      fmt::format("cd {} && LC_ALL=C.UTF-8 cmake -E tar cf {} --format=zip *", word(folder / "in"), zip));
  CHECK(fold(zip) == folded);
  CHECK(fold("- < " + zip) == folded);
  REQUIRE(run("pack" + bundle + "-o " + word(folder / "pack")).status == 0);
  CHECK(fold(word(folder / "pack")) == folded);

  fs::resize_file(folder / "a.zip", fs::file_size(folder / "a.zip") / 2 + 1);
  CHECK(contains(run("report " + zip).err, "the archive is cut short"));
}

TEST_CASE("of several runs the last is read") {
  const ScratchFolder folder;
  BundlePlan plan = plan_of();
  plan.run = 9;
  plan.samples.resize(1);
  write_bundle(folder / "a.trace", plan);
  plan = plan_of();
  plan.run = 10;
  const std::string bundle = write_bundle(folder / "a.trace", plan);
  CHECK(fold(bundle) == folded);
  CHECK(contains(run("report" + bundle).err, "holds 2 runs, and only run 10 is read"));
}

TEST_CASE("tables that only xctrace can read come with its command") {
  const ScratchFolder folder;
  BundlePlan plan = plan_of();
  plan.run = 2;
  plan.schemas = {"cpu-profile"};
  const Finished refused = run("report" + write_bundle(folder / "my run.trace", plan));
  CHECK(refused.status == 1);
  CHECK(contains(refused.err,
                 R"(xctrace export --input 'my run.trace' --xpath '/trace-toc/run[@number="2"]/data/)"
                 R"(table[@schema="cpu-profile"]' --output cpu-profile.xml)"));

  plan.schemas = {"time-profile", "processor-trace-intervals", "processor-trace-gaps", "counters-profile"};
  const Finished warned = run("report" + write_bundle(folder / "b.trace", plan));
  CHECK(warned.status == 0);
  CHECK(contains(warned.out, "spin(int)"));
  CHECK(contains(warned.err,
                 R"(intervals"] | /trace-toc/run[@number="2"]/data/table[@schema="processor-trace-gaps"]')"));
  CHECK(contains(warned.err, "xctrace export --input b.trace --toc --output toc.xml && "));

  plan.schemas = {"os-log"};
  CHECK(contains(run("report" + write_bundle(folder / "c.trace", plan)).err, "--input c.trace --toc"));
}

TEST_CASE("damage to a bundle loses only what it touches") {
  const ScratchFolder folder;
  BundlePlan plan = plan_of();
  plan.compressed = false;
  const std::string bundle = write_bundle(folder / "a.trace", plan);
  SUBCASE("rows that are cut short") {
    fs::resize_file(folder / (table_folder + "bulkstore"), 4096 + 2 * 40 + 7);
    CHECK(fold(bundle) == "start;main;spin(int) 2\n");
    const json gap = summary_of(folder, bundle)["gaps"].at(0);
    CHECK(gap["cause"] == "file-truncated");
    CHECK(gap["offset"] == 4096 + 2 * 40);
    CHECK(run("report --strict" + bundle).status == 3);
  }
  SUBCASE("a stack that is not there") {
    const std::string name = table_folder + "bulkstore";
    folder.write(name, read_file(folder / name).replace(4096 + 2 * 40 + 36, 4, "\0\0\0\1", 4));
    CHECK(fold(bundle) == "[unknown] 2\nstart;main;spin(int) 2\n");
    CHECK(summary_of(folder, bundle)["gaps"].at(0)["offset"] == 4096 + 2 * 40);
  }
  SUBCASE("no descriptor, as in Instruments 8") {
    plan = plan_of(Shape::version_10);
    plan.schemas = {"tick", "time-profile"};
    write_bundle(folder / "a.trace", plan);
    fs::remove(folder / (table_folder + "bulkstore_descriptor"));
    CHECK(fold(bundle) == folded);
  }
  SUBCASE("no symbols") {
    fs::resize_file(folder / "a.trace/form.template", 100);
    CHECK(summary_of(folder, bundle)["samples"] == 4);
    CHECK(contains(run("report" + bundle).err, "form.template is missing or damaged"));
  }
  SUBCASE("anywhere") {
    for (const auto& entry : fs::recursive_directory_iterator(folder / "a.trace")) {
      if (!entry.is_regular_file()) continue;
      const std::string whole = read_file(entry);
      for (std::size_t at = 0; at + 4 <= std::min<std::size_t>(whole.size(), 1200); at += 13) {
        folder.write(entry.path().native(), std::string(whole).replace(at, 4, 4, '\xff'));
        const auto recording = apple::read_bundle_by(apple::BundleAccess::direct, folder / "a.trace", {});
        INFO(entry.path().native(), " at ", at);
        REQUIRE(recording);
        CHECK((recording->samples == 4 || !recording->losses.empty()));
      }
      folder.write(entry.path().native(), whole);
    }
  }
}

/// Makes a script the only program on PATH.
class MockXcrun {
 public:
  MockXcrun(const ScratchFolder& folder, const std::string& script) {
    fs::permissions(folder.write("bin/xcrun", "#!/bin/sh\n" + script), fs::perms::owner_all);
    setenv("PATH", (folder / "bin").c_str(), 1);
  }
  MockXcrun(const MockXcrun&) = delete;
  MockXcrun& operator=(const MockXcrun&) = delete;
  ~MockXcrun() { setenv("PATH", path_.c_str(), 1); }

 private:
  std::string path_ = shell_output("printf %s \"$PATH\"");
};

TEST_CASE("xctrace exports the most detailed table of the last run") {
  const ScratchFolder folder;
  write_bundle(folder / "it's.trace", plan_of());
  const MockXcrun xcrun(folder, R"sh(
[ "$1 $2 $3 $5" = "xctrace export --input --output" ] && [ -d "$4/corespace" ] || exit 1
case "$7 $8" in
'--toc ') echo '<trace-toc><run number="1"><data><table schema="counters-profile"/></data></run><run number="2"><data>
  <table schema="time-profile"/><table schema="cpu-profile"/></data></run></trace-toc>' > "$6" ;;
'--xpath /trace-toc/run[@number="2"]/data/table[@schema="cpu-profile"]') echo '<?xml version="1.0"?>
  <trace-query-result><node><schema name="cpu-profile"><col><mnemonic>time</mnemonic></col>
  <col><mnemonic>weight</mnemonic></col><col><mnemonic>stack</mnemonic></col></schema>
  <row><sample-time id="1">5</sample-time><cycle-weight id="2">700</cycle-weight>
  <backtrace id="3"><frame id="4" name="exported" addr="0x1001"/></backtrace></row>
  </node></trace-query-result>' > "$6" ;;
*) exit 1 ;;
esac
)sh");
  const auto recording = apple::read_bundle_by(apple::BundleAccess::xctrace, folder / "it's.trace", {});
  REQUIRE(recording);
  std::vector<std::string> samples;
  recording->sample_source.for_each([&](const RecordedSample& sample) {
    samples.push_back(fmt::format("{} {}", sample.places.front()->names.at(0).function, sample.period));
  });
  CHECK(samples == std::vector<std::string>{"exported 700"});
  CHECK(contains(recording->warnings.at(0), "only run 2"));
  CHECK(std::ranges::count(recording->companions, "form.template") == 1);
}

TEST_CASE("if xctrace fails, the bundle is read without it") {
  const ScratchFolder folder;
  write_bundle(folder / "a.trace", plan_of());
  const MockXcrun xcrun(folder, "echo 'xcrun: error: unable to find utility' >&2; exit 72");
  const auto recording = apple::read_bundle_by(apple::BundleAccess::xctrace, folder / "a.trace", {});
  REQUIRE(recording);
  CHECK(recording->samples == 4);
  CHECK(contains(recording->warnings.at(0), "unable to find utility"));
}

TEST_CASE("bundles that Instruments saved" * doctest::skip(no_outside_recordings())) {
  for (const auto& [version, rows] : std::map<std::string, std::uint64_t>{{"9.3.1", 4646}, {"10.0", 113}}) {
    const std::string zip = word(outside_recording(
        fmt::format("apple/speedscope/instruments-{}-simple-time-profile.trace.zip", version)));
    std::uint64_t samples = 0;
    for (const json& row : objects_from("report " + zip)) samples += row["self_samples"].get<std::uint64_t>();
    CHECK(samples == rows);
    CHECK(contains(fold(zip), version == "10.0" ? "start;[unknown];UIApplicationMain;GSEventRunModal;"
                                                : "start;main;delta();alpha() "));
  }
}

}  // namespace
}  // namespace tracedec::test
