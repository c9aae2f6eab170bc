// Traced kernels, against what a simulated machine ran.

#include <doctest/doctest.h>
#include <elf.h>
#include <fmt/core.h>

#include "world.h"

namespace tracedec::test {
namespace {

using generator::Bytes;
using generator::ByteView;

constexpr std::uint64_t linked_text = 0xffffffff81000000;
constexpr std::uint64_t slide = 0x1a200000;
constexpr std::uint64_t module_area = 0xffffffffc0000000;

template <typename T>
std::string raw(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// A kernel that KASLR has moved, a module, and a program that calls them.
struct Linux : World {
  static constexpr std::string_view kernel_text =
      "entry:wcwi site:wpwr tracer:wr poke:wr schedule:wcwr switch_asm:wj __switch_to:pwr";

  explicit Linux(Arch for_arch) : World(for_arch, {.cpus = 1, .cpu_wide_switches = true, .kernel = true}) {
    file.kernel_mmap({"[kernel.kallsyms]_text", kernel.base, 4096, kernel.base})
        .kernel_mmap({"/lib/modules/6.1.0/toy-fs.ko", module.base, 4096})
        .build_id("[kernel.kallsyms]", Bytes(20, 0xab));
    switch_to(1000);
    file.exec(now(), "app");
    map(app, "/app");
  }

  /// A system call that runs these legs, from two calls deep.
  void system_call(const std::vector<ToyCode::Place>& legs) {
    run({app("main"), app("f"), app("g"), kernel("entry")});
    run(legs);
    run({kernel("entry", 1), app("g", 1), app("f", 1), app("main", 1)});
  }

  std::string kallsyms(std::uint64_t text) const {
    std::map<std::uint64_t, std::string> lines{{text + kernel.bytes.size(), "T _etext"}};
    for (const auto& [name, function] : kernel.functions) lines[text + function.offset] = "T " + name;
    for (const auto& [name, function] : module.functions)
      lines[module.base + function.offset] = "t " + name + "\t[toy_fs]";
    std::string all = fmt::format("{:x} T _text\n", text);
    for (const auto& [address, line] : lines) all += fmt::format("{:x} {}\n", address, line);
    return all;
  }

  void save_with_kcore() {
    const Elf64_Ehdr header{{ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                            ET_CORE,
                            static_cast<Elf64_Half>(arch == Arch::x86 ? EM_X86_64 : EM_AARCH64),
                            EV_CURRENT,
                            0,
                            sizeof header,
                            0,
                            0,
                            sizeof header,
                            sizeof(Elf64_Phdr),
                            2};
    std::string core = raw(header);
    core += raw(Elf64_Phdr{PT_LOAD, PF_R | PF_W | PF_X, 0x1000, kernel.base, 0, 0x1000, 0x1000, 0x1000});
    core += raw(Elf64_Phdr{PT_LOAD, PF_R | PF_W | PF_X, 0x2000, module.base, 0, 0x1000, 0x1000, 0x1000});
    for (const ToyCode* code : {&kernel, &module}) {
      core.resize(generator::round_up(core.size(), 0x1000));
      core += code->text();
    }
    core.resize(0x3000);
    folder.write("perf.data/kcore_dir/kcore", core);
    folder.write("perf.data/kcore_dir/kallsyms", kallsyms(kernel.base));
    folder.write("perf.data/kcore_dir/modules", fmt::format("toy_fs 4096 0 - Live {:#x}\n", module.base));
    save("perf.data/data");
  }

  /// With a source line for each function.
  std::string vmlinux(std::string_view build_id = "ab") const {
    folder.write("code", kernel.text());
    std::string source = ".file 1 \"kernel.c\"\n.globl _text\n_text:\n";
    std::map<std::uint64_t, std::string> by_offset;
    for (const auto& [name, function] : kernel.functions)
      by_offset[function.offset] = fmt::format("{0}: .incbin \"code\", {1}, {2}\n.size {0}, {2}\n", name,
                                               function.offset, function.size);
    for (const auto& [offset, text] : by_offset) source += text;
    folder.write("kernel.s", source);
    std::string id;
    while (id.size() < 40) id += build_id;
    shell_output(
        fmt::format("cd {} && clang-19 --target={}-linux-gnu -static -nostdlib -fuse-ld=lld "
                    "-Wl,-Ttext={:#x},-e,_text,--build-id=0x{} kernel.s -o vmlinux",
                    word(folder.path()), arch == Arch::x86 ? "x86_64" : "aarch64", linked_text, id));
    return word(folder / "vmlinux");
  }

  /// The kernel's functions in the order in which they ran.
  std::string names(const std::string& options = "") const {
    return output("decode --fields sym " + options, "| grep -v '^[-#]' | uniq | xargs");
  }

  Flows user_truth() const {
    Flows flows = truth;
    for (auto& [tid, addresses] : flows)
      std::erase_if(addresses, [](std::uint64_t address) { return address >= linked_text; });
    return flows;
  }

  void check_exact() const {
    CHECK(difference(decoded(), truth) == "");
    CHECK(difference(decoded("--engine reference"), truth) == "");
  }

  const ToyCode kernel{arch, linked_text + slide, kernel_text};
  const ToyCode module{arch, module_area, "toy_read:wr", 2};
  const ToyCode app{arch, 0x400000, "main:wcwj f:wcwr g:wswr", 3};
};

TEST_CASE("a --kcore folder gives the code and the names of the kernel and its modules") {
  for (const Arch arch : both_archs) {
    CAPTURE(arch);
    Linux world(arch);
    world.system_call({world.module("toy_read")});
    world.system_call({world.kernel("site")});
    world.save_with_kcore();
    world.check_exact();
    if (arch == Arch::x86) CHECK(difference(world.decoded_by_perf(), world.truth) == "");
    CHECK(world.names() == "entry toy_read entry site entry\n");
    CHECK(world.output("report --by image --format jsonl", "| jq -r .name | LC_ALL=C sort | xargs") ==
          "/app /lib/modules/6.1.0/toy-fs.ko [kernel.kallsyms]\n");

    // Names from vmlinux go with code from kcore.
    std::filesystem::remove(world.folder / "perf.data/kcore_dir/kallsyms");
    CHECK(world.names("--vmlinux " + world.vmlinux()) == "entry site entry\n");

    const std::string listing = world.output("decode --show insns --vmlinux " + world.vmlinux());
    const std::string pack = word(world.folder / "pack");
    world.output("pack --vmlinux " + world.vmlinux() + " -o " + pack);
    for (const char* original : {"perf.data", "symfs", "vmlinux"})
      std::filesystem::remove_all(world.folder / original);
    CHECK(shell_output(fmt::format("{}decode --show insns {}", program, pack)) == listing);
  }
}

TEST_CASE("counts keep the kernel's names, whether from kallsyms or vmlinux") {
  for (const bool has_kcore : {true, false}) {
    for (const bool has_vmlinux : {true, false}) {
      if (!has_kcore && !has_vmlinux) continue;
      Linux world(Arch::x86);
      if (has_kcore) world.system_call({world.module("toy_read")});
      world.system_call({world.kernel("site")});
      has_kcore ? world.save_with_kcore() : static_cast<void>(world.save());
      const auto [lines, counts] = world.lines_and_counts(has_vmlinux ? "--vmlinux " + world.vmlinux() : "");
      CHECK(contains(lines, "site"));
      CHECK(counts == lines);
    }
  }
}

TEST_CASE("a compressed kallsyms names the kernel, and one that is cut is refused") {
  Linux world(Arch::x86);
  world.system_call({world.kernel("site")});
  world.save_with_kcore();
  shell_output("cd " + word(world.folder.path()) + "; mv perf.data/kcore_dir/kallsyms .; xz kallsyms");
  const std::string option = "--kallsyms " + word(world.folder / "kallsyms.xz");
  CHECK(world.names(option) == "entry site entry\n");
  std::filesystem::resize_file(world.folder / "kallsyms.xz", 90);
  CHECK(contains(run("decode " + option + ' ' + world.arguments).err, "kallsyms.xz: "));
}

TEST_CASE("a kcore from another boot is not used") {
  Linux world(Arch::x86);
  world.system_call({world.kernel("site")});
  world.save_with_kcore();
  world.folder.write("perf.data/kcore_dir/kallsyms", world.kallsyms(linked_text));
  CHECK(difference(world.decoded(), world.user_truth()) == "");
  CHECK(contains(world.summary(".warnings"), "another boot"));
}

TEST_CASE("vmlinux and kallsyms are moved to where KASLR put the kernel") {
  for (const Arch arch : both_archs) {
    CAPTURE(arch);
    Linux world(arch);
    world.system_call({world.kernel("site")});
    world.save();
    const std::string vmlinux = "--vmlinux " + world.vmlinux();
    CHECK(difference(world.decoded(vmlinux), world.truth) == "");
    CHECK(world.names(vmlinux) == "entry site entry\n");
    CHECK(contains(world.summary(".warnings", vmlinux), "record with --kcore"));

    const std::string kallsyms =
        word(world.folder.write("kallsyms", world.kallsyms(linked_text + 2 * slide)));
    CHECK(contains(world.output("decode --show branches --kallsyms " + kallsyms),
                   " site+0x0 ([kernel.kallsyms])"));

    const Finished other_build = run("decode --vmlinux " + world.vmlinux("cd") + world.arguments);
    CHECK(other_build.status == 1);
    CHECK(contains(other_build.err, "vmlinux: has build id cdcd"));
    const Finished hidden =
        run("decode --kallsyms " + word(world.folder.write("zeros", "0000000000000000 T _text\n")) +
            world.arguments);
    CHECK(hidden.status == 1);
    CHECK(contains(hidden.err, "as root"));
  }
}

TEST_CASE("with no kernel code, all user flow decodes, compressed returns included") {
  for (const Arch arch : both_archs) {
    CAPTURE(arch);
    Linux world(arch);
    for (int call = 0; call < 200; ++call) world.system_call({world.kernel("site")});
    world.save();
    CHECK(difference(world.decoded(), world.user_truth()) == "");
    CHECK(world.summary("[.gap_counts[], .missing_images[].path]") == R"([200,"[kernel.kallsyms]"])");
  }
}

TEST_CASE("patches take effect at their time, and a call in one returns to the code around it") {
  for (const Arch arch : both_archs) {
    CAPTURE(arch);
    Linux world(arch);
    std::string text(Linux::kernel_text);
    const ToyCode patched(arch, world.kernel.base, text.replace(text.find("wpw"), 3, "wdw"));
    const std::uint64_t site = patched.functions.at("site").patch_sites.at(0);
    const auto poke = [&](const ToyCode& from, const ToyCode& to) {
      const std::size_t size = arch == Arch::x86 ? 5 : 4;
      world.run(
          {world.app("main"), world.app("f"), world.app("g"), world.kernel("entry"), world.kernel("poke")});
      world.file.text_poke(world.now(), patched.base + site, ByteView(from.bytes).subspan(site, size),
                           ByteView(to.bytes).subspan(site, size));
      world.run({world.kernel("entry", 1), world.app("g", 1), world.app("f", 1), world.app("main", 1)});
    };
    world.system_call({world.kernel("site")});
    poke(world.kernel, patched);
    world.system_call({patched("site"), patched("tracer"), patched("site", 1)});
    poke(patched, world.kernel);
    world.system_call({world.kernel("site")});
    world.save_with_kcore();
    world.check_exact();
    if (arch == Arch::x86) CHECK(difference(world.decoded_by_perf(), world.truth) == "");
    CHECK(world.output("decode --show calls --within site --fields kind,sym", "| xargs") ==
          "call site return site call site call tracer return tracer return site call site return site\n");
  }
}

TEST_CASE("a patch of one byte goes with the bytes that earlier patches left after it") {
  // As when a probe that was there from the start is removed: the jump becomes a breakpoint, and that the
  // instruction.
  Linux world(Arch::x86);
  const std::uint64_t site = world.kernel.functions.at("site").patch_sites.at(0);
  const Bytes probe{0xe9, 0xc0, 0xc3, 0xc3, 0xc3};
  Bytes breakpoint(&world.kernel.bytes[site], &world.kernel.bytes[site + probe.size()]);
  const Bytes first_byte{std::exchange(breakpoint[0], 0xcc)};
  world.file.text_poke(world.now(), world.kernel.base + site, probe, breakpoint);
  world.file.text_poke(world.now(), world.kernel.base + site, Bytes{0xcc}, first_byte);
  world.system_call({world.kernel("site")});
  world.save_with_kcore();
  std::string core = read_file(world.folder / "perf.data/kcore_dir/kcore");
  world.folder.write("perf.data/kcore_dir/kcore",
                     core.replace(0x1000 + site, probe.size(), std::string(probe.begin(), probe.end())));
  CHECK(difference(world.decoded(), world.truth) == "");
}

TEST_CASE("BPF programs have the code that perf saved, and trampolines the code that was poked") {
  for (const Arch arch : both_archs) {
    CAPTURE(arch);
    Linux world(arch);
    const ToyCode trampoline(arch, module_area + 0x20000, "f:wwr", 9);
    for (const std::uint8_t seed : Bytes{0x11, 0x22}) {
      const ToyCode bpf(arch, module_area + 0x10000, "f:wwr", seed);
      world.file.bpf_program(bpf.base, bpf.bytes, Bytes(8, seed));
      const std::string name = fmt::format("bpf_prog_{:x}_filter", seed * 0x0101010101010101U);
      world.file.ksymbol(world.now(), {name, bpf.base, bpf.bytes.size()}, true);
      world.system_call({bpf("f")});
    }
    world.file.ksymbol(world.now(), {"ftrace_trampoline", trampoline.base, 4096}, false);
    world.file.text_poke(world.now(), trampoline.base, {}, trampoline.bytes);
    world.system_call({trampoline("f")});
    world.save_with_kcore();
    world.check_exact();
    CHECK(world.names() ==
          "entry bpf_prog_1111111111111111_filter entry bpf_prog_2222222222222222_filter entry "
          "ftrace_trampoline entry\n");
  }
}

TEST_CASE("a BPF program that was removed does not stand in for what runs at its address") {
  Linux world(Arch::x86);
  const ToyCode bpf(Arch::x86, module_area + 0x10000, "f:wwr", 0x11);
  const ToyCode unrecorded(Arch::x86, bpf.base, "f:wwwwr", 0x22);
  const generator::Mapping symbol{"bpf_prog_1111111111111111_filter", bpf.base, bpf.bytes.size()};
  world.file.bpf_program(bpf.base, bpf.bytes, Bytes(8, 0x11));
  world.file.ksymbol(world.now(), symbol, true);
  world.system_call({bpf("f")});
  world.file.ksymbol(world.now(), symbol, true, true);
  world.system_call({unrecorded("f")});
  world.save_with_kcore();
  CHECK(world.output("decode --fields sym", "| uniq | grep -c ^bpf_prog") == "1\n");
  CHECK(contains(world.summary(".gaps[0]"), fmt::format("no code for {:x}", bpf.base)));
}

TEST_CASE("in a traced kernel, the thread changes at __switch_to") {
  Linux world(Arch::x86);
  const ToyCode& kernel = world.kernel;
  const ToyCode& app = world.app;
  world.file.fork(world.now(), 1001, 1001);
  world.most_rounds = 100;
  for (std::uint32_t turn = 1; turn < 300; ++turn) {
    world.run({app("main"), app("f"), app("g"), kernel("entry"), kernel("schedule"), kernel("switch_asm")});
    world.switch_in_kernel(1000 + turn % 2);
    world.run({kernel("__switch_to"), kernel("schedule", 1), kernel("entry", 1), app("g", 1), app("f", 1),
               app("main", 1)});
    world.now();
  }
  world.save_with_kcore();
  world.check_exact();
  CHECK(world.output("report --by thread --format jsonl", "| jq 'select(.tid == 1001).self_instructions'") ==
        fmt::format("{}\n", world.truth[1001].size()));
}

TEST_CASE("a guest is a gap, even at the host's addresses, unless its code is given") {
  Linux world(Arch::x86);
  const ToyCode guest(Arch::x86, world.module.base, "f:wwwi", 7);
  world.run({world.app("main"), world.app("f"), world.app("g"), world.kernel("entry"), world.kernel("tracer"),
             world.kernel("entry", 1)});
  world.pt().timed_packet().pip(0x1000, true);
  const std::size_t before = world.truth[1000].size();
  world.run({guest("f")});
  const std::size_t after = world.truth[1000].size();
  world.pt().timed_packet().pip(0x2000, false);
  world.run({world.kernel("entry"), world.kernel("tracer"), world.kernel("entry", 1)});
  world.save_with_kcore();

  Flows host = world.truth;
  host[1000].erase(host[1000].begin() + static_cast<std::ptrdiff_t>(before),
                   host[1000].begin() + static_cast<std::ptrdiff_t>(after));
  CHECK(difference(world.decoded(), host) == "");
  CHECK(world.summary(".gap_counts") == R"({"guest":1})");
  const std::string image =
      fmt::format("--image {}@{:x}", word(world.folder.write("guest", guest.text())), guest.base);
  CHECK(difference(world.decoded(image), world.truth) == "");
}

}  // namespace
}  // namespace tracedec::test
