// Sessions and reports that are written here, of a program whose addresses nm and llvm-symbolizer name.

#include <bit>
#include <map>

#include <doctest/doctest.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "recorded/recorded.h"

namespace tracedec::test {
namespace {

using nlohmann::json;
using Counts = std::map<std::uint64_t, std::uint32_t>;

template <typename Number>
void put(std::string& bytes, std::size_t offset, Number value) {
  for (std::size_t i = 0; i < sizeof value; ++i) bytes.at(offset + i) = static_cast<char>(value >> (8 * i));
}

/// Its buckets stay empty, as no reader needs them.
std::string sample_file(const Counts& counts, std::uint32_t version = 0x13, std::size_t header = 0) {
  if (header == 0) header = version == 0x13 ? 72 : 88;
  const auto capacity = static_cast<std::uint32_t>(std::bit_ceil(counts.size() + 1));
  std::string bytes = "DAE\n";
  bytes.resize(header + 32 + 20 * std::size_t{capacity});
  put(bytes, 4, version);
  put(bytes, header, capacity);
  put(bytes, header + 4, static_cast<std::uint32_t>(counts.size() + 1));
  std::size_t node = header + 32;
  for (const auto& [key, count] : counts) {
    put(bytes, node += 16, key);
    put(bytes, node + 8, count);
  }
  return bytes;
}

struct Session {
  Session() {
    folder.write("app.c", R"(volatile int sink;
static inline __attribute__((always_inline)) void stir(int x) { sink = x * 3; sink ^= x; }
__attribute__((noipa)) void leaf(int x) { stir(x); }
int main(void) { leaf(1); return sink; })");
    shell_output(
        fmt::format("cd {} && mkdir images && gcc -O2 -g -no-pie app.c -o images/app && "
                    "gcc -O2 -fno-reorder-functions -c app.c -o images/driver.ko",
                    word(folder.path())));
  }

  std::uint64_t address_of(std::string_view symbol, std::string_view file = "app") const {
    return std::stoull(
        shell_output(fmt::format("nm {} | grep ' {}$'", word(folder / "images" / file), symbol)), nullptr,
        16);
  }
  std::uint64_t offset_of(std::string_view symbol) const { return address_of(symbol) - 0x400000; }

  void write(std::string_view image, const std::string& bytes,
             std::string_view name = "CYCLES.1000.0.all.all.all") const {
    folder.write(fmt::format("oprofile_data/samples/current/{{root}}/opt/app/{{dep}}/{}/{}", image, name),
                 bytes);
  }

  std::string input(std::string_view name = "oprofile_data") const {
    return fmt::format(" {} --debug-dir {} ", word(folder / name), word(folder / "images"));
  }

