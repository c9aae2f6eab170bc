#include "symbolize/elf.h"

#include <fmt/format.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/Object/ELF.h>

namespace tracedec::elf {
namespace {

using llvm::object::ELFFile;

template <typename T>
T or_empty(llvm::Expected<T> expected) {
  if (expected) return *expected;
  llvm::consumeError(expected.takeError());
  return T{};
}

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

template <typename Kind>
Layout layout_of(const ELFFile<Kind>& file) {
  Layout layout;
  constexpr std::size_t word = sizeof(typename Kind::uint);
  if (file.getHeader().e_phoff % word == 0) {
    for (const auto& header : or_empty(file.program_headers())) {
      if (header.p_type == llvm::ELF::PT_LOAD) {
        layout.segments.push_back(
            {header.p_vaddr, header.p_offset, header.p_filesz, (header.p_flags & llvm::ELF::PF_X) != 0});
      } else if (header.p_type == llvm::ELF::PT_NOTE && layout.build_id.empty() &&
                 header.p_filesz <= file.getBufSize()) {
        layout.build_id = build_id_in(file, header, header.p_offset, header.p_align);
      }
    }
  }
  for (const auto& section : or_empty(file.sections())) {
    if (section.sh_type == llvm::ELF::SHT_NOTE && layout.build_id.empty() &&
        section.sh_size <= file.getBufSize()) {
      layout.build_id = build_id_in(file, section, section.sh_offset, section.sh_addralign);
    }
    const llvm::StringRef name = or_empty(file.getSectionName(section));
    if (name == ".text") layout.debug_only = section.sh_type == llvm::ELF::SHT_NOBITS;
    if (name == ".gnu_debuglink") {
      const auto contents = or_empty(file.getSectionContents(section));
      layout.debug_link.assign(contents.begin(), std::find(contents.begin(), contents.end(), 0));
    }
  }
  return layout;
}

Symbol::Binding binding_of(unsigned binding) {
  if (binding == llvm::ELF::STB_LOCAL) return Symbol::Binding::local;
  return binding == llvm::ELF::STB_WEAK ? Symbol::Binding::weak : Symbol::Binding::global;
}

template <typename Kind>
std::vector<Symbol> symbols_of(const ELFFile<Kind>& file) {
  std::vector<Symbol> symbols;
  const auto sections = or_empty(file.sections());
  for (const auto& table : sections) {
    if (table.sh_type != llvm::ELF::SHT_SYMTAB && table.sh_type != llvm::ELF::SHT_DYNSYM) continue;
    const llvm::StringRef strings = or_empty(file.getStringTableForSymtab(table));
    for (const auto& symbol : or_empty(file.symbols(&table))) {
      const unsigned type = symbol.getType();
      const bool names_code =
          type == llvm::ELF::STT_FUNC || type == llvm::ELF::STT_GNU_IFUNC || type == llvm::ELF::STT_NOTYPE;
      if (!names_code || symbol.st_shndx >= sections.size()) continue;
      const auto& section = sections[symbol.st_shndx];
      const llvm::StringRef name = or_empty(symbol.getName(strings));
      if ((section.sh_flags & llvm::ELF::SHF_EXECINSTR) == 0 || name.empty()) continue;
      symbols.push_back({symbol.st_value, symbol.st_size, section.sh_addr + section.sh_size,
                         name.substr(0, name.find('@')), binding_of(symbol.getBinding())});
    }
  }
  return symbols;
}

}  // namespace

std::optional<std::uint64_t> Layout::address_of(std::uint64_t file_offset) const {
  for (const Segment& segment : segments) {
    if (file_offset - segment.offset < segment.size) return segment.address + (file_offset - segment.offset);
  }
  return std::nullopt;
}

std::optional<Layout> read_layout(Bytes file) {
  return with_file<std::optional<Layout>>(file, [](const auto& parsed) { return layout_of(parsed); });
}

std::vector<Symbol> read_symbols(Bytes file) {
  return with_file<std::vector<Symbol>>(file, [](const auto& parsed) { return symbols_of(parsed); });
}

std::string demangle(std::string_view name) {
  std::string demangled;
  return llvm::nonMicrosoftDemangle(name, demangled) ? demangled : std::string(name);
}

}  // namespace tracedec::elf
