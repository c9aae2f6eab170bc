// What Instruments, LTTng and OProfile write.

#include <fmt/core.h>

#include "apple/bundle_writer.h"
#include "apple/exports.h"
#include "formats/perf/perf_file.h"
#include "lttng/ctf_writer.h"
#include "specimens/collection.h"

namespace tracedec::fuzz {
namespace {

namespace xctrace = test::xctrace;
using xctrace::frame;
using xctrace::table;
using xctrace::thread;

void add_export(Collection& collection, const std::string& name, const std::string& tables) {
  write_file(collection.folder(name) / "table.xml", xctrace::document(tables));
  collection.add(name, "%/table.xml", {{"profilers", "table.xml"}});
}

void add_sample_exports(Collection& collection) {
  const std::string first =
      R"(<row><sample-time id="1">500</sample-time>)" + thread(9) + R"(<core id="2">3</core>)";
  const std::string later = R"(<row><sample-time>900</sample-time>)" + thread(9) + R"(<core ref="2"/>)";
  const std::string stack =
      R"(<backtrace id="3">)" + frame("f", 0x101) + frame("main", 0x204) + "</backtrace>";
  add_export(
      collection, "xctrace-profile",
      table("time-profile", "time thread core weight stack",
            first + R"(<weight id="4">1000</weight>)" + stack + "</row>" + later +
                R"(<weight ref="4"/><backtrace ref="3"/></row>)" + later + "<sentinel/><tagged-backtrace>" +
                frame("g&lt;1&gt;", 0x301, "x86_64") + "</tagged-backtrace></row>"));
  add_export(
      collection, "xctrace-raw",
      table(
          "time-sample", "time thread core-index cp-kernel-callstack cp-user-callstack sample-type",
          first +
              R"(<sentinel/><kperf-bt><text-addresses>4194320 0</text-addresses><text-address>4194324)"
              R"(</text-address></kperf-bt><time-sample-kind fmt="Timer Fired">0</time-sample-kind></row>)"));

  const std::filesystem::path folder = collection.folder("xctrace-counters");
  write_file(folder / "table.xml",
             xctrace::document(
                 table("counters-profile", "time thread core stack weight counters-array",
                       first + stack + "<weight>1000</weight><pmc-events>1200 34</pmc-events></row>")));
  write_file(
      folder / "toc.xml",
      R"(<trace-toc><run number="1"><processes><process pid="7"/></processes><data><table schema="tick"/>)"
      R"(<table schema="counters-profile" trigger="time" pmc-events="&quot;LOADS&quot; &quot;L1 MISSES&quot;"/>)"
      "</data></run></trace-toc>");
  collection.add("xctrace-counters", "%/table.xml --toc %/toc.xml",
                 {{"profilers", "table.xml"}, {"profilers", "toc.xml"}});
}

void add_processor_trace(Collection& collection) {
  std::string rows;
  std::string frames;
  for (std::uint64_t depth = 1; depth <= 3; ++depth) {
    frames.insert(0, frame(fmt::format("f{}", depth), 0x100 * depth));
    rows += fmt::format(
        "<row><start-time>{}</start-time><duration>{}</duration>{}<layout-id>{}</layout-id>"
        R"(<text-location fmt="f{}  app"><uuid><eight-byte-array>171</eight-byte-array><eight-byte-array>205)"
        "</eight-byte-array></uuid><mach-o-vm-offset>{}</mach-o-vm-offset></text-location>"
        "<uint64>10</uint64><uint64>25</uint64><text-backtrace>{}</text-backtrace></row>\n",
        1000 * depth, 9000 - 2000 * depth, thread(1), depth, depth, 0x100 * depth, frames);
  }
  add_export(collection, "xctrace-intervals",
             table("processor-trace-intervals",
                   "start duration thread depth name self-instructions self-cycles backtrace", rows) +
                 table("processor-trace-gaps", "timestamp thread description",
                       "<row><start-time>7500</start-time>" + thread(1) + "<string>Gap</string></row>"));
}

void add_bundle(Collection& collection, const std::string& name, test::BundlePlan::Shape shape,
                bool compressed) {
  test::write_bundle(collection.folder(name) / "a.trace",
                     {.shape = shape,
                      .images = {{"/bin/app",
                                  "0123456789abcdef0123456789abcdef",
                                  0x100004000,
                                  {{"_main", 0x100, 16, 5}, {"__Z4spini", 0x110, 16, 9}}},
                                 {"/usr/lib/dyld",
                                  "fedcba9876543210fedcba9876543210",
                                  0x180020000,
                                  {{"_start", 0x40, 16}},
                                  0,
                                  shape != test::BundlePlan::Shape::version_10}},
                      .samples = {{1'000'000, {0x100004110, 0x100004108, 0x180020048}, 501, 3},
                                  {3'000'000, {0x100004100}, 502}},
                      .compressed = compressed});
  collection.add(name, "%/a.trace", {{"profilers", "a.trace"}});
}

void add_lttng(Collection& collection, const std::string& name, const test::CtfWriter::Setup& setup) {
  test::CtfWriter trace(setup);
  trace.dump_start()
      .image("statedump:bin_info", 0x10000, "/bin/app", "ab12")
      .play("+a +b@a1 +c@b1 -c@b1")
      .end_packet();
  trace.image("lib:load", 0x900000, "/lib/one.so").play("+c@b2").other_event().end_packet(3).play("-b@a1");
  trace.on(1, 11).play("+d +a@d1 -d").image("lib:unload", 0x900000);
  const test::ScratchFolder folder;
  trace.save(folder);
  std::filesystem::copy(folder.path(), collection.folder(name), std::filesystem::copy_options::recursive);
  collection.add(name, "%", {{"containers", "ust"}});
}

/// As LTTng itself stores it.
void pack_metadata(const std::filesystem::path& path) {
  const std::string text = test::read_file(path);
  const auto bits = static_cast<std::int64_t>(8 * (37 + text.size()));
  write_file(path, test::Fields()
                       .u32(0x75d11d57)
                       .raw(std::string(20, 0))
                       .u32(bits)
                       .u32(bits)
                       .raw({"\0\0\0\1\10", 5})
                       .raw(text)
                       .bytes);
}

std::string sample_file(const std::vector<std::uint64_t>& keys) {
  test::Fields file = test::Fields().raw("DAE\n").u32(0x13);
  file.bytes.resize(72);
  file.u32(4).u32(static_cast<std::int64_t>(keys.size() + 1)).raw(std::string(24 + 16, 0));
  for (const std::uint64_t key : keys) file.u64(key).u32(7).u32(0);
  file.bytes.resize(72 + 32 + 20 * 4);
  return file.bytes;
}

void add_oprofile(Collection& collection) {
  const std::string samples = "oprofile/oprofile_data/samples";
  const auto write = [&](const std::string& image, const std::vector<std::uint64_t>& keys) {
    write_file(collection.folder(samples + "/current/{root}/demo/{dep}/" + image) / "CYCLES.1000.0.5.6.all",
               sample_file(keys));
  };
  write("{root}/demo", {0x1010, 0x1140});
  write("{root}/demo/{cg}/{root}/demo", {0x1140'0000'1010});
  write("{kern}/vmlinux", {0x100});
  write_file(collection.folder(samples) / "operf.log",
             "Profiling started at Mon Jan  1 10:00:00 2024\nNr. non-backtrace samples: 30\nNr. samples lost "
             "due to invalid pid: 2\n");
  collection.shell("oprofile", "cp ../pt-demo/demo .");
  collection.add("oprofile", "%/oprofile_data --symfs %", {{"profilers", "oprofile_data"}});

  write_file(collection.folder("opreport") / "report.xml", R"(<?xml version="1.0" ?>
<profile schemaversion="3.1" cputype="x86-64"><setup><eventsetup id="0" eventname="CYCLES" setupcount="10"/></setup>
<classes><class name="e0" event="0" cpu="1"/></classes>
<process pid="5" name="/demo"><thread tid="6"><module name="/demo"><count class="e0">12</count>
<symbol idref="0" detaillo="0" detailhi="0"><callers><symbol idref="1"><count class="e0">7</count></symbol></callers>
<count class="e0">7</count></symbol>
<symbol idref="1"><callees><module name="/demo"><symbol idref="0"><count class="e0">7</count></symbol></module></callees>
<count class="e0">2</count></symbol></module></thread></process>
<symboltable><symboldata id="0" name="_Z4leafi" startingaddr="401000" file="a.c" line="3"/>
<symboldata id="1" name="start" startingaddr="401100"/></symboltable><detailtable><symboldetails id="0">
<detaildata id="0" vmaoffset="0" line="2"><count class="e0">7</count></detaildata></symboldetails></detailtable></profile>)");
  collection.add("opreport", "%/report.xml", {{"profilers", "report.xml"}});
}

}  // namespace

void add_profilers(Collection& collection) {
  add_sample_exports(collection);
  add_processor_trace(collection);
  add_bundle(collection, "bundle-old", test::BundlePlan::Shape::version_10, false);
  add_bundle(collection, "bundle-new", test::BundlePlan::Shape::tagged, true);
  add_lttng(collection, "lttng", {});
  pack_metadata(collection.folder("lttng") / "ust/uid/0/64-bit/metadata");
  add_lttng(collection, "lttng-fast", {.is_fast = true, .is_big_endian = true});
  add_oprofile(collection);
}

}  // namespace tracedec::fuzz