  ScratchFolder folder;
};

std::map<std::string, int> samples_by(const std::string& key, const std::string& arguments) {
  std::map<std::string, int> sums;
  for (const json& row : objects_from("report " + arguments)) {
    if (row["self_samples"] > 0) sums[row[key]] += row["self_samples"].get<int>();
  }
  return sums;
}

using Sums = std::map<std::string, int>;

TEST_CASE("each header version and each way to count addresses gives functions and inlined frames") {
  const Session session;
  REQUIRE(symbolized(session.folder / "images/app", {session.address_of("leaf")})[0][0].function == "stir");
  for (const std::uint32_t version : {0x12, 0x13}) {
    for (const std::uint64_t less : {0, 0x1000}) {
      session.write("{root}/opt/app", sample_file({{session.offset_of("leaf") - less, 7},
                                                   {session.offset_of("main") - less, 2}},
                                                  version));
      CHECK(samples_by("name", session.input()) == Sums{{"leaf", 7}, {"main", 2}});
      CHECK(shell_output(program + "export --to folded --weight CYCLES" + session.input(".")) ==
            "leaf;stir_[i] 7000\nmain 2000\n");
    }
  }
  CHECK(objects_from("report --function leaf" + session.input()).at(1)["samples"] == 7);
  const std::string pack = word(session.folder / "all.tar.zst");
  REQUIRE(run("pack -o " + pack + session.input()).status == 0);
  CHECK(samples_by("name", pack + " --by inline") == Sums{{"stir", 7}, {"main", 2}});
  CHECK(contains(run("decode --show calls" + session.input()).err, "does not show calls"));
}

TEST_CASE("a file that has changed since the recording names nothing") {
  const Session session;
  std::string bytes = sample_file({{session.offset_of("main"), 5}});
  put(bytes, 40, std::uint64_t{1'000'000});
  session.write("{root}" + (session.folder / "images/app").string(), bytes);
  const std::string input = word(session.folder / "oprofile_data");
  CHECK(samples_by("name", input) == Sums{{"[unknown]", 5}});
  CHECK(contains(run("report " + input).err, "changed since"));
  const std::string pack = word(session.folder / "all.tar.zst");
  REQUIRE(run("pack -o " + pack + ' ' + input).status == 0);
  CHECK(samples_by("name", pack) == Sums{{"[unknown]", 5}});
  CHECK(contains(run("report --time 1,2 " + input).err, "the samples have no time"));
  CHECK(samples_by("name", input + " --symfs /") == Sums{{"main", 5}});
  shell_output("touch -d @1000000 " + word(session.folder / "images/app"));
  CHECK(samples_by("name", input) == Sums{{"main", 5}});
  CHECK(contains(run("packets " + input).err, "no trace packets"));
}

TEST_CASE("the abi file gives the sizes of another machine") {
  const Session session;
  session.write("{root}/opt/app", sample_file({{session.offset_of("main"), 5}}, 0x13, 64));
  CHECK(run("report" + session.input()).status == 1);
  session.folder.write("oprofile_data/abi", "sizeof_struct_opd_header 64\r\noffsetof_header_mtime 36\r\n");
  CHECK(samples_by("name", session.input()) == Sums{{"main", 5}});
}

TEST_CASE("the kernel, modules, anonymous memory, threads and events are kept apart") {
  const Session session;
  session.write("{root}/proc/kallsyms", sample_file({{0x108, 3}}));
  session.write("{kern}/no-vmlinux", sample_file({{0xffffffff81000204, 4}}));
  session.write("{kern}/driver", sample_file({{session.address_of("main", "driver.ko") + 1, 5}}));
  session.write("{anon:[vdso]}/12.0x7000.0x8000", sample_file({{0x10, 6}}), "MISSES.50.2.12.13.1");
  const auto names = session.folder.write("kallsyms",
                                          "ffffffff81000000 T _text\nffffffff81000100 T "
                                          "_stext\nffffffff81000200 T schedule\nffffffff81000300 T _etext\n");
  CHECK(samples_by("image", session.input()) ==
        Sums{{"[kernel.kallsyms]", 7}, {"driver.ko", 5}, {"[vdso]", 6}});
  CHECK(samples_by("name", session.input() + "--kallsyms " + word(names)) ==
        Sums{{"schedule", 7}, {"main", 5}, {"[unknown]", 6}});
  const json sample = objects_from("inline-synth --tid 13" + session.input()).at(0);
  CHECK(sample["ip"] == "0x7010");
  CHECK(sample["cpu"] == 1);
  CHECK(sample["counters"]["MISSES:0x2"] == 300);
}

TEST_CASE("arcs give callers, and add nothing to the totals") {
  const Session session;
  session.write("{root}/opt/app", sample_file({{session.offset_of("leaf"), 7}}));
  session.write("{root}/opt/app/{cg}/{root}/opt/app",
                sample_file({{(session.offset_of("main") + 10) << 32 | session.offset_of("leaf"), 6}}));
  const json row = objects_from("report" + session.input()).at(0);
  CHECK(row["total_samples"] == 7);
  CHECK(row["callers"] == json::parse(R"([{"name":"main","image":"/opt/app","samples":6}])"));
  const std::string file = word(session.folder / "callgrind.out");
  const std::string graph =
      shell_output(fmt::format("{0}export --to callgrind -o {1}{2} && callgrind_annotate --tree=caller {1}",
                               program, file, session.input()));
  CHECK(contains(graph, ":main (6x)"));
}

TEST_CASE("lost samples and damaged files are counted, and cost nothing else") {
  const Session session;
  const std::string whole = sample_file({{1, 10}, {2, 20}, {3, 40}});
  session.write("{root}/opt/app", whole);
  session.write("{root}/lib/cut.so", whole.substr(0, 72 + 32 + 3 * 16 + 5));
  session.write("{root}/lib/zeroed.so", std::string(whole.size(), '\0'));
  session.write("{root}/lib/huge.so",
                whole.substr(0, 72) + std::string(3, '\0') + '\x80' + std::string(3, '\0') + '\x80');
  session.write("{root}/opt/app", "no samples", "12.jo");
  session.folder.write("oprofile_data/samples/operf.log", R"(Profiling started at Mon
Nr. samples lost reported by perf_events kernel: 999
Profiling started at Tue
Nr. non-backtrace samples: 140
Nr. samples lost due to no permanent mapping: 5
Nr. backtraces skipped due to no file mapping: 70
Nr. samples lost reported by perf_events kernel: 11
)");
  const Finished finished = run("report --strict -o /dev/null --summary -" + session.input());
  CHECK(finished.status == 3);
  const json summary = json::parse(finished.out);
  CHECK(summary["samples"] == 100);
  CHECK(summary["discarded_events"] == 16);
  CHECK(summary["gap_counts"] ==
        json::parse(R"({"file-damaged":1,"file-truncated":2,"events-discarded":2,"not-recorded":1})"));
  CHECK(contains(finished.err, "zeroed.so"));
  CHECK(contains(finished.err, "40 samples more"));
}

TEST_CASE("a log that an editor saved is read") {
  const Session session;
  session.write("{root}/opt/app", sample_file({{1, 10}}));
  session.folder.write(
      "oprofile_data/samples/operf.log",
      "\xef\xbb\xbfProfiling started at Mon\r  Nr. samples lost due to no permanent mapping: 5 \r");
  CHECK(json::parse(run("report -o /dev/null --summary -" + session.input()).out)["discarded_events"] == 5);
}

TEST_CASE("opreport's XML has its own names, unless the image is there") {
  const Session session;
  const std::string document = fmt::format(R"(<?xml version="1.0" ?>
<profile schemaversion="3.1" cputype="x86-64"><setup>
<eventsetup id="0" eventname="CYCLES" unitmask="0" setupcount="10"/><eventsetup id="1" eventname="MISSES" setupcount="2"/>
</setup><classes><class name="e0" event="0"/><class name="e1" event="1"/></classes>
<process pid="5" name="/opt/app"><count class="e0">12</count><thread tid="6"><count class="e0">12</count>
<module name="/opt/app"><count class="e0">
12</count><count class="e1">1</count>
<symbol idref="0" detaillo="0" detailhi="0"><callers><symbol idref="1"><count class="e0">7</count></symbol></callers>
<callees><symbol idref="0" self="true"><count class="e0">7</count></symbol></callees><count class="e0">7</count></symbol>
<symbol idref="1"><callees><module name="/opt/app"><symbol idref="0"><count class="e0">7</count></symbol></module></callees>
<count class="e0">2</count><count class="e1">1</count></symbol>
</module></thread></process>
<symboltable><symboldata id="0" name="_Z4leafi" startingaddr="{:x}" file="a&amp;b.c" line="3"/>
<symboldata id="1" name="start" startingaddr="{:x}"/></symboltable>
<detailtable><symboldetails id="0"><detaildata id="0" vmaoffset="0" line="2"><count class="e0">7</count></detaildata>
</symboldetails></detailtable></profile>)",
                                           session.address_of("leaf"), session.address_of("main"));
  const std::string file = word(session.folder.write("report.xml", document));
  CHECK(samples_by("name", file + " --tid 6") == Sums{{"leaf(int)", 7}, {"start", 3}, {"[unknown]", 3}});
  CHECK(samples_by("name", session.input("report.xml") + "--by inline") ==
        Sums{{"stir", 7}, {"main", 3}, {"[unknown]", 3}});
  const json line = objects_from("report --by line " + file).at(0);
  CHECK(line["file"] == "a&b.c");
  CHECK(line["line"] == 2);
  CHECK(line["counters"] == json::parse(R"({"CYCLES":70,"MISSES":0})"));
  CHECK(objects_from("report " + file).at(0)["callers"] ==
        json::parse(R"([{"name":"start","image":"/opt/app","samples":7}])"));

