// Instructions against objdump.

#include <algorithm>
#include <map>
#include <random>
#include <set>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "generator/generate.h"
#include "support/files.h"
#include "support/shell.h"
#include "symbolize/program.h"

namespace tracedec::test {
namespace {

std::unique_ptr<Program> load(const std::string& file) {
  auto program = Program::load({}, {{.path = file}}, {});
  if (!program) FAIL(program.error().message);
  return std::move(*program);
}

/// A program whose code starts at 0x1000.
std::string assemble(const ScratchFolder& folder, int bits, const std::string& source) {
  folder.write("code.s", ".intel_syntax noprefix\n" + source + '\n');
  shell_output(
      fmt::format("cd {} && as --{} code.s -o code.o && ld -m {} -Ttext=0x1000 -e 0x1000 code.o -o code",
                  word(folder.path()), bits, bits == 64 ? "elf_x86_64" : "elf_i386"));
  return folder / "code";
}

struct Listed {
  std::uint64_t address = 0;
  std::vector<std::uint8_t> bytes{};
  std::string mnemonic{};
  std::string operand{};  ///< The first.
};

/// The mnemonic and what follows it.
std::vector<std::string> words_after_prefixes(const std::string& text) {
  static const std::set<std::string> prefixes{"",     "notrack", "bnd",    "rep", "repz",
                                              "repe", "lock",    "data16", "cs",  "ds"};
  std::vector<std::string> words = split(text, ' ');
  std::erase_if(words, [](const std::string& each) { return prefixes.contains(each); });
  words.resize(2);
  return words;
}

std::vector<Listed> objdump(const std::string& file) {
  std::vector<Listed> listing;
  for (const std::string& line : split(shell_output("objdump -d -M intel --insn-width=15 " + word(file)))) {
    const std::vector<std::string> columns = split(line, '\t');
    if (columns.size() != 3) continue;
    const std::vector<std::string> words = words_after_prefixes(columns[2]);
    Listed& listed = listing.emplace_back(Listed{hex(columns[0]), {}, words[0], words[1]});
    for (const std::string& byte : split(columns[1], ' ')) {
      if (!byte.empty()) listed.bytes.push_back(static_cast<std::uint8_t>(hex(byte)));
    }
  }
  return listing;
}

Branch class_of(const Listed& listed) {
  static const std::map<std::string, Branch> classes{
      {"call", Branch::call},           {"jmp", Branch::jump},          {"ret", Branch::ret},
      {"syscall", Branch::far_call},    {"sysenter", Branch::far_call}, {"int", Branch::far_call},
      {"int3", Branch::far_call},       {"vmcall", Branch::far_call},   {"retf", Branch::far_return},
      {"iretq", Branch::far_return},    {"iret", Branch::far_return},   {"sysretq", Branch::far_return},
      {"vmlaunch", Branch::far_return}, {"uiret", Branch::far_return},  {"loop", Branch::conditional}};
  if (listed.operand == "FWORD") return listed.mnemonic == "call" ? Branch::far_call : Branch::far_jump;
  if (const auto found = classes.find(listed.mnemonic); found != classes.end()) return found->second;
  return listed.mnemonic.starts_with('j') ? Branch::conditional : Branch::none;
}

/// objdump and Capstone spell a few instructions differently.
bool same_mnemonic(const std::string& ours, const Listed& listed) {
  const std::string& theirs = listed.mnemonic;
  if (theirs == "xchg" && listed.operand == "ax,ax") return ours == "nop";
  if (theirs == "sysretq") return ours == "sysret";
  if (listed.operand == "FWORD") return ours.ends_with(theirs);
  const bool is_string_instruction =
      theirs == "stos" || theirs == "movs" || theirs == "scas" || theirs == "cmps";
  return ours == theirs || (is_string_instruction && ours.starts_with(theirs)) || ours == theirs + 'd';
}

void check_instructions(const std::string& file, Isa isa, std::size_t at_least) {
  const auto program = load(file);
  const std::vector<Listed> listing = objdump(file);
  CHECK(listing.size() >= at_least);
  for (const Listed& listed : listing) {
    INFO(fmt::format("{} at {:x}: {} {}", file, listed.address, listed.mnemonic, listed.operand));
    std::vector<std::uint8_t> followed = listed.bytes;
    followed.resize(20, 0x90);
    const auto instruction = program->instruction(isa, followed);
    REQUIRE(instruction);
    CHECK(instruction->length == listed.bytes.size());
    CHECK(instruction->branch == class_of(listed));
    CHECK((instruction->effect == Effect::ptwrite) == (listed.mnemonic == "ptwrite"));

    const bool near = instruction->branch != Branch::none && instruction->branch < Branch::ret;
    const bool names_target =
        near && listed.operand.find_first_not_of("0123456789abcdef") == std::string::npos;
    CHECK(instruction->direct == names_target);
    if (names_target)
      CHECK(listed.address + instruction->length + instruction->displacement == hex(listed.operand));

    const std::string text = program->disassemble(isa, listed.bytes, listed.address);
    CHECK_MESSAGE(same_mnemonic(words_after_prefixes(text)[0], listed), text);
    if (names_target) CHECK_MESSAGE(text.ends_with(listed.operand), text);
  }
}

TEST_CASE("lengths, classes, targets and mnemonics of compiled code are objdump's") {
  check_instructions(generator::workload("formulas"), Isa::x86_64, 1000);
  check_instructions(generator::workload("demo32"), Isa::x86_32, 300);
}

TEST_CASE("so are those of rare and recent instructions") {
  const ScratchFolder folder;
  check_instructions(assemble(folder, 64, R"(start:
      endbr64; ptwrite rax; ptwrite dword ptr [rbx]; ptwrite qword ptr [r8 + 8]; rdsspq rax; incsspq rax
      vpaddd zmm0{k1}{z}, zmm1, [rax + 64]; vpternlogd ymm17, ymm18, ymm19, 0xfe; vpcmpeqb k0, ymm16, [rdi]
      kmovd eax, k0; kortestq k1, k2; vptestnmb k1, zmm2, zmm3; vpdpbusd zmm0, zmm1, zmm2
      vaddph zmm0, zmm1, zmm2; tileloadd tmm0, [rax + rbx]; gf2p8mulb xmm0, xmm1; cmpbexadd [rax], ebx, ecx
      serialize; rdpid rax; rdpkru; tpause ecx; umwait ecx; umonitor rax; cldemote [rax]; movdiri [rax], ebx
      wbnoinvd; clui; senduipi rax; xsusldtrk; clwb [rax]; clrssbsy [rax]; prefetchit0 [rip + 8]
      xbegin start; xend; xabort 1; ud2; hlt; pause; mov cr3, rax; rep movsb; lock cmpxchg [rax], ebx
      loop next; jrcxz next; next: jne start; bnd jmp start; notrack jmp rax; call [rip + 8]; ret 8; repz ret
      syscall; sysretq; int 0x80; int3; iretq; retfd; uiret; vmcall; vmlaunch
      jmp fword ptr [rax]; call fword ptr [rax])"),
                     Isa::x86_64, 60);
  check_instructions(assemble(folder, 32, R"(start:
      endbr32; inc eax; aaa; les eax, [ebx]; bound eax, [ebx]; mov eax, [0x12345678]; mov ax, [bx + si]
      vpaddd zmm0, zmm1, zmm2; ptwrite eax; jecxz start; call start; call eax; sysenter; int 0x80; iretd)"),
                     Isa::x86_32, 15);
}

TEST_CASE("bytes that are no instruction, or only part of one, are refused") {
  const auto program = load(testdata("pt-demo/demo"));
  using Code = std::vector<std::uint8_t>;
  for (const Code& bytes : {Code{}, Code{0x06}, Code{0xe8, 0, 0}, Code{0xf3}, Code{0xff, 0xff},
                            Code(20, 0x66), Code{0x66, 0x66}, Code{0xf0, 0xc3}, Code{0x66, 0xf0, 0xc3}}) {
    CAPTURE(bytes.size());
    CHECK(!program->instruction(Isa::x86_64, bytes));
  }
}

TEST_CASE("a damaged ELF file costs names or is refused, and nothing more") {
  const std::string intact = read_file(testdata("pt-demo/demo"));
  std::mt19937_64 random(1);
  int named = 0;
  constexpr int rounds = 2000;
  for (int round = 0; round < rounds; ++round) {
    std::vector<std::uint8_t> file(intact.begin(), intact.end());
    // The headers lie at the start, and the tables at the end.
    for (int i = 0; i < 16; ++i) {
      file[i % 4 == 0 ? random() % 400 : file.size() - 1 - random() % 2000] =
          static_cast<std::uint8_t>(random());
    }
    const auto program = Program::load({}, {{.bytes = file}}, {});
    if (program && (*program)->locate(0, 0x1000).scope->function->coverage == Coverage::named) ++named;
  }
  CHECK(named > 0);
  CHECK(named < rounds);
}

}  // namespace
}  // namespace tracedec::test
