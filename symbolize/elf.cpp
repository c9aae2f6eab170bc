#include "symbolize/elf.h"

#include <algorithm>

#include <fmt/format.h>
#include <llvm/Object/ELF.h>

#include "symbolize/byte_reader.h"

namespace tracedec::elf {
namespace {

using llvm::object::ELFFile;

template <typename T>
T or_empty(llvm::Expected<T> expected) {
  if (expected) return *expected;
  llvm::consumeError(expected.takeError());
  return T{};
}

/// Tables cannot be larger than their file, unless damaged headers name the same bytes again and again.
struct Allowance {
  std::uint64_t left;

  bool covers(std::uint64_t size) {
    if (size > left) return false;
    left -= size;
    return true;
  }
};

/// Calls `read` with the file as the ELFFile of its class and byte order.
template <typename Value, typename Reader>
Value with_file(Bytes bytes, const Reader& read) {
  const llvm::StringRef contents(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (!contents.starts_with(llvm::ELF::ElfMagic) || !is_aligned(bytes)) return {};
  const auto open = [&]<typename Kind>() -> Value {
    auto file = ELFFile<Kind>::create(contents);
    if (file) return read(*file);
    llvm::consumeError(file.takeError());
    return {};
  };
  const auto [width, order] = llvm::object::getElfArchType(contents);
  if (order != llvm::ELF::ELFDATA2LSB) return {};
  return width == llvm::ELF::ELFCLASS64 ? open.template operator()<llvm::object::ELF64LE>()
                                        : open.template operator()<llvm::object::ELF32LE>();
}

template <typename Kind>
typename Kind::PhdrRange segments_in(const ELFFile<Kind>& file) {
  if (file.getHeader().e_phoff % sizeof(typename Kind::uint) != 0) return {};
  return or_empty(file.program_headers());
}

template <typename Kind>
typename Kind::ShdrRange sections_in(const ELFFile<Kind>& file) {
  return or_empty(file.sections());
}

/// Linkers give the debugger's slot to programs alone. LLVM's own reader of this table trusts its size.
template <typename Kind>
bool has_debugger_slot(const ELFFile<Kind>& file) {
  constexpr std::size_t word = sizeof(typename Kind::uint);
  for (const auto& header : segments_in(file)) {
    if (header.p_type != llvm::ELF::PT_DYNAMIC) continue;
    ByteReader whole(Bytes(file.base(), file.getBufSize()));
    whole.take(header.p_offset);
    for (ByteReader table = whole.part(header.p_filesz); !table.rest().empty(); table.take(word)) {
      if (table.number(word) == llvm::ELF::DT_DEBUG) return true;
    }
    break;
  }
  return false;
}

template <typename Kind, typename Header>
std::string build_id_in(const ELFFile<Kind>& file, const Header& header, std::uint64_t offset,
                        std::uint64_t alignment) {
  if (offset % 4 != 0 || offset > file.getBufSize()) return {};
  std::string id;
  llvm::Error error = llvm::Error::success();
  for (const auto& note : file.notes(header, error)) {
    if (note.getType() == llvm::ELF::NT_GNU_BUILD_ID && note.getName() == "GNU") {
      const auto bytes = note.getDesc(std::max<std::uint64_t>(alignment, 4));
      id = fmt::format("{:02x}", fmt::join(bytes.begin(), bytes.end(), ""));
    }
  }
  llvm::consumeError(std::move(error));
  return id;
}

Machine machine_of(unsigned machine) {
  switch (machine) {
    case llvm::ELF::EM_386: return Machine::x86_32;
    case llvm::ELF::EM_X86_64: return Machine::x86_64;
    case llvm::ELF::EM_ARM: return Machine::arm;
    case llvm::ELF::EM_AARCH64: return Machine::aarch64;
    default: return Machine::other;
  }
}

template <typename Kind>
Layout layout_of(const ELFFile<Kind>& file) {
  constexpr std::size_t word = sizeof(typename Kind::uint);
  Layout layout{.machine = machine_of(file.getHeader().e_machine),
                .word_size = word,
                .entry = file.getHeader().e_entry};
  if (layout.machine == Machine::arm) layout.entry &= ~1ULL;
  for (const auto& header : segments_in(file)) {
    if (header.p_type == llvm::ELF::PT_LOAD) {
      // All that shows a debug file for what it is, if it has lost its sections.
      if (header.p_flags == (llvm::ELF::PF_R | llvm::ELF::PF_X) && header.p_filesz < header.p_memsz / 2)
        layout.debug_only = true;
      layout.segments.push_back(
          {header.p_vaddr, header.p_offset, header.p_filesz, (header.p_flags & llvm::ELF::PF_X) != 0});
    } else if (header.p_type == llvm::ELF::PT_GNU_EH_FRAME) {
      layout.unwind_header = header.p_vaddr;
    } else if (header.p_type == llvm::ELF::PT_NOTE && layout.build_id.empty() &&
               header.p_filesz <= file.getBufSize()) {
      layout.build_id = build_id_in(file, header, header.p_offset, header.p_align);
    }
  }
  for (const auto& section : sections_in(file)) {
    if (section.sh_type == llvm::ELF::SHT_NOTE && layout.build_id.empty() &&
        section.sh_size <= file.getBufSize()) {
      layout.build_id = build_id_in(file, section, section.sh_offset, section.sh_addralign);
    }
    const llvm::StringRef name = or_empty(file.getSectionName(section));
    if (name == ".text") layout.debug_only = section.sh_type == llvm::ELF::SHT_NOBITS;
  }
  layout.lost_sections = file.getHeader().e_shoff != 0 && sections_in(file).empty();
  return layout;
}

Symbol::Binding binding_of(unsigned binding) {
  if (binding == llvm::ELF::STB_LOCAL) return Symbol::Binding::local;
  return binding == llvm::ELF::STB_WEAK ? Symbol::Binding::weak : Symbol::Binding::global;
}

template <typename Kind>
std::vector<Section> sections_of(const ELFFile<Kind>& file) {
  std::vector<Section> sections;
  for (const auto& header : sections_in(file)) {
    Section& section =
        sections.emplace_back(Section{.name = or_empty(file.getSectionName(header)),
                                      .address = header.sh_addr,
                                      .size = header.sh_size,
                                      .executable = (header.sh_flags & llvm::ELF::SHF_EXECINSTR) != 0,
                                      .compressed = (header.sh_flags & llvm::ELF::SHF_COMPRESSED) != 0});
    if (header.sh_type != llvm::ELF::SHT_NOBITS) section.contents = or_empty(file.getSectionContents(header));
  }
  return sections;
}

/// Arm's `$a`, `$t`, `$x` and `$d` say what kind of bytes follow, and `.L` labels are the assembler's own.
bool is_marker(llvm::StringRef name) {
  return name.starts_with(".L") || (name.starts_with("$") && name.split('.').first.size() == 2);
}

template <typename Kind>
void add_symbols(const ELFFile<Kind>& file, const typename Kind::Shdr& table, std::vector<Symbol>& symbols) {
  const auto sections = sections_in(file);
  const llvm::StringRef strings = or_empty(file.getStringTableForSymtab(table));
  const std::uint64_t thumb_bit = file.getHeader().e_machine == llvm::ELF::EM_ARM ? 1 : 0;
  std::uint32_t source_file = 0;
  for (const auto& symbol : or_empty(file.symbols(&table))) {
    const unsigned type = symbol.getType();
    const auto position = static_cast<std::uint32_t>(symbols.size());
    // GNU ld lists the symbols that it made local under a file with no name.
    if (type == llvm::ELF::STT_FILE)
      source_file = or_empty(symbol.getName(strings)).empty() ? 0 : position + 1;
    const bool is_function = type == llvm::ELF::STT_FUNC || type == llvm::ELF::STT_GNU_IFUNC;
    if ((!is_function && type != llvm::ELF::STT_NOTYPE) || symbol.st_shndx >= sections.size()) continue;
    const auto& section = sections[symbol.st_shndx];
    if ((section.sh_flags & llvm::ELF::SHF_EXECINSTR) == 0) continue;
    const llvm::StringRef name = or_empty(symbol.getName(strings)).split('@').first;
    if (name.empty() || is_marker(name)) continue;
    const Symbol::Binding binding = binding_of(symbol.getBinding());
    symbols.push_back({symbol.st_value & ~(is_function ? thumb_bit : 0), symbol.st_size,
                       section.sh_addr + section.sh_size, name, binding, type == llvm::ELF::STT_GNU_IFUNC,
                       position, binding == Symbol::Binding::local ? source_file : 0});
  }
}

bool imports_function(unsigned machine, unsigned type) {
  using namespace llvm::ELF;
  switch (machine) {
    case EM_386: return type == R_386_JUMP_SLOT || type == R_386_GLOB_DAT || type == R_386_IRELATIVE;
    case EM_X86_64:
      return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_IRELATIVE;
    case EM_AARCH64:
      return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT || type == R_AARCH64_IRELATIVE;
    default: return false;
  }
}

template <typename Kind, typename Relocation>
void add_imports(const ELFFile<Kind>& file, const typename Kind::Shdr& section,
                 llvm::ArrayRef<Relocation> relocations, std::vector<Import>& imports) {
  const auto* table = or_empty(file.getSection(section.sh_link));
  const auto symbols = or_empty(file.symbols(table));
  const llvm::StringRef strings = table != nullptr ? or_empty(file.getStringTableForSymtab(*table)) : "";
  const bool is_lazy = or_empty(file.getSectionName(section)).ends_with(".plt");
  for (const Relocation& relocation : relocations) {
    if (!imports_function(file.getHeader().e_machine, relocation.getType(false))) continue;
    Import& import = imports.emplace_back(Import{.slot = relocation.r_offset});
    const std::uint32_t symbol = relocation.getSymbol(false);
    if (symbol < symbols.size()) import.name = or_empty(symbols[symbol].getName(strings));
    if constexpr (requires { relocation.r_addend; }) import.resolver = relocation.r_addend;
    if (is_lazy) import.lazy_index = &relocation - relocations.data();
  }
}

}  // namespace

const Segment* Layout::segment_at(std::uint64_t file_offset) const {
  for (const Segment& segment : segments) {
    if (file_offset - segment.offset < segment.size) return &segment;
  }
  return nullptr;
}

std::optional<std::uint64_t> Layout::address_of(std::uint64_t file_offset) const {
  const Segment* segment = segment_at(file_offset);
  return segment != nullptr ? std::optional(segment->address + (file_offset - segment->offset))
                            : std::nullopt;
}

std::optional<std::uint64_t> Layout::offset_of(std::uint64_t address) const {
  for (const Segment& segment : segments) {
    if (address - segment.address < segment.size) return segment.offset + (address - segment.address);
  }
  return std::nullopt;
}

Bytes Layout::loaded_at(Bytes file, std::uint64_t address) const {
  const std::uint64_t offset = offset_of(address).value_or(file.size());
  if (offset >= file.size()) return {};
  const Segment& segment = *segment_at(offset);
  return file.subspan(offset, std::min(file.size() - offset, segment.size - (offset - segment.offset)));
}

std::optional<Layout> read_layout(Bytes file) {
  return with_file<std::optional<Layout>>(file, [](const auto& parsed) { return layout_of(parsed); });
}

bool is_big_endian(Bytes file) {
  const llvm::StringRef contents(reinterpret_cast<const char*>(file.data()), file.size());
  return contents.starts_with(llvm::ELF::ElfMagic) &&
         llvm::object::getElfArchType(contents).second == llvm::ELF::ELFDATA2MSB;
}

bool is_program(Bytes file) {
  return with_file<bool>(file, [](const auto& parsed) {
    // An interpreter proves nothing: libc names one.
    return parsed.getHeader().e_type == llvm::ELF::ET_EXEC || has_debugger_slot(parsed);
  });
}

std::vector<Section> read_sections(Bytes file) {
  return with_file<std::vector<Section>>(file, [](const auto& parsed) { return sections_of(parsed); });
}

const Section* find_section(const std::vector<Section>& sections, std::string_view name) {
  const auto found = std::ranges::find(sections, name, &Section::name);
  return found != sections.end() ? &*found : nullptr;
}

void read_symbols(Bytes file, std::vector<Symbol>& symbols) {
  with_file<bool>(file, [&](const auto& parsed) {
    Allowance allowance{file.size()};
    for (const auto& table : sections_in(parsed)) {
      if ((table.sh_type == llvm::ELF::SHT_SYMTAB || table.sh_type == llvm::ELF::SHT_DYNSYM) &&
          allowance.covers(table.sh_size)) {
        add_symbols(parsed, table, symbols);
      }
    }
    return true;
  });
}

std::vector<Import> read_imports(Bytes file) {
  return with_file<std::vector<Import>>(file, [&](const auto& parsed) {
    std::vector<Import> imports;
    Allowance allowance{file.size()};
    for (const auto& section : sections_in(parsed)) {
      if (section.sh_type == llvm::ELF::SHT_RELA && allowance.covers(section.sh_size))
        add_imports(parsed, section, or_empty(parsed.relas(section)), imports);
      if (section.sh_type == llvm::ELF::SHT_REL && allowance.covers(section.sh_size))
        add_imports(parsed, section, or_empty(parsed.rels(section)), imports);
    }
    return imports;
  });
}

}  // namespace tracedec::elf