  const std::string cut =
      word(session.folder.write("cut.xml", document.substr(0, document.find("<detaildata") + 5)));
  CHECK(samples_by("name", cut) == samples_by("name", file));
  CHECK(contains(run("report " + cut).err, "1 file-truncated"));
}

TEST_CASE("a report keeps its names against another build at its path, and its callees their modules") {
  const Session session;
  const std::string file = word(session.folder.write(
      "report.xml", fmt::format(R"(<profile><binary name="{}">
<symbol idref="0"><callees><symbol idref="1"><count>9</count></symbol></callees><count>1</count></symbol>
<module name="/lib/other.so"><symbol idref="1"><count>9</count></symbol></module></binary><symboltable>
<symboldata id="0" name="older" startingaddr="{:x}"/><symboldata id="1" name="work"/></symboltable></profile>)",
                                (session.folder / "images/app").string(), session.address_of("main"))));
  const auto rows = objects_from("report " + file);
  REQUIRE(rows.size() == 2);
  CHECK(rows[0]["callers"][0]["name"] == "older");
  CHECK(rows[1]["name"] == "older");
}

TEST_CASE("real sessions have the samples of their logs" * doctest::skip(no_outside_recordings())) {
  const auto summary = [](std::string_view name) {
    return json::parse(shell_output(program + "report -o /dev/null --summary - " +
                                    word(outside_recording("oprofile") / name)));
  };
  CHECK(summary("hactar")["samples"] == 541'813);
  CHECK(summary("hactar")["gaps"].empty());
  CHECK(summary("jpet/oprofile_data")["samples"] == 2'514'616);
  CHECK(summary("percival")["samples"] == 26'245);
  CHECK(contains(summary("percival")["gaps"][0]["detail"].get<std::string>(), "13 samples more"));
  int in_kernel = 0;
  for (const auto& [image, samples] : samples_by("image", word(outside_recording("oprofile/hactar"))))
    in_kernel += image.starts_with('/') ? 0 : samples;
  CHECK(in_kernel == 1115);
  CHECK(objects_from("report " + word(outside_recording("oprofile/jpet"))).at(0).contains("callers"));

  auto by_name = samples_by("name", word(outside_recording("oprofile/linuxtools/opreport-details.xml")));
  CHECK(by_name["d_demangle"] == 26);
  CHECK(!by_name.contains("[unknown]"));
  CHECK(summary("linuxtools/opreport-details.xml")["samples"] == 176);
}

}  // namespace
}  // namespace tracedec::test
