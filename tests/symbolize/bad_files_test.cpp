// Images and lists of names that are damaged, saved another way, or made to take too much.

#include <filesystem>
#include <random>

#include <doctest/doctest.h>
#include <elf.h>
#include <fmt/core.h>

#include "subject.h"
#include "support/shell.h"
#include "symbolize/mangling.h"
#include "symbolize/source_store.h"

namespace tracedec::test {
namespace {

namespace fs = std::filesystem;

std::string field(std::uint64_t value, std::size_t size) {
  return {reinterpret_cast<const char*>(&value), size};
}

struct Machine {
  Program& load(const Sideband& sideband) {
    auto loaded = Program::load(sideband, {}, paths);
    if (!loaded) FAIL(loaded.error().message);
    program = std::move(*loaded);
    return *program;
  }
  const Image& look_for(const std::string& path) {
    return load({.mappings = {{.pid = 1, .size = 4096, .path = path}}}).image(0);
  }
  std::string name_at(std::uint64_t address) const {
    const auto mapping = program->space(1, 0).find(address);
    return mapping ? std::string(program->function_at(mapping->image, mapping->offset_of(address)).name) : "";
  }
  std::string only_warning() const {
    REQUIRE(program->warnings().size() == 1);
    return program->warnings().front();
  }

  ScratchFolder folder;
  SearchPaths paths{.symfs = folder / "root"};
  std::unique_ptr<Program> program;
  std::string demo = read_file(testdata("pt-demo/demo"));
};

TEST_CASE("a name that multiplies itself stays mangled") {
  // Each tuple has the one before it twice.
  constexpr std::string_view digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  std::string rust = "INvC1a1fTuuE";
  for (std::size_t level = 0, last = 8; level < 40; ++level) {
    const std::string reference = fmt::format("B{}{}_", digits[(last - 1) / 62], digits[(last - 1) % 62]);
    last = rust.size();
    rust += fmt::format("T{0}{0}E", reference);
    if (level == 5)
      CHECK(demangled("_R" + rust + 'E') + '\n' == shell_output("llvm-cxxfilt-19 _R" + rust + 'E'));
  }
  const auto packs = [](std::size_t levels) {
    return "_Z1fIJ" + repeated("i", 200) + "EEv" + repeated("DpPFvT_", levels) + repeated("E", levels);
  };
  CHECK(demangled(packs(2)).size() > 200 * 200);
  for (const std::string& name : {"_R" + rust + 'E', packs(7), '.' + packs(7)})
    CHECK(demangled(name) == name);
}

TEST_CASE_FIXTURE(Machine, "a cut ELF file gives its code and a warning, and a cut debug file no code") {
  folder.write("root/cut", demo.substr(0, 0x2000));
  CHECK(std::ranges::equal(look_for("/cut").at(0x1000), bytes_of(demo).subspan(0x1000, 0x1000)));
  program->function_at(0, 0x1000);
  CHECK(contains(only_warning(), "root/cut: is cut short"));

  folder.write("demo", demo);
  run_in(folder, "objcopy --only-keep-debug demo root/debug; truncate -s -100 root/debug");
  CHECK(look_for("/debug").bytes.empty());
}

TEST_CASE("a dynamic segment is not read past the end of its file") {
  std::string file = read_file("/bin/sh");
  REQUIRE(elf::is_program(bytes_of(file)));
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(file.data());
  for (Elf64_Phdr& segment :
       std::span(reinterpret_cast<Elf64_Phdr*>(&file[header->e_phoff]), header->e_phnum)) {
    if (segment.p_type == PT_DYNAMIC) segment.p_filesz = 1ULL << 60;
  }
  CHECK(elf::is_program(bytes_of(file)) == (header->e_type == ET_EXEC));
}

TEST_CASE_FIXTURE(Machine, "big-endian files are refused by name") {
  demo[EI_DATA] = ELFDATA2MSB;
  for (const std::string& contents : {demo, "\xfe\xed\xfa\xce" + repeated("x", 100)}) {
    const std::string file = folder.write("root/big", contents);
    CHECK(look_for("/big").bytes.empty());
    CHECK(contains(program->image(0).searched.at(0), "big-endian"));
    CHECK(contains(Program::load({}, {{.path = file}}, {}).error().message, "big-endian"));
  }
  folder.write("root/jit-1.dump", "JiTD" + repeated("x", 100));
  CHECK(
      contains(load({.mappings = {{.pid = 1, .path = "/jit-1.dump"}}}).load_warnings().at(0), "big-endian"));
}

TEST_CASE_FIXTURE(Machine, "code stays as it was when its file is overwritten") {
  for (const std::size_t size : {demo.size(), MappedFile::largest_copied + 1}) {
    fs::resize_file(folder.write("root/demo", demo), size);
    const Image& image = look_for("/demo");
    folder.write("root/demo", "");
    CHECK(std::ranges::equal(image.at(0x1000).first(0x800), bytes_of(demo).subspan(0x1000, 0x800)));
  }
  CHECK(contains(only_warning(), "root/demo: changed while"));
}

TEST_CASE_FIXTURE(Machine, "an absolute link starts from the symfs if its target is there") {
  const std::string inside = folder.write("root/usr/lib/a b\né.so", demo);
  const std::string own = folder.write("elsewhere/own", demo);
  fs::create_symlink("/usr/lib", folder / "root/lib");
  fs::create_symlink("lib", folder / "root/lib64");
  fs::create_symlink(own, folder / "root/usr/lib/own");
  fs::create_symlink("/loop", folder / "root/loop");
  CHECK(look_for("/lib64/a b\né.so").found_at == inside);
  CHECK(fs::equivalent(look_for("/lib/own").found_at, own));
  CHECK(look_for("/lib/os-release").bytes.empty());
  CHECK(look_for("/loop").bytes.empty());
  CHECK(SourceStore(paths.symfs, {}).file("/lib/a b\né.so").path == inside);
}

TEST_CASE_FIXTURE(Machine, "a path in a file reaches no kernel file, and nothing above a root") {
  fs::create_directories(folder / "root/bin");
  const fs::path root = fs::canonical(folder / "root");
  CHECK(paths.from_folder(root / "bin", "../lib/shared") == root / "lib/shared");
  CHECK(paths.from_folder(root / "bin", "../../secret") == root / "secret");
  CHECK(below("root", std::string("/..\0x", 5)) == "root/");
  CHECK(MappedFile::open("/proc/self/status").error().message == "not a regular file");
}

TEST_CASE_FIXTURE(Machine, "the file at a deleted mapping's path needs a build id, or the user's word") {
  const std::string file = folder.write("root/demo", demo);
  CHECK(look_for("/demo (deleted)").found_at == file);
  paths.symfs.clear();
  CHECK(look_for(file + " (deleted)").bytes.empty());
  CHECK(contains(program->image(0).searched.at(0), "deleted since"));
}

TEST_CASE_FIXTURE(Machine, "kallsyms and perf maps are read however they were saved, or the cause is named") {
  const Sideband sideband{.mappings = {{.start = 0xa000,
                                        .size = 0x1000,
                                        .file_offset = 0xa000,
                                        .path = "[kernel.kallsyms]_text",
                                        .kernel = true},
                                       {.pid = 1, .start = 0xc000, .size = 0x1000, .path = "//anon"}}};
  const auto save = [&](const std::string& filter) {
    folder.write("kallsyms", "a000 T _text\na0f0 t second\na100 T _etext\n");
    folder.write("map", "c000 f0 first\nc0f0 1a second one\n");
    run_in(folder,
           fmt::format("mkdir -p root/tmp; ({0}) <kallsyms >saved; ({0}) <map >root/tmp/perf-1.map", filter));
  };
  paths.kallsyms = folder / "saved";
  for (const char* filter :
       {R"(sed 's/$/\r/')", R"(tr '\n' '\r')", R"(printf '\xef\xbb\xbf'; cat)",
        R"(sed -E 's/^(\w+) (.*)/ 0x\U\1\E\t \2 /')", "gzip", "split -l1 --filter=gzip"}) {
    CAPTURE(filter);
    save(filter);
    CHECK(load(sideband).warnings().empty());
    CHECK(name_at(0xa0f1) == "second");
    CHECK(name_at(0xc0f1) == "second one");
  }
  for (const auto& [filter, cause] : {std::pair{"iconv -t UTF-16", "UTF-16"},
                                      {"gzip | head -c 30", "cut short"},
                                      {"cut -c6- | tr -d ' '", "has no line"}}) {
    save(filter);
    CHECK(contains(Program::load(sideband, {}, {.kallsyms = folder / "saved"}).error().message, cause));
    paths.kallsyms.clear();
    load(sideband);
    name_at(0xc0f1);
    CHECK(contains(only_warning(), cause));
  }
  load(sideband);
  name_at(0xa0f1);
  CHECK(contains(only_warning(), "the kernel has no names"));
  CHECK(contains(
      Program::load(sideband, {}, {.kallsyms = folder.write("zeros", "0000 T _text\n")}).error().message,
      "kptr_restrict"));
}

TEST_CASE_FIXTURE(Machine, "a damaged jitdump loses only the damaged function") {
  constexpr std::size_t header_size = 40;
  constexpr std::size_t record_size = 56 + 3 + 16;
  std::string whole = "DTiJ" + field(1, 4) + field(header_size, 4) + std::string(28, '\0');
  for (std::uint64_t i = 1; i <= 4; ++i) {
    whole += field(0, 4) + field(record_size, 4) + field(i, 8) + field(1, 8) +
             repeated(field(i << 12, 8), 2) + field(16, 8) + field(i, 8) + fmt::format("f{}", i) + '\0' +
             repeated("\x90", 16);
  }
  const auto names = [&](const std::string& contents) {
    folder.write("root/jit-1.dump", contents);
    CHECK(contains(load({.mappings = {{.pid = 1, .path = "/jit-1.dump"}}}).load_warnings().at(0), "damaged"));
    return name_at(0x1000) + name_at(0x2000) + name_at(0x3000) + name_at(0x4000);
  };
  const auto with = [&](std::size_t offset, const std::string& junk) {
    return std::string(whole).replace(header_size + record_size + offset, junk.size(), junk);
  };
  CHECK(names(whole.substr(0, whole.size() - 1)) == "f1f2f3");
  CHECK(names(with(0, std::string(30, '\0'))) == "f1f3f4");
  CHECK(names(with(0, repeated("\xa5", 30))) == "f1f3f4");
  CHECK(names(with(4, field(record_size + 9, 4))) == "f1f2f3f4");
}

TEST_CASE_FIXTURE(Machine, "inlining past the limit counts for the deepest copy within it") {
  folder.write("deep.s", R"(.globl _start
_start: ret
.section .debug_abbrev
.byte 1, 0x11, 1, 0x11, 1, 0x12, 0x0b, 0, 0,  2, 0x2e, 1, 0x11, 1, 0x12, 0x0b, 0, 0,  3, 0x1d, 1, 0x11, 1, 0x12, 0x0b, 0, 0,  0
.section .debug_info
.long 1f - . - 4; .short 4; .long 0; .byte 8
.byte 1; .quad _start; .byte 1
.byte 2; .quad _start; .byte 1
.rept 5000; .byte 3; .quad _start; .byte 1; .endr
.zero 5002
1:
)");
  run_in(folder, "gcc -nostdlib -static deep.s -o deep");
  Subject subject(folder / "deep");
  CHECK(subject.locate(ListedSymbols(folder / "deep")["_start"]).scope->depth == 1024);
  CHECK(contains(subject.program().warnings().at(0), "levels of inlining"));
}

TEST_CASE_FIXTURE(Machine, "many mappings and forks give each process what it had at each time") {
  constexpr std::uint64_t page = 4096;
  using Pages = std::map<std::uint64_t, std::pair<std::string, std::uint64_t>>;
  Sideband sideband{.timed = true};
  std::vector<Pages> now(1);
  std::vector<std::tuple<Moment, std::int32_t, Pages>> samples;
  std::mt19937_64 random(1);
  for (Moment moment = 1; moment <= 6000; ++moment) {
    const auto pid = static_cast<std::int32_t>(random() % 2 == 0 ? 0 : random() % now.size());
    if (random() % 100 == 0) {
      const auto child = static_cast<std::int32_t>(now.size());
      sideband.tasks.push_back({TaskRecord::Kind::fork, moment, child, child, pid, pid});
      now.push_back(now[pid]);
      continue;
    }
    const MappingRecord& record = sideband.mappings.emplace_back(MappingRecord{
        moment, pid, random() % 500 * page, (1 + random() % 3) * page, 0, fmt::format("/{}", random() % 9)});
    for (std::uint64_t offset = 0; offset < record.size; offset += page)
      now[pid][record.start + offset] = {record.path, offset};
    if (moment % 100 == 0) samples.emplace_back(moment, pid, now[pid]);
  }
  load(sideband);
  for (const auto& [moment, pid, pages] : samples) {
    const AddressSpace& space = program->space(pid, moment);
    Pages found;
    for (const auto& [address, place] : pages) {
      const Mapping mapping = space.find(address).value();
      if (space.bias_of(mapping.image) == mapping.bias())
        found[address] = {program->image(mapping.image).path, mapping.offset_of(address)};
    }
    CHECK(found == pages);
  }
}

TEST_CASE_FIXTURE(Machine, "spaces share their mappings, and a part that is added later joins its image") {
  constexpr std::int32_t count = 3000;
  Sideband sideband{.timed = true};
  for (std::int32_t i = 1; i <= count; ++i) {
    const std::uint64_t start = 0x2000ULL * i;
    if (i <= 400) sideband.mappings.push_back({1, 1, start, 0x1000, 0, fmt::format("/{}", i)});
    sideband.tasks.push_back({TaskRecord::Kind::fork, 2, 1 + i, 1 + i, 1, 1});
    sideband.mappings.push_back({3, 1 + i, 0x3000, 0x1000, 0x1000, "/1"});
  }
  const AddressSpace& child = load(sideband).space(count, 3);
  CHECK(child.mappings().size() == 1);
  CHECK(child.find(0x2000).value().end == 0x4000);
}

}  // namespace
}  // namespace tracedec::test
