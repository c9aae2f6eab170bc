// perf.data files with a kernel, generated code, snapshots and samples, and the files that go with them.

#include <elf.h>
#include <fmt/core.h>

#include "formats/perf/perf_file.h"
#include "specimens/collection.h"
#include "system/world.h"

namespace tracedec::fuzz {
namespace {

using namespace std::string_view_literals;

using generator::ByteView;
using test::Arch;
using test::Fields;
using test::ToyCode;
using test::World;

template <typename T>
std::string raw(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

void keep(Collection& collection, const std::string& name, const World& world,
          const std::vector<Specimen::Part>& parts) {
  std::filesystem::copy(world.folder.path(), collection.folder(name),
                        std::filesystem::copy_options::recursive);
  collection.add(name, "%/perf.data --symfs %/symfs", parts);
}

void start(World& world, const ToyCode& app) {
  world.switch_to(1000);
  world.file.exec(world.now(), "app");
  world.map(app, "/app");
}

std::string kcore_of(const ToyCode& kernel, const ToyCode& module) {
  constexpr std::size_t size = 256;
  const auto machine = static_cast<Elf64_Half>(kernel.arch == Arch::x86 ? EM_X86_64 : EM_AARCH64);
  std::string core = raw(Elf64_Ehdr{.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                                    .e_type = ET_CORE,
                                    .e_machine = machine,
                                    .e_version = EV_CURRENT,
                                    .e_phoff = sizeof(Elf64_Ehdr),
                                    .e_ehsize = sizeof(Elf64_Ehdr),
                                    .e_phentsize = sizeof(Elf64_Phdr),
                                    .e_phnum = 2});
  core += raw(Elf64_Phdr{PT_LOAD, PF_R | PF_X, size, module.base, 0, size, size, 1});
  core += raw(Elf64_Phdr{PT_LOAD, PF_R | PF_X, 2 * size, kernel.base, 0, kernel.bytes.size(),
                         kernel.bytes.size(), 1});
  core.resize(size);
  core += module.text();
  core.resize(2 * size);
  return core + kernel.text();
}

void add_kernel(Collection& collection, const std::string& name, Arch arch) {
  World world(arch, {.cpus = 1, .cpu_wide_switches = true, .kernel = true});
  const ToyCode kernel(arch, 0xffffffff9b200000, "entry:wcwi site:wpwr __switch_to:pwr");
  const ToyCode module(arch, 0xffffffffc0000000, "toy_read:wr", 2);
  const ToyCode bpf(arch, module.base + 0x10000, "f:wwr", 4);
  const ToyCode app(arch, 0x400000, "main:wcwj f:wswr", 3);
  world.file.kernel_mmap({"[kernel.kallsyms]_text", kernel.base, 4096, kernel.base})
      .kernel_mmap({"/lib/modules/6.1.0/toy-fs.ko", module.base, 4096})
      .build_id("[kernel.kallsyms]", generator::Bytes(20, 0xab))
      .bpf_program(bpf.base, bpf.bytes, generator::Bytes(8, 0x11));
  start(world, app);
  world.file.ksymbol(world.now(), {"bpf_prog_1111111111111111_filter", bpf.base, bpf.bytes.size()}, true);
  const std::uint64_t site = kernel.functions.at("site").patch_sites.at(0);
  const ByteView nop = ByteView(kernel.bytes).subspan(site, 4);
  for (const ToyCode::Place& place : {module("toy_read"), bpf("f"), kernel("site"), kernel("__switch_to")}) {
    world.run(
        {app("main"), app("f"), kernel("entry"), place, kernel("entry", 1), app("f", 1), app("main", 1)});
    world.file.text_poke(world.now(), kernel.base + site, nop, nop);
  }

  std::string kallsyms = fmt::format("{:x} T _text\n", kernel.base);
  for (const auto& [symbol, function] : kernel.functions)
    kallsyms += fmt::format("{:x} T {}\n", kernel.base + function.offset, symbol);
  kallsyms += fmt::format("{:x} T _etext\n{:x} t toy_read\t[toy_fs]\n", kernel.base + kernel.bytes.size(),
                          module.base);
  world.folder.write("perf.data/kcore_dir/kcore", kcore_of(kernel, module));
  world.folder.write("perf.data/kcore_dir/kallsyms", kallsyms);
  world.folder.write("perf.data/kcore_dir/modules", fmt::format("toy_fs 4096 0 - Live {:#x}\n", module.base));
  world.save("perf.data/data");
  keep(collection, name, world, {{"perf", "perf.data/data"}, {"images", "perf.data/kcore_dir"}});
}

void add_jit(Collection& collection) {
  constexpr std::uint64_t heap = 0x7f0000000000;
  constexpr std::uint64_t ids = 1000ULL << 32 | 1000;
  World world(Arch::x86, {.cpus = 1});
  const ToyCode app(Arch::x86, 0x400000, "main:wcws");
  const ToyCode code(Arch::x86, heap, "f:wwr", 2);
  const ToyCode moved(Arch::x86, heap + 0x1000, "f:wwr", 2);
  start(world, app);
  world.file.mmap2(world.now(), {"/tmp/jit-1000.dump", 0x7e0000000000, 4096})
      .mmap2(world.now(), {"//anon", heap, 1 << 20, heap});

  Fields dump = Fields()
                    .u32(0x4a695444)
                    .u32(1)
                    .u32(40)
                    .u32(EM_X86_64)
                    .u32(0)
                    .u32(1000)
                    .words({generator::clock::first_tick, 1});
  const auto add_record = [&](std::uint32_t kind, const Fields& body) {
    dump.u32(kind)
        .u32(static_cast<std::int64_t>(16 + body.bytes.size()))
        .u64(generator::clock::ticks(world.now().time))
        .raw(body.bytes);
  };
  add_record(2, Fields().words({code.base, 1, code.base, 10}).raw("first.js\0"sv));
  add_record(
      0, Fields().words({ids, code.base, code.base, code.bytes.size(), 1}).raw("first\0"sv).raw(code.text()));
  world.run({app("main"), code("f"), app("main", 1)});
  add_record(1, Fields().words({ids, moved.base, code.base, moved.base, moved.bytes.size(), 1}));
  world.run({app("main"), moved("f"), app("main", 1)});
  world.folder.write("symfs/tmp/jit-1000.dump", dump.bytes);
  world.save();
  keep(collection, "jit", world, {{"perf", "perf.data"}, {"images", "symfs/tmp/jit-1000.dump"}});
}

void add_snapshots(Collection& collection, const std::string& name, Arch arch) {
  World world(arch, {.cpus = 1, .snapshot = true});
  const ToyCode app(arch, 0x400000, "main:wcws f:wwr");
  start(world, app);
  generator::Bytes buffer;
  std::vector<std::size_t> starts{0};
  for (std::size_t part = 0; part < 6; ++part) {
    starts.push_back(buffer.size());
    world.pt().sync();
    for (int i = 0; i < 5; ++i) world.run({app("main"), app("f"), app("main", 1)});
    const generator::Bytes more = world.take_trace();
    generator::put(buffer, more);
    if (arch == Arch::arm) world.file.flagged_aux(world.now(), more.size(), generator::aux_flag::overwrite);
    if (part < 2 || part == 5)
      world.file.snapshot(world.now(), ByteView(buffer).subspan(starts[part]), buffer.size());
  }
  world.save();
  keep(collection, name, world, {{"perf", "perf.data"}});
}

void add_processes(Collection& collection) {
  World world(Arch::x86, {.cpus = 2, .filter = "filter 0x0/0x1000@/app"});
  const ToyCode app(Arch::x86, 0x400000, "main:wcws f:wwr");
  start(world, app);
  for (const std::uint32_t child : {1001, 1002}) {
    world.run({app("main"), app("f"), app("main", 1)});
    world.file.fork(world.now(), child, child).exit(world.now());
    world.switch_to(child, {}, child % 2);
    world.file.comm(world.now(), "child");
  }
  world.run({app("main"), app("f"), app("main", 1)});
  world.save();
  keep(collection, "processes", world, {{"perf", "perf.data"}});
}

void add_samples(Collection& collection) {
  constexpr std::uint64_t heap = 0x7f0000000000;
  const auto save = [&](const std::string& name, const test::PerfFile& file,
                        std::vector<Specimen::Part> parts = {}) {
    write_file(collection.folder(name) / "perf.data", file.bytes());
    collection.shell(name, "cp ../pt-demo/demo .");
    parts.push_back({"perf", "perf.data"});
    collection.add(name, "%/perf.data --symfs %", parts);
  };
  const auto map = [](test::PerfFile& file) {
    file.comm("demo");
    file.add_with_id(PERF_RECORD_MMAP,
                     Fields().u32(10).u32(11).words({0x401000, 0x1000, 0x1000}).text("/demo"), {},
                     PERF_RECORD_MISC_USER);
    file.add_with_id(PERF_RECORD_MMAP, Fields().u32(10).u32(11).words({heap, 0x1000, 0}).text("//anon"), {},
                     PERF_RECORD_MISC_USER);
  };
  const auto sample_start = [](std::uint64_t ip, std::uint64_t time) {
    return Fields().words({1, ip}).u32(10).u32(11).words({time, 0});
  };

  test::Event event = test::event(test::with_time | PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ |
                                  PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK);
  event.attr.branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK;
  event.attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
  test::PerfFile plain({event});
  map(plain);
  for (const std::uint64_t ip : {heap + 2, std::uint64_t{0x401010}, std::uint64_t{0x401140}}) {
    plain.add(test::record(
        PERF_RECORD_SAMPLE,
        sample_start(ip, 600 + ip % 1000)
            .words({1000, 1, 77, 1, 3, PERF_CONTEXT_USER, ip, 0x401200, 1, 0x401210, 0x401000, 0}),
        PERF_RECORD_MISC_USER));
  }
  plain.add_with_id(PERF_RECORD_LOST, Fields().words({1, 5}), {});
  test::PerfFile packed({event}, test::PerfFile::Mode::pipe);
  packed.compress(plain.records(), test::compressed, 100);
  packed.compress(plain.records(), test::compressed2);
  plain.feature(16, Fields().u32(2).u32(4).counted_text("cpu_core").u32(10).counted_text("cpu_atom"));
  write_file(collection.folder("samples/tmp") / "perf-10.map",
             fmt::format("{:x} 6 generated loop\n{:#x} 20 _ZN1a1bIiEEvT_\n", heap, heap + 4));
  save("samples", plain, {{"images", "tmp/perf-10.map"}});
  save("compressed", packed);

  test::PerfFile with_trace(
      {test::pt_event(test::with_time, test::pt_tsc), test::event(test::with_time | PERF_SAMPLE_AUX, {3})});
  with_trace.pt_info();
  map(with_trace);
  const std::string trace = test::read_file(collection.folder("raw-pt") / "trace").substr(0, 400);
  with_trace.add(test::record(PERF_RECORD_SAMPLE,
                              Fields().u64(3).u32(10).u32(11).words({1303, 0, trace.size()}).raw(trace)));
  save("aux-samples", with_trace);
}

}  // namespace

void add_systems(Collection& collection) {
  add_kernel(collection, "pt-kernel", Arch::x86);
  add_kernel(collection, "etm-kernel", Arch::arm);
  add_snapshots(collection, "pt-snapshots", Arch::x86);
  add_snapshots(collection, "etm-snapshots", Arch::arm);
  add_jit(collection);
  add_processes(collection);
  add_samples(collection);
}

}  // namespace tracedec::fuzz
