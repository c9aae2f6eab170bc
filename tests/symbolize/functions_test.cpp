// Which function an address belongs to, against nm and readelf.

#include <algorithm>
#include <set>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "generator/generate.h"
#include "subject.h"
#include "support/shell.h"
#include "symbolize/mangling.h"

namespace tracedec::test {
namespace {

/// A program whose code starts at 0x1000.
std::string assemble(const ScratchFolder& folder, const std::string& source,
                     const std::string& target = "x86_64-linux-gnu") {
  folder.write("code.s", source + '\n');
  run_in(folder,
         "clang-19 -c code.s --target=" + target + "; ld.lld-19 -Ttext=0x1000 -e 0x1000 code.o -o code");
  return folder / "code";
}

/// Each name's origins, over all the scopes of a file.
std::map<std::string, std::set<const Origin*>> origins_by_name(Subject& subject, const std::string& file) {
  std::map<std::string, std::set<const Origin*>> origins;
  for (const std::uint64_t address : instruction_addresses(file)) {
    for (const Scope* scope = subject.locate(address).scope; scope != nullptr; scope = scope->parent) {
      origins[std::string(scope->name)].insert(scope->origin);
    }
  }
  return origins;
}

TEST_CASE("the first and last byte of each function have the name that llvm-nm gives it") {
  for (const std::string file : {generator::workload("formulas"), generator::workload("demo32")}) {
    Subject subject(file);
    const auto lines = split(
        shell_output("llvm-nm-19 -SC " + word(file) + " | grep -E '^[0-9a-f]+ 0*[1-9a-f][0-9a-f]* [TtWw] '"));
    CHECK(lines.size() > 10);
    for (const std::string& line : lines) {
      CAPTURE(line);
      const std::vector<std::string> columns = split(line, ' ');
      std::string name = line.substr(columns[0].size() + columns[1].size() + 4);
      name = name.substr(0, std::min(name.find(" (."), name.find(".cold")));
      const std::uint64_t start = hex(columns[0]);
      const Function& function = subject.function(start);
      CHECK((function.name == name || std::ranges::binary_search(function.aliases, name)));
      CHECK(&subject.function(start + hex(columns[1]) - 1) == &function);
      CHECK((function.entry + function.link_bias == start) == !contains(line, ".cold"));
    }
  }
}

TEST_CASE("a symbol names only what it covers") {
  const ScratchFolder folder;
  Subject subject(assemble(folder, R"(
      .globl __write, write
      __write: write: .skip 4; label_inside: .skip 4
      inner: .skip 2; .size inner, 2
      .skip 6; .size write, 16; .size __write, 16
      .skip 16
      left: .skip 4; right: .skip 8; .size left, 8; .size right, 8
      .skip 4
      _ZN4demo3runEj: .cfi_startproc; .skip 8; .cfi_endproc
      .cfi_startproc; .skip 8; .cfi_endproc
      .skip 8)"));
  const Function& write = subject.function(0x1005);
  CHECK(write.name == "write");
  CHECK(write.aliases == std::vector<std::string>{"__write"});
  CHECK(write.starts_process);
  CHECK(subject.function(0x1009).name == "inner");
  CHECK(&subject.function(0x100a) == &write);
  CHECK(subject.function(0x1023).name == "left");
  CHECK(subject.function(0x1024).name == "right");
  CHECK(subject.function(0x1037).name == "demo::run(unsigned int)");
  CHECK(subject.function(0x1038).name == "code+0x1038");

  const Function& past = subject.function(0x101f);
  CHECK(past.coverage == Coverage::out_of_range);
  CHECK(past.entry == no_address);
  CHECK(subject.offset_of(0x101f) + past.link_bias == 0x101f);
  CHECK(fmt::format("{} {:x} {:x}", past.neighbour.name, past.neighbour.start, past.neighbour.end) ==
        "write 1000 1010");
  CHECK(&subject.function(0x1010) == &past);
  CHECK(subject.function(0x102c).neighbour.name == "right");
  CHECK(subject.function(0x1040).coverage == Coverage::out_of_range);
}

TEST_CASE("Arm's mapping symbols are no names, and the Thumb bit is no address") {
  const ScratchFolder folder;
  const std::string file = assemble(folder, R"(
      .thumb; .type first, %function; first: .fnstart; nop; bx lr; .fnend; .size first, 4
      .type second, %function; second: .fnstart; .save {r4}; nop; bx lr; .word 7; .fnend
      .arm; .type third, %function; third: .fnstart; .cantunwind; bx lr; .fnend; .size third, 4
      .thumb; nop
      .globl __aeabi_unwind_cpp_pr0; __aeabi_unwind_cpp_pr0 = 0)",
                                    "armv7-linux-gnueabi");
  Subject subject(file);
  CHECK(subject.function(0x1000).name == "first");
  CHECK(subject.function(0x1000).aliases.empty());
  CHECK(subject.function(0x1004).name == "second");
  CHECK(subject.function(0x100b).name == "second");
  CHECK(subject.function(0x1010).coverage == Coverage::out_of_range);

  run_in(folder, "llvm-strip-19 code -o bare");
  Subject bare(folder / "bare");
  CHECK(bare.function(0x1002).name == "bare+0x1000");
  CHECK(bare.function(0x1006).name == "bare+0x1004");
  CHECK(bare.function(0x100c).coverage == Coverage::out_of_range);
}

TEST_CASE("a cold part belongs to its own file's function, and a clone is a function with the same origin") {
  for (const std::string options :
       {"-g", "", "-fuse-ld=mold", "-fuse-ld=gold", "-g -flto -flto-partition=1to1", "; strip -g sample"}) {
    CAPTURE(options);
    const ScratchFolder folder;
    write_sample(folder);
    run_in(folder, "g++ -O2 one.cpp two.cpp -o sample " + options);
    Subject subject(folder / "sample");
    // The judge: whoever jumps to a cold part owns it.
    const auto jumps = split(run_in(folder, R"(objdump -d --no-show-raw-insn sample |
        awk '/>:$/ { from = $1; name = $2 } $2 ~ /^j/ && $4 ~ /\.cold/ && name !~ /\.cold/ { print from, $3 }')"));
    std::set<const Origin*> checks;
    for (const std::string& jump : jumps) {
      const Function& owner = subject.function(hex(jump));
      CHECK(&subject.function(hex(split(jump, ' ').at(1))) == &owner);
      if (owner.name == "check(int, int)") checks.insert(owner.origin);
    }
    CHECK(checks.size() == 2);
    const std::uint64_t clone = hex(run_in(folder, "nm sample | grep 'scale.*constprop'"));
    CHECK(subject.function(clone).name == "scale(int, int)");
  }

  const ScratchFolder folder;
  Subject subject(assemble(folder, R"(.file "a.c"
      f: nop; f.part.0: nop; f.part.0.cold: nop; f.cold.1: nop; f.llvm.123: nop; f.isra.0.constprop.1: nop
      g.lto_priv.0: nop; g.lto_priv.1: nop; h.isra.0: nop; h.isra.1: nop
      .size f.part.0.cold, 1; .size f.cold.1, 1)"));
  const Function& f = subject.function(0x1000);
  CHECK(&subject.function(0x1002) == &subject.function(0x1001));
  CHECK(&subject.function(0x1003) == &f);
  for (const std::uint64_t address : {0x1001, 0x1004, 0x1005}) {
    CHECK(&subject.function(address) != &f);
    CHECK(subject.function(address).name == "f");
    CHECK(subject.function(address).origin == f.origin);
  }
  CHECK(subject.function(0x1006).name == "g");
  CHECK(subject.function(0x1006).origin != subject.function(0x1007).origin);
  CHECK(subject.function(0x1008).origin == subject.function(0x1009).origin);
}

TEST_CASE("an origin unites the copies of one function across units, and no others") {
  for (const std::string compiler :
       {"g++ -g", "g++ -g -flto", "g++ -gsplit-dwarf -g", "clang++-19 -g", "g++ -g1"}) {
    CAPTURE(compiler);
    const ScratchFolder folder;
    write_sample(folder);
    run_in(folder, compiler + " -O2 one.cpp two.cpp -o sample");
    Subject subject(folder / "sample");
    const auto origins = origins_by_name(subject, folder / "sample");
    const auto count = [&](std::string_view part) {
      std::set<const Origin*> all;
      for (const auto& [name, some] : origins) {
        if (contains(name, part)) all.insert(some.begin(), some.end());
      }
      return all.size();
    };
    CHECK(count("check") == 2);
    CHECK(count("operator()") == 2);
    CHECK(count("touch") == 2);
    CHECK(count("twice") == 1);
    CHECK(count("~Box") == 1);
    // With -g1, nothing tells a static function from a member of a template.
    if (compiler != "g++ -g1") CHECK(count("scramble") == 1);
  }
}

TEST_CASE("folded functions have one name and keep the others") {
  for (const std::string options : {"", "-g"}) {
    const ScratchFolder folder;
    folder.write("same.c", "int beta(int x) { return x * 77; }\nint alfa(int x) { return x * 77; }");
    run_in(folder,
           "clang-19 -O2 -ffunction-sections -nostdlib -fuse-ld=lld -Wl,--icf=all,-e,alfa same.c -o same " +
               options);
    const ListedSymbols symbols(folder / "same");
    REQUIRE(symbols["alfa"] == symbols["beta"]);
    Subject subject(folder / "same");
    const Function& function = subject.function(symbols["alfa"]);
    REQUIRE(function.aliases.size() == 1);
    CHECK(function.name + ' ' + function.aliases[0] == (options.empty() ? "alfa beta" : "beta alfa"));
    const Addresses entry{symbols["alfa"]};
    if (!options.empty())
      CHECK(subject.chain(entry[0]) == judged_chains(Judge::llvm, folder / "same", entry)[0]);
  }
}

TEST_CASE("DWARF names functions that have no symbol") {
  const ScratchFolder folder;
  const std::string file = generator::workload("packer");
  run_in(folder, "llvm-objcopy-19 --strip-all --keep-section='.debug*' " + word(file) +
                     " bare; [[ -z $(nm bare 2>/dev/null) ]]");
  const std::vector<std::string> main = split(shell_output("nm -S " + word(file) + " | grep ' main$'"), ' ');
  Subject subject(folder / "bare");
  CHECK(subject.function(hex(main[0])).name == "main");
  const Function& padding = subject.function(hex(main[0]) + hex(main[1]));
  if (padding.coverage == Coverage::out_of_range) CHECK(padding.neighbour.start == hex(main[0]));
}

TEST_CASE("in a stripped program, each unwind entry that readelf lists is a function") {
  const ScratchFolder folder;
  const std::string formulas = word(generator::workload("formulas"));
  folder.write("plain.c", "int f(int x) { return x * 3; } int _start(int x) { return f(x) + 1; }");
  for (const std::string& making :
       {"cp " + formulas + " whole; strip whole -o bare",
        "cp " + formulas + " whole; llvm-objcopy-19 --strip-sections whole bare",
        std::string("gcc -g -fno-asynchronous-unwind-tables -nostdlib plain.c -o whole; "
                    "strip --keep-section=.debug_frame whole -o bare")}) {
    CAPTURE(making);
    const auto entries = split(run_in(folder, making + "; readelf -wf whole | grep -oP ' FDE .*pc=\\K.*'"));
    Subject subject(folder / "bare");
    std::size_t unnamed = 0;
    for (const std::string& entry : entries) {
      const Function& function = subject.function(hex(split(entry, '.').at(2)) - 1);
      if (function.coverage == Coverage::named) continue;
      CHECK(function.coverage == Coverage::unnamed);
      CHECK(function.name == fmt::format("bare+{:#x}", hex(entry)));
      CHECK(function.entry == subject.offset_of(hex(entry)));
      ++unnamed;
    }
    CHECK(unnamed > entries.size() / 2);
  }
}

TEST_CASE("bytes that are no ELF file, and images that are missing, are out of range") {
  const std::vector<std::uint8_t> flat(64, 0x90);
  auto program =
      Program::load({.mappings = {{.pid = 1, .start = 4096, .size = 4096, .path = "/no/such/file"}}},
                    {{.path = "flat", .bytes = flat}}, {});
  REQUIRE(program);
  for (const ImageId image : {0, 1}) {
    const Function& function = (*program)->function_at(image, 8);
    CHECK(function.coverage == Coverage::out_of_range);
    CHECK(function.image == (image == 0 ? "flat" : "/no/such/file"));
    CHECK((*program)->locate(image, 40).scope->function == &function);
    CHECK(!(*program)->landing_pad(image, 8));
  }
}

TEST_CASE("a file that is mapped twice has one set of functions") {
  const std::string demo = testdata("pt-demo/demo");
  auto program = Program::load({.mappings = {{.pid = 1, .start = 0x10000, .size = 0x4000, .path = demo},
                                             {.pid = 1, .start = 0x20000, .size = 0x4000, .path = demo}}},
                               {}, {});
  REQUIRE(program);
  const AddressSpace& space = (*program)->space(1, 0);
  const ImageId first = space.find(0x10000)->image;
  const ImageId second = space.find(0x20000)->image;
  REQUIRE(first != second);
  CHECK(&(*program)->locate(first, 0x1000) == &(*program)->locate(second, 0x1000));
}

TEST_CASE("Rust names are demangled as by c++filt, less the hash") {
  for (const std::string name : {"_ZN4core3ptr85drop_in_place$LT$std..rt..lang_start$LT$$LP$$RP$$GT$..$u7b$$"
                                 "u7b$closure$u7d$$u7d$$GT$17h0123456789abcdefE",
                                 "_ZN42_$LT$$RF$T$u20$as$u20$core..fmt..Debug$GT$3fmt17h5f1e2d3c4b6a7980E",
                                 "_RNvNtCs1234_7mycrate3foo3bar"}) {
    const std::string expected = split(shell_output("c++filt --no-verbose " + word(name))).at(0);
    CHECK(expected != name);
    CHECK(demangled(without_suffixes(name + ".llvm.8155")) == expected);
  }
}

TEST_CASE("a clone's suffix has a number, unlike a Go name") {
  CHECK(without_suffixes("maps.clone") == "maps.clone");
  CHECK(without_suffixes("maps.clone.part.0.cold") == "maps.clone");
}

TEST_CASE("a name that is too deep or too long to demangle stays as it is") {
  const std::string deep = "_Z1f" + std::string(100'000, 'P') + 'i';
  CHECK(demangled(deep) == deep);
  // Each parameter is B<T, T> of the one before it.
  std::string doubling = "_Z1f1BIiiE";
  for (const char before : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
    if (before == '9') CHECK(demangled(doubling) + '\n' == shell_output("llvm-cxxfilt-19 " + doubling));
    doubling += fmt::format("S_IS{0}_S{0}_E", before);
  }
  CHECK(demangled(doubling) == doubling);
  CHECK(linked_identity(doubling) == doubling);
}

}  // namespace
}  // namespace tracedec::test
