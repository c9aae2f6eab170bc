// One small program built in many ways, each with a recording that runs all over it.

#include <fmt/core.h>

#include "apple/bundle_writer.h"
#include "formats/perf/perf_file.h"
#include "generator/etm_packets.h"
#include "generator/pt_packets.h"
#include "specimens/collection.h"
#include "support/files.h"
#include "support/shell.h"

namespace tracedec::fuzz {
namespace {

constexpr std::string_view source = R"(
extern "C" int outside(int);
volatile int sink;
namespace deep {
struct Guard { ~Guard() { sink = 1; } };
template <typename T> inline __attribute__((always_inline)) void inner(T x) { sink = x * 7; }
__attribute__((noinline)) void work(int x) {
  Guard guard;
  for (int i = 0; i < x; i++) inner(outside(i));
}
}
int main(int count, char**) {
  deep::work(count);
  return outside(count);
}
)";

/// Starts anew at each instruction of the file.
std::string trace_of(const std::filesystem::path& file, bool is_x86) {
  generator::PtPackets pt;
  generator::EtmPackets etm;
  const std::string list = "llvm-objdump-19 -d " + test::word(file) + " | grep -E '^ *[0-9a-f]+:'";
  for (const std::string& line : test::split(test::shell_output(list))) {
    const std::uint64_t address = std::stoull(line, nullptr, 16);
    pt.psb().mode_exec(64).fup(address).psbend().tnt("n");
    etm.async().trace_info().trace_on().address_with_context(address).atoms("EE");
  }
  return text_of(is_x86 ? pt.bytes() : etm.bytes());
}

void add_elf(Collection& collection, const std::string& name, const std::string& processor,
             const std::string& flags, const std::string& then,
             const std::vector<Specimen::Part>& parts = {{"images", "app"}}) {
  write_file(collection.folder(name) / "app.cpp", source);
  collection.shell(
      name, fmt::format(
                "clang++-19 --target={}-linux-gnu -O2 -fPIC -ffile-prefix-map=$PWD=. {} -c app.cpp; "
                "ld.lld-19 -shared --build-id --eh-frame-hdr -z max-page-size=16 -z norelro app.o -o app; {}",
                processor, flags, then));
  const bool is_x86 = processor == "x86_64";
  write_file(collection.folder(name) / "trace", trace_of(collection.folder(name) / "app", is_x86));
  collection.add(name, fmt::format("%/trace --image %/app --debug-dir % --raw {}", is_x86 ? "pt" : "etm4"),
                 parts);
}

/// The library of an earlier specimen, stored in a zip archive, and a sample in it.
void add_apk(Collection& collection) {
  using test::Fields;
  const std::string library = test::read_file(collection.folder("elf-dwarf5") / "app");
  const auto size = static_cast<std::int64_t>(library.size());
  const std::string sizes = Fields().u32(size).u32(size).u32(2).bytes;
  const std::string member = "PK\3\4" + std::string(14, 0) + sizes + "so" + library;
  const std::string entry = "PK\1\2" + std::string(16, 0) + sizes + std::string(14, 0) + "so";
  const Fields end = Fields()
                         .u32(0)
                         .u32(0x10001)
                         .u32(static_cast<std::int64_t>(entry.size()))
                         .u32(size + 32)
                         .raw(std::string(2, 0));
  write_file(collection.folder("apk") / "base.apk", member + entry + "PK\5\6" + end.bytes);

  test::PerfFile file({test::event(PERF_SAMPLE_IP | PERF_SAMPLE_TID)});
  file.add_with_id(PERF_RECORD_MMAP, Fields().u32(10).u32(11).words({0x10000, 0x1000, 32}).text("/base.apk"),
                   {}, PERF_RECORD_MISC_USER);
  for (std::uint64_t ip = 0x10400; ip < 0x10600; ip += 0x40)
    file.add(test::record(PERF_RECORD_SAMPLE, Fields().u64(ip).u32(10).u32(11), PERF_RECORD_MISC_USER));
  write_file(collection.folder("apk") / "perf.data", file.bytes());
  collection.add("apk", "%/perf.data --symfs %", {{"images", "base.apk"}});
}

void add_macho(Collection& collection) {
  const std::filesystem::path folder = collection.folder("macho");
  write_file(folder / "app.cpp", source);
  collection.shell("macho",
                   "export ZERO_AR_DATE=1; "
                   "clang++-19 -target arm64-apple-macos13 -O2 -g -ffile-prefix-map=$PWD=. -c app.cpp; "
                   "ld64.lld-19 -arch arm64 "
                   "-platform_version macos 13 13 "
                   "-undefined dynamic_lookup -oso_prefix . app.o -o thin; dsymutil-19 thin -o app.dSYM; "
                   "llvm-lipo-19 -create thin -segalign arm64 4 -output app; rm thin");
  const std::string uuid = test::shell_output("llvm-dwarfdump-19 --uuid " + test::word(folder / "app") +
                                              " | tr -d - | tr A-F a-f");
  constexpr std::uint64_t loaded_at = 0x104a84000;
  test::BundlePlan plan{.images = {{"/app", test::split(uuid, ' ').at(1), loaded_at}}};
  for (std::uint64_t offset = 0x500; offset < 0x700; offset += 16)
    plan.samples.push_back({offset * 1000, {loaded_at + offset}});
  test::write_bundle(folder / "a.trace", plan);
  collection.add("macho", "%/a.trace --symfs % --debug-dir %",
                 {{"images", "app"}, {"images", "app.dSYM/Contents/Resources/DWARF"}});
}

}  // namespace

void add_images(Collection& collection) {
  add_elf(collection, "elf-dwarf5", "x86_64", "-gdwarf-5 -ffunction-sections", "");
  add_elf(collection, "elf-dwarf4", "aarch64", "-gdwarf-4", "");
  add_elf(collection, "elf-split", "x86_64", "-g -gsplit-dwarf", "",
          {{"images", "app"}, {"images", "app.dwo"}});
  add_elf(collection, "elf-linked", "x86_64", "-g",
          "llvm-objcopy-19 --only-keep-debug --compress-debug-sections=zlib app app.debug; "
          "llvm-objcopy-19 --strip-all --add-gnu-debuglink=app.debug app",
          {{"images", "app"}, {"images", "app.debug"}});
  add_elf(collection, "elf-mini", "aarch64", "",
          "llvm-objcopy-19 --only-keep-debug app mini; xz mini; llvm-objcopy-19 --strip-all --add-section "
          ".gnu_debugdata=mini.xz app");
  collection.shell("elf-demo", "cp ../pt-pipe/* .");
  collection.add("elf-demo", "%/perf.data --symfs %", {{"images", "demo32"}});
  add_apk(collection);
  add_macho(collection);
}

}  // namespace tracedec::fuzz
