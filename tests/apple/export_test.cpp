// The tables of samples in exports, and the table of contents.

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "exports.h"
#include "support/text.h"

namespace tracedec::test::xctrace {
namespace {

using nlohmann::json;

std::string sample(std::string_view stack, std::string_view weight = "<weight>1000</weight>") {
  return fmt::format(R"(<row><sample-time fmt="1.234,5">500</sample-time>{}<core>3</core>{}{}</row>)",
                     thread(9), weight, stack);
}

std::string profile(std::string_view rows, std::string_view schema = "time-profile") {
  return table(schema, "time thread core weight stack", rows);
}

std::string backtrace(const std::string& frames) { return "<backtrace>" + frames + "</backtrace>"; }

std::vector<json> samples_of(const Export& input, const std::string& options = "") {
  return objects_from("inline-synth " + options + input.path);
}

std::string counters(std::string_view weight) {
  return document(
      table("counters-profile", "time thread core stack weight counters-array",
            sample(fmt::format("{}<pmc-events fmt=\"(1\u00a0200), (34)\">1200 34</pmc-events>", weight),
                   backtrace(frame("f", 0x101)))));
}

std::string toc(std::string_view attributes, int pid = 7) {
  return fmt::format(
      R"(<trace-toc><run number="1"><processes><process pid="{}"/></processes><data>)"
      R"(<table schema="tick"/><table schema="counters-profile" {}/></data></run></trace-toc>)",
      pid, attributes);
}

constexpr std::string_view by_timer =
    R"(trigger="time" pmc-events="&quot;LOADS&quot; &quot;L1 MISSES&quot;")";

TEST_CASE("every shape of stack gives the true address of the leaf") {
  const std::string frames = frame("f", 0x101) + frame("main", 0x204);
  const auto addresses = [](std::uint64_t leaf) {
    return fmt::format(
        "<backtrace fmt=\"f \u2190 (1 other frame)\"><process><pid>7</pid></process><text-addresses>{}"
        "</text-addresses><text-addresses>{} 0</text-addresses></backtrace>",
        load_address + leaf, load_address + 0x204);
  };
  for (const auto& [stack, caller] : std::vector<std::pair<std::string, std::string>>{
           {addresses(0x100), "0x100000204"},
           {addresses(0x101), "0x100000204"},
           {backtrace(frames), "main"},
           {backtrace(frame("f", 0x101, "x86_64") + frame("main", 0x203, "x86_64")), "main"},
           {"<tagged-backtrace>" + backtrace(frames) + "<uint64>0</uint64></tagged-backtrace>", "main"},
           {"<tagged-backtrace>" + frames + "</tagged-backtrace>", "main"}}) {
    CAPTURE(stack);
    const Export input(document(profile(sample(stack))));
    const json first = samples_of(input).at(0);
    CHECK(first["ip"] == "0x100000100");
    CHECK(first["time"] == 500);
    CHECK(first["cpu"] == 3);
    CHECK(first["pid"] == 7);
    CHECK(first["tid"] == 9);
    CHECK(first["comm"] == "worker");
    CHECK(input.folded("--weight time") == caller + ";f 1000\n");
  }
}

TEST_CASE("raw samples have a column for what took them, and --image names them") {
  const ScratchFolder folder;
  const std::string image = folder / "image";
  // The call is the last instruction of its function.
  const auto source = folder.write("image.s", R"(
    .type caller, @function; caller: .fill 16, 1, 0x90; .size caller, 16
    .type leaf, @function; leaf: .fill 16, 1, 0x90; .size leaf, 16
  )");
  shell_output(fmt::format(
      "clang-19 --target=x86_64-linux -fuse-ld=lld -nostdlib -static -Wl,-e,0,-Ttext=0x400000 {} -o {}",
      word(source), word(image)));
  const auto raw = [](std::string_view callers, std::string_view kind) {
    return fmt::format(
        "<row><sample-time>5</sample-time>{}<sentinel/><kperf-bt><text-addresses>{}</text-addresses>"
        R"(<text-address>4194324</text-address></kperf-bt><time-sample-kind fmt="{}">0</time-sample-kind></row>)",
        thread(9), callers, kind);
  };
  const Export input(
      document(table("time-sample", "time thread cp-kernel-callstack cp-user-callstack sample-type",
                     raw("4194320 0", "Timer Fired") + raw("4194324 4194320", "Stackshot"))));
  CHECK(samples_of(input).at(0)["ip"] == "0x400014");
  CHECK(input.folded() == "0x400010;0x400014 2\n");
  CHECK(input.folded("--weight timer-fired --image " + word(image)) == "caller;leaf 1\n");
}

TEST_CASE("inlined frames are told from recursion") {
  const std::string pair = frame("helper", 0x304) + frame("walk", 0x304);
  const Export input(
      document(profile(sample(backtrace(frame("tiny", 0x101) + frame("f", 0x101) + frame("f", 0x124) +
                                        frame("f", 0x124) + pair + pair + frame("main", 0x204))))));
  CHECK(input.folded() == "main;walk;helper_[i];walk;helper_[i];f;f;f;tiny_[i] 1\n");
}

TEST_CASE("Rust names lose their hashes and escapes") {
  const Export input(
      document(profile(sample(backtrace(frame("_$LT$a..B$u20$as$u20$C$GT$::d::h0123456789abcdef", 0x101))))));
  CHECK(input.folded("--full-names") == "<a::B as C>::d 1\n");
}

TEST_CASE("ids reach across nodes, and start again with each root") {
  const auto defining = [](std::string_view name, std::string_view id) {
    return sample(fmt::format(R"(<backtrace id="{}">{}</backtrace>)", id, frame(name, 0x101)),
                  R"(<cycle-weight id="2">70</cycle-weight>)");
  };
  const auto referring = [](std::string_view id) {
    return sample(fmt::format(R"(<backtrace ref="{}"/>)", id), R"(<cycle-weight ref="2"/>)");
  };
  const Export input(document(profile(defining("f", "1"), "other") + profile(referring("1"), "cpu-profile") +
                              "<node>" + referring("1") + "</node>") +
                     document(profile(defining("g", "1") + referring("1") + defining("h", "99999999999") +
                                          referring("99999999999"),
                                      "cpu-profile")) +
                     document(profile(referring("1"), "cpu-profile")));
  CHECK(input.folded() == "f 140\ng 140\nh 140\n");
  const std::string messages = run("report" + input.path).err;
  CHECK(contains(messages, "the other table is left out"));
  CHECK(contains(messages, "1 file-damaged"));
}

TEST_CASE("an export opens after blank lines, and as UTF-16 that says it is UTF-8") {
  std::string text = document(profile(sample("<sentinel/>")));
  text.insert(text.find("?>"), R"( encoding="UTF-8")");
  CHECK(Export("\xef\xbb\xbf\r\n  " + text).folded() == "[unknown] 1\n");
  std::string wide = "\xff\xfe";
  for (const char letter : text) wide += {letter, '\0'};
  CHECK(Export(wide).folded() == "[unknown] 1\n");
}

TEST_CASE("a row past a limit is a gap, and the next is read") {
  const std::string nested = repeated("<a>", 1001);
  const std::string filler(9 << 20, 'x');
  for (const std::string& bad : {nested, "<a>" + filler, "<a b='" + filler}) {
    const Export input(document(profile(sample("<sentinel/>") + "<row>" + bad + sample("<sentinel/>"))));
    CHECK(input.folded() == "[unknown] 2\n");
    CHECK(contains(run("report" + input.path).err, "1 over-limit"));
  }
}

TEST_CASE("samples without a stack count") {
  const Export input(document(profile(sample("<sentinel/>") + sample("<tagged-backtrace/>"))));
  CHECK(input.folded() == "[unknown] 2\n");
}

TEST_CASE("counters are named by a table of contents that fits") {
  const Export input(counters("<weight>1000</weight>"));
  const json plain{{"counter0", 1200}, {"counter1", 34}};
  const json named{{"LOADS", 1200}, {"L1 MISSES", 34}};
  CHECK(samples_of(input).at(0)["counters"] == plain);
  CHECK(input.folded("--weight counter1") == "f 34\n");

  input.folder.write("short.xml", toc(R"(trigger="time" pmc-events="&quot;A&quot;")"));
  input.folder.write("pmi.xml", toc(R"(trigger="pmi" pmc-events="&quot;A&quot; &quot;B&quot;")"));
  CHECK(samples_of(input).at(0)["counters"] == plain);
  CHECK(contains(run("report --toc " + word(input.folder / "short.xml") + input.path).err,
                 "lists no counters-profile"));
  CHECK(contains(run("report --toc" + input.path + input.path).err, "is no table of contents"));

  const ScratchFolder elsewhere;
  shell_output("zstd -q " + word(elsewhere.write("packed", toc(by_timer))));
  CHECK(samples_of(input, "--toc " + word(elsewhere / "packed.zst")).at(0)["counters"] == named);
  CHECK(samples_of(input, "--toc " + word(elsewhere.write("toc.xml", toc(by_timer)))).at(0)["counters"] ==
        named);
  const std::string far_pack = word(elsewhere / "far.pack");
  REQUIRE(run("pack -o " + far_pack + " --toc " + word(elsewhere / "toc.xml") + input.path).status == 0);
  CHECK(objects_from("report " + far_pack).at(0)["counters"] == named);

  input.folder.write("another.xml", toc(R"(trigger="time" pmc-events="&quot;A&quot; &quot;B&quot;")", 8));
  input.folder.write("right.xml", toc(by_timer));
  CHECK(input.folded("--weight 'L1 MISSES'") == "f 34\n");
  const std::string pack = word(elsewhere / "pack");
  REQUIRE(run("pack -o " + pack + input.path).status == 0);
  CHECK(objects_from("report " + pack).at(0)["counters"] == named);

  input.folder.write("rival.xml", toc(R"(trigger="time" pmc-events="&quot;A&quot; &quot;B&quot;")"));
  CHECK(samples_of(input).at(0)["counters"] == plain);
}

TEST_CASE("the event that triggers samples is a weight") {
  const Export input(counters("<pmc-event>5000</pmc-event>"));
  CHECK(input.folded("--weight pmi-event") == "f 5000\n");
  input.folder.write(
      "toc.xml",
      toc(R"(trigger="pmi" pmi-event="&quot;STORES&quot;" pmi-threshold="5000" pmc-events="A B")"));
  CHECK(samples_of(input).at(0)["counters"] == json{{"STORES", 5000}, {"A", 1200}, {"B", 34}});
  CHECK(contains(run("report --weight time" + input.path).err, "has no time"));
}

TEST_CASE("what cannot be read is refused with advice") {
  for (const auto& [text, advice] : std::vector<std::pair<std::string, std::string>>{
           {toc(by_timer), R"(--xpath '/trace-toc/run[@number="1"]/data/table[@schema="counters-profile"]')"},
           {document(profile(sample("<sentinel/>"), "os-log")),
            "the schema os-log is not known; export one of: processor-trace-intervals, "},
           {document(profile("")), "the time-profile table has no rows"},
           {document(""), "check the --xpath"},
           {R"(<!DOCTYPE a [<!ENTITY b "c">]><trace-query-result>&b;</trace-query-result>)",
            "not a recording"}}) {
    const Export input(text);
    const Finished refused = run("report" + input.path);
    CAPTURE(refused.err);
    CHECK(refused.status == 1);
    CHECK(contains(refused.err, advice));
  }
}

}  // namespace
}  // namespace tracedec::test::xctrace
