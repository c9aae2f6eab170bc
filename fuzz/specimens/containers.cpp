// A CoreSight snapshot, packs and other archives, and a log for doctor.

#include "formats/coresight/framer.h"
#include "specimens/collection.h"
#include "support/program.h"

namespace tracedec::fuzz {
namespace {

void add_snapshot(Collection& collection) {
  const auto write = [&](const char* name, std::string_view text) {
    write_file(collection.folder("snapshot") / name, text);
  };
  const auto read = [&](const char* specimen, const char* name) {
    return test::read_file(collection.folder(specimen) / name);
  };
  write("snapshot.ini",
        "[snapshot]\nversion=1.0\n[device_list]\na=core.ini\nb=etm.ini\nc=ptm.ini\n[trace]\nmetadata=trace."
        "ini\n");
  write("trace.ini",
        "[trace_buffers]\nbuffers=one\n[one]\nname=ETB\nfile=trace.bin\nformat=coresight\n"
        "[source_buffers]\nETM=ETB\nPTM=ETB\n[core_trace_sources]\ncore=ETM\n");
  write("core.ini",
        "[device]\nname=core\nclass=core\ntype=Cortex-A53\n[dump1]\nfile=code\naddress=0x210000\noffset="
        "0\nlength=0x800\n");
  write("etm.ini",
        "[device]\nname=ETM\nclass=trace_source\ntype=ETM4\n[regs]\nTRCCONFIGR(0x004)=0x1001\nTRCTRACEIDR="
        "0x10\n"
        "TRCIDR0=0x28000ea1\nTRCIDR1=0x4100f403\nTRCIDR2=0x488\nTRCIDR8=0\n");
  write("ptm.ini",
        "[device]\nname=PTM\nclass=trace_source\ntype=PTM1.1\n[regs]\nETMCR=0\nETMCCER=0x34c01ac2\nETMIDR="
        "0x411cf312\nETMTRACEIDR=2\n");
  write("code", read("raw-etm4", "demo"));
  write("trace.bin",
        test::frames({{0x10, read("raw-etm4", "trace").substr(0, 300)}, {2, read("raw-ptm", "trace")}}));
  collection.add("snapshot", "%",
                 {{"containers", "snapshot.ini"},
                  {"containers", "trace.ini"},
                  {"containers", "core.ini"},
                  {"containers", "etm.ini"},
                  {"containers", "ptm.ini"},
                  {"containers", "trace.bin"}});
}

/// So that the specimens are the same bytes each time.
void clear_zip_times(const std::filesystem::path& path) {
  constexpr std::string_view three_times("UT\r\0\7", 5);
  std::string bytes = test::read_file(path);
  for (std::size_t at = 0; (at = bytes.find(three_times, at)) != std::string::npos;)
    bytes.replace(at += three_times.size(), 12, 12, '\0');
  write_file(path, bytes);
}

void add_log(Collection& collection) {
  write_file(collection.folder("log") / "log",
             "$ perf record -m,64M -e intel_pt/cyc/u -- ./app\r\n\033[31mWarning:\033[0m\nAUX data lost 8 "
             "times out of 9!\n"
             "[ perf record: Captured and wrote 1.250 MB perf.data ]\nfailed to mmap with 12 (Cannot "
             "allocate memory)\n"
             "perf_event_paranoid setting is 4\nWarning: Tracer discarded 1234 events between\n");
  collection.add("log", "--log %/log", {{"profilers", "log"}});
}

}  // namespace

void add_containers(Collection& collection) {
  add_snapshot(collection);
  add_log(collection);
  const auto add = [&](const std::string& name, const std::string& command) {
    collection.shell(name, command);
    collection.add(name, "%/archive", {{"containers", "archive"}});
  };
  const std::string tar = "tar --sort=name --mtime=@0 --owner=0 --group=0 -b1 ";
  add("pack-stored", "cp " + test::word(test::testdata("stored/pack-1.tar.zst")) + " archive");
  // Without compression, so that damage reaches the manifest.
  add("pack-plain", test::program +
                        "pack ../raw-ptm/trace --raw ptm --image ../raw-ptm/code@0x1000 --reg ETMCR=0 -o - | "
                        "zstd -d > archive");
  add("counts", "cp " + test::word(test::testdata("stored/counts-1.counts")) + " archive");
  add("tar", tar + "-cf archive -C ../snapshot .");
  add("tar-bzip2", tar + "-cjf archive -C ../pt-cycles .");
  add("zip",
      "cp ../samples/perf.data .; touch -d @400000000 perf.data; TZ=UTC cmake -E tar cf archive --format=zip "
      "perf.data");
  clear_zip_times(collection.folder("zip") / "archive");
  add("gzip", "gzip -n < ../samples/perf.data > archive");
  add("zstd", "zstd < ../xctrace-profile/table.xml > archive");
}

}  // namespace tracedec::fuzz
