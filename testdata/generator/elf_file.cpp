#include "generator/elf_file.h"

#include <cstring>
#include <stdexcept>

#include <elf.h>

namespace tracedec::generator {

namespace {

constexpr std::uint64_t page_size = 4096;

ByteView slice(ByteView file, std::uint64_t offset, std::uint64_t size) {
  if (offset > file.size() || size > file.size() - offset)
    throw std::runtime_error("an ELF file is cut short");
  return file.subspan(offset, size);
}

template <typename Struct>
Struct load(ByteView file, std::uint64_t offset) {
  Struct value;
  std::memcpy(&value, slice(file, offset, sizeof value).data(), sizeof value);
  return value;
}

void find_build_id(ByteView notes, Bytes& build_id) {
  for (std::uint64_t offset = 0; offset + sizeof(Elf32_Nhdr) <= notes.size();) {
    const auto note = load<Elf32_Nhdr>(notes, offset);
    offset += sizeof note + round_up(note.n_namesz, 4);
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU") {
      const ByteView id = slice(notes, offset, note.n_descsz);
      build_id.assign(id.begin(), id.end());
    }
    offset += round_up(note.n_descsz, 4);
  }
}

template <typename Header, typename Segment>
ElfFile parse(ByteView file) {
  const auto header = load<Header>(file, 0);
  ElfFile elf{.machine = header.e_machine,
              .bits = 8 * sizeof header.e_entry,
              .position_independent = header.e_type == ET_DYN};
  for (std::uint64_t i = 0; i < header.e_phnum; ++i) {
    const auto segment = load<Segment>(file, header.e_phoff + i * header.e_phentsize);
    if (segment.p_type == PT_NOTE)
      find_build_id(slice(file, segment.p_offset, segment.p_filesz), elf.build_id);
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) {
      const std::uint64_t offset = segment.p_offset / page_size * page_size;
      elf.code.push_back({offset, round_up(segment.p_offset + segment.p_filesz, page_size) - offset});
    }
  }
  return elf;
}

}  // namespace

ElfFile read_elf(const std::filesystem::path& path) {
  const Bytes file = read_bytes(path);
  if (file.size() < EI_NIDENT || std::memcmp(file.data(), ELFMAG, SELFMAG) != 0) {
    throw std::runtime_error(path.string() + " is not an ELF file");
  }
  if (file[EI_CLASS] == ELFCLASS64) return parse<Elf64_Ehdr, Elf64_Phdr>(file);
  return parse<Elf32_Ehdr, Elf32_Phdr>(file);
}

}  // namespace tracedec::generator
