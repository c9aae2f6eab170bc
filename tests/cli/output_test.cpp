// What the commands print, against truth.json and perf.

#include <algorithm>
#include <map>
#include <set>

#include <doctest/doctest.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "generator/pt_perf_file.h"
#include "support/program.h"
#include "support/truth.h"

namespace tracedec::test {
namespace {

using nlohmann::json;
using Lines = std::vector<std::string>;

json summary(const std::string& arguments) {
  return json::parse(output("decode --show none --summary -" + arguments));
}

std::vector<json> objects(const std::string& command) {
  std::vector<json> parsed;
  for (const std::string& line : split(shell_output(command))) parsed.push_back(json::parse(line));
  return parsed;
}

/// `awk_program` brings perf's padded columns into our form.
std::string perf_script(std::string_view name, std::string_view options, const std::string& awk_program) {
  return shell_output(fmt::format("perf script -i{}--symfs {} {} | awk -v OFS='\t' {}", recording(name),
                                  word(testdata(name)), options, word(awk_program)));
}

/// Keeps megabytes of text out of a failure's message.
std::string first_difference(const std::string& ours, const std::string& theirs) {
  if (ours == theirs && !ours.empty()) return "";
  const std::size_t at = std::ranges::mismatch(ours, theirs).in1 - ours.begin();
  return fmt::format(R"(at byte {}: "{}", not "{}")", at, ours.substr(at, 40), theirs.substr(at, 40));
}

std::set<std::string> keys_of(const json& object) {
  std::set<std::string> keys;
  for (const auto& item : object.items()) keys.insert(item.key());
  return keys;
}

TEST_CASE("instructions and their symbols are those that perf lists") {
  CHECK(first_difference(output("decode --show insns --fields ip" + recording("pt-demo")),
                         perf_script("pt-demo", "--itrace=i1i -F ip", "{ print $1 }")) == "");
  // perf leaves out the parameters.
  CHECK(
      first_difference(output("decode --show insns --fields sym" + recording("pt-demo") + "| cut -d'(' -f1"),
                       perf_script("pt-demo", "--itrace=i1i -F ip,sym", "{ print $2 }")) == "");
}

TEST_CASE("each thread of a per-cpu recording runs where perf says") {
  const std::string by_thread = "| sort -s -k1,1";
  CHECK(
      first_difference(output("decode --show insns --fields tid,cpu,ip" + recording("pt-percpu") + by_thread),
                       perf_script("pt-percpu", "--itrace=i1i -F tid,cpu,ip" + by_thread,
                                   "{ print $1, substr($2, 4, 1), $3 }")) == "");
}

TEST_CASE("branches are the taken ones that perf lists") {
  const std::string ours =
      output("decode --show branches --fields ip,to" + recording("pt-demo") + "| grep -v -");
  CHECK(first_difference(ours, perf_script("pt-demo", "--itrace=b -F ip,addr",
                                           R"($1 != "0" && $3 != "0" { print $1, $3 })")) == "");
  const json truth = truth_of("pt-demo").at("threads").at(0);
  CHECK(split(ours).size() == truth.at("taken_branches"));

  const Lines kinds = split(output("decode --show branches --fields kind" + recording("pt-demo")));
  CHECK(std::ranges::count(kinds, "far-call") == truth.at("system_calls"));
  CHECK(std::ranges::count(kinds, "interrupt") == truth.at("interrupts"));
}

TEST_CASE("the default view has a line for each range, and only the summary goes to standard error") {
  const Finished finished = shell("cd " + word(testdata("pt-demo")) + " && " + program + "decode");
  CHECK(finished.status == 0);
  const std::string first = finished.out.substr(0, finished.out.find('\n'));
  for (const char* part : {"demo 1001", " 401000 ", "call", "_start+0x0 (demo)"})
    CHECK(contains(first, part));
  CHECK(!contains(finished.out, "\033"));
  CHECK(split(finished.err).size() == 1);
  CHECK(contains(finished.err, "124,244 instructions"));
  CHECK(output("decode" + recording("pt-demo") + "| awk '{ sum += $5 } END { print sum }'") == "124244\n");

  const Finished silent = run("decode --show none --quiet" + recording("pt-demo"));
  CHECK(silent.status == 0);
  CHECK(silent.out + silent.err == "");
}

TEST_CASE("fields come in the order given, with a dash for what is unknown") {
  CHECK(output("decode --show insns --fields insn,cpu,ip,image,comm,pid,to,kind,sym" + recording("pt-demo") +
               "| sed -n 1,2p") ==
        "mov rdi, rsp\t-\t401000\t/demo\tdemo\t1001\t-\t-\t_start\n"
        "call 0x401480\t-\t401003\t/demo\tdemo\t1001\t401480\tcall\t_start\n");
}

TEST_CASE("each line of jsonl is an object with the documented keys") {
  const std::set<std::string> common{"type", "time", "cpu",   "pid", "tid",    "comm", "ip",    "to",
                                     "kind", "sym",  "image", "src", "inline", "insn", "cycles"};
  // Parsing is slow in tests, and without its time a line soon repeats.
  const auto distinct_lines = [](const std::string& view) {
    return objects(program + "decode --format jsonl --show " + view + recording("pt-percpu") +
                   R"(| awk '{ line = $0; sub(/"time":[0-9]+/, "") } !seen[$0]++ { print line }')");
  };
  for (const auto& [view, type] : {std::pair{"ranges", "range"}, {"insns", "insn"}, {"branches", "branch"}}) {
    std::set<std::string> expected = common;
    if (view == std::string_view("ranges")) expected.insert({"last", "instructions"});
    const std::vector<json> lines = distinct_lines(view);
    REQUIRE(lines.size() > 100);
    for (const json& line : lines) {
      REQUIRE(keys_of(line) == expected);
      REQUIRE(line.at("type") == (line.at("kind") == "interrupt" ? "event" : type));
      REQUIRE(line.at("ip").get<std::string>().starts_with("0x"));
      REQUIRE(line.at("time").is_number_unsigned());
    }
  }
}

TEST_CASE("gaps are in every listing and in the summary, with the true addresses on both sides") {
  const json truth = truth_of("pt-lossy");
  const json& losses = truth.at("threads").at(0).at("losses");
  const json ledger = summary(recording("pt-lossy"));
  const auto listed = objects(program + "decode --format jsonl" + recording("pt-lossy") + "| grep '\"gap\"'");
  const Lines marked =
      split(output("decode --show insns --fields ip" + recording("pt-lossy") + "| grep '^#'"));
  REQUIRE(ledger.at("gaps").size() == losses.size());
  REQUIRE(listed.size() == losses.size());
  REQUIRE(marked.size() == losses.size());

  std::uint64_t instructions = truth.at("instructions");
  for (std::size_t i = 0; i < losses.size(); ++i) {
    json gap = ledger.at("gaps").at(i);
    for (const char* key : {"cause", "last_ip", "resume_ip"}) CHECK(gap.at(key) == losses[i].at(key));
    CHECK(gap.at("tid") == 1001);
    CHECK(gap.at("cpu").is_null());
    CHECK(contains(marked[i], "resumes at " + losses[i].at("resume_ip").get<std::string>().substr(2)));
    gap["type"] = "gap";
    CHECK(listed[i] == gap);
    instructions -= losses[i].at("instructions").get<std::uint64_t>();
  }
  CHECK(ledger.at("instructions") == instructions);
  CHECK(ledger.at("gap_counts") == json{{"aux-lost", 2}, {"overflow", 4}});
  CHECK(ledger.at("aux") == json{{"records", 3}, {"lost", 2}});
}

TEST_CASE("the summary has the documented keys, and its books balance") {
  for (const std::string options : {"", "--engine reference", "--cpu 1"}) {
    const json ledger = summary(recording("pt-percpu") + options);
    for (const char* key : {"schema", "samples", "calls", "cycles", "symbols"}) CHECK(ledger.contains(key));
    std::map<std::string, std::uint64_t> bytes = ledger.at("bytes");
    std::map<std::string, std::uint64_t> engines = ledger.at("engines");
    CHECK(bytes["decoded"] + bytes["padding"] + bytes["skipped"] + bytes["unselected"] == bytes["total"]);
    CHECK(bytes["decoded"] + bytes["unselected"] == truth_of("pt-percpu").at("trace_bytes"));
    CHECK((bytes["unselected"] > 0) == (options == "--cpu 1"));
    CHECK(engines[options == "--engine reference" ? "reference" : "fast"] == bytes["decoded"]);
  }
}

TEST_CASE("the parts that selections give add up to the whole") {
  const json truth = truth_of("pt-percpu");
  const auto instructions = [](const std::string& selection) {
    const std::uint64_t counted = summary(recording("pt-percpu") + selection).at("instructions");
    CHECK(std::stoull(output("decode --show insns --fields ip" + recording("pt-percpu") + selection +
                             "| wc -l")) == counted);
    return counted;
  };
  CHECK(instructions("--tid 1001") == truth.at("threads").at(0).at("instructions"));
  CHECK(instructions("--pid 7,1002-1005") == truth.at("threads").at(1).at("instructions"));
  for (const auto& [some, others] :
       {std::pair{"--cpu 0", "--cpu 1"}, {"--time ,1000.12503", "--time 1000.125030001,"}}) {
    const std::uint64_t part = instructions(some);
    CHECK(part > 0);
    CHECK(part < truth.at("instructions"));
    CHECK(part + instructions(others) == truth.at("instructions"));
  }
}

TEST_CASE("a selection by time lists just the lines of that time") {
  const std::string listing = "decode --fields time,tid,ip" + recording("pt-percpu");
  CHECK(first_difference(
            output(listing + "--time 1000.12501,1000.12502"),
            output(listing + R"(| awk '$1 "" >= "1000.125010000" && $1 "" <= "1000.125020000"')")) == "");
}

TEST_CASE("a selection that can match nothing, and a folder that is not there, are pointed out") {
  const auto warnings = [](const std::string& options) {
    return summary(recording("pt-demo") + options).at("warnings").dump();
  };
  CHECK(warnings("") == "[]");
  CHECK(contains(warnings("--cpu 0"), "per-thread"));
  CHECK(contains(warnings("--symfs " + word(testdata("typo"))), "typo is no folder"));
  CHECK(contains(warnings("--debug-dir " + word(testdata("typo"))), "typo is no folder"));
}

TEST_CASE(
    "a missing image is named once with the places searched, and the trace's addresses are still listed") {
  const ScratchFolder folder;
  const std::string alone = word(folder.write("perf.data", read_file(testdata("pt-demo/perf.data"))));
  const Finished finished =
      run("decode --show branches --fields kind,to " + alone + " --symfs " + word(folder.path()));
  CHECK(finished.status == 0);
  CHECK(finished.out.starts_with("# gap missing-image"));
  CHECK(contains(finished.out, "unwalked\t401000\n"));
  const Lines remarks = split(finished.err);
  CHECK(std::ranges::count_if(remarks,
                              [](const auto& line) { return contains(line, "missing image /demo"); }) == 1);
  CHECK(contains(finished.err, "searched " + (folder / "demo").string()));

  folder.write("demo", read_file(testdata("pt-percpu/demo32")));
  const json ledger = summary(' ' + alone);
  CHECK(ledger.at("instructions") == 0);
  CHECK(ledger.at("gap_counts") == json{{"wrong-image", 1}});
  CHECK(ledger.at("missing_images").size() == 1);
  CHECK(summary(' ' + alone + " --debug-dir " + word(testdata("pt-demo"))).at("instructions") == 124'244);
  CHECK(summary(' ' + alone + " --image " + word(testdata("pt-demo/demo")) + "@400000").at("instructions") ==
        124'244);
}

TEST_CASE("names from a recording can neither break a line nor steer the terminal") {
  generator::PerfFile file = generator::pt_perf_file();
  file.comm({}, "a\n\033[2J\"\xff").mmap2({}, {"/no\tsuch\033", 0x1000, 0x1000});
  file.trace({}, generator::PtPackets().psb().psbend().mode_exec(64).tip_pge(0x1000).tip_pgd().take());
  const ScratchFolder folder;
  const std::string input = folder / "perf.data";
  generator::write_bytes(input, file.bytes());

  for (const char* command :
       {"info ", "decode --show branches ", "decode --show branches --fields comm,image "}) {
    const Finished finished = run(command + word(input));
    CHECK(contains(finished.out, "a\\x0a\\x1b[2J"));
    CHECK(!contains(finished.out + finished.err, "\033"));
  }
  CHECK(objects(program + "decode --show branches --format jsonl " + word(input)).back().at("comm") ==
        "a\n\033[2J\"\uFFFD");
}

TEST_CASE("info tells what a recording holds") {
  const json truth = truth_of("pt-percpu");
  const json info = json::parse(output("info --format json" + recording("pt-percpu")));
  CHECK(info.at("samples") == 0);
  CHECK(info.at("aux") == json{{"records", truth.at("aux_records")}, {"lost", 0}});
  CHECK(info.at("streams").size() == 2);
  CHECK(info.at("threads").back() == json{{"pid", 1002}, {"tid", 1002}, {"comm", "demo32"}});

  const std::string text = output("info" + recording("pt-percpu"));
  const Lines build_ids = split(shell_output("perf buildid-list -i" + recording("pt-percpu")));
  REQUIRE(build_ids.size() == 2);
  for (const std::string& line : build_ids) {
    const Lines id_and_path = split(line, ' ');
    CHECK(contains(text, fmt::format("found   {}  {}", id_and_path.back(), id_and_path.front())));
  }
  CHECK(contains(output("info" + recording("pt-lossy")), "3, 2 with lost trace"));
}

TEST_CASE("packets are those of perf's dump, at their offsets in the file") {
  const std::string dump = shell_output("perf script -D -i" + recording("pt-lossy") + "| grep '^[.]'");
  const std::string text = output("packets" + recording("pt-lossy"));
  const auto lines_with = [](const std::string& all, const std::string& kind) {
    return std::ranges::count_if(split(all),
                                 [&](const std::string& line) { return contains(line + ' ', kind); });
  };
  for (const std::string kind : {" PSB ", " TIP ", " OVF ", " MTC "}) {
    CHECK(lines_with(dump, kind) > 0);
    CHECK(lines_with(text, kind) == lines_with(dump, kind));
  }
  CHECK(lines_with(text, "# gap aux-lost") == 2);

  const std::string file = read_file(testdata("pt-lossy/perf.data"));
  const auto overflows = objects(program + "packets --format jsonl" + recording("pt-lossy") + "| grep OVF");
  CHECK(overflows.size() == 4);
  for (const json& packet : overflows)
    CHECK(file.substr(packet.at("offset"), packet.at("size")) == "\x02\xf3");
}

TEST_CASE("packets account for trace that is too far from a sync point") {
  const ScratchFolder folder;
  const std::string filler(std::size_t{101} << 20, 'U');
  for (const std::string& start : {std::string(), repeated("\x02\x82", 8) + "\x02\x23"}) {
    std::uint64_t listed = 0;
    for (const json& packet :
         objects(program + "packets --raw pt --format jsonl " +
                 word(folder.write("trace", start + filler + repeated("\x02\x82", 8))))) {
      CHECK(packet.at("offset") == listed);
      listed += packet.at("size").get<std::uint64_t>();
    }
    CHECK(listed == start.size() + filler.size() + 16);
  }
}

}  // namespace
}  // namespace tracedec::test
