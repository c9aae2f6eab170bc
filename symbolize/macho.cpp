// LLVM's MachOObjectFile ends the process on some kinds of damage, so only its structures are used.

#include "symbolize/macho.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include <fmt/format.h>
#include <llvm/BinaryFormat/MachO.h>

#include "symbolize/byte_reader.h"

namespace tracedec::macho {
namespace {

using namespace llvm::MachO;

/// As much of it as there is.
Bytes part_of(Bytes bytes, std::uint64_t offset, std::uint64_t size = no_address) {
  return offset < bytes.size() ? bytes.subspan(offset, std::min(size, bytes.size() - offset)) : Bytes();
}

/// All zeros if the bytes are too few.
template <typename Structure>
Structure read(Bytes bytes) {
  Structure value{};
  if (bytes.size() >= sizeof value) std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

template <typename Structure>
Structure read_big_endian(Bytes bytes) {
  auto value = read<Structure>(bytes);
  swapStruct(value);
  return value;
}

/// Calls `visit` with each whole entry of a table, and with its bytes.
template <typename Entry, typename Visitor>
void for_each_entry(Bytes table, std::uint64_t count, const Visitor& visit) {
  for (; count > 0 && table.size() >= sizeof(Entry); --count, table = table.subspan(sizeof(Entry)))
    visit(read<Entry>(table), table);
}

std::string_view text_in(Bytes bytes) { return ByteReader(bytes).text(); }

constexpr std::size_t longest_name = sizeof(section::sectname);
constexpr std::size_t most_sections = MAX_SECT;  // A symbol cannot name a later one.

struct Stubs {
  elf::Section section;
  std::uint32_t first_symbol;  // In the table of indirect symbols.
  std::uint32_t size;          // Of one.
};

/// What the load commands say.
struct Commands {
  explicit Commands(Bytes slice) : bytes(slice) {
    if (!is_slice(slice)) return;
    header = read<mach_header>(slice);
    Bytes rest = part_of(slice, is_wide() ? sizeof(mach_header_64) : sizeof header, header.sizeofcmds);
    for (auto command = read<load_command>(rest); command.cmdsize >= sizeof command;
         command = read<load_command>(rest)) {
      add(command.cmd, part_of(rest, 0, command.cmdsize));
      rest = part_of(rest, command.cmdsize);
    }
  }

  bool is_wide() const { return header.magic == MH_MAGIC_64; }
  bool is_dsym() const { return header.filetype == MH_DSYM; }

  void add(std::uint32_t kind, Bytes command) {
    switch (kind) {
      case LC_SEGMENT: add_segment<segment_command, section>(command); break;
      case LC_SEGMENT_64: add_segment<segment_command_64, section_64>(command); break;
      case LC_SYMTAB: symbols = read<symtab_command>(command); break;
      case LC_DYSYMTAB: dynamic = read<dysymtab_command>(command); break;
      case LC_FUNCTION_STARTS: starts = read<linkedit_data_command>(command); break;
      case LC_UUID: uuid = fmt::format("{:02x}", fmt::join(read<uuid_command>(command).uuid, "")); break;
      default: break;
    }
  }

  template <typename Segment, typename Section>
  void add_segment(Bytes command) {
    const auto segment = read<Segment>(command);
    const std::string_view name = text_in(part_of(command, offsetof(Segment, segname), longest_name));
    if (segment.initprot != 0 && name != "__DWARF") {
      segments.insert(name == "__TEXT" ? segments.begin() : segments.end(),
                      {segment.vmaddr, segment.fileoff, is_dsym() ? segment.vmsize : segment.filesize,
                       (segment.initprot & VM_PROT_EXECUTE) != 0});
    }
    for_each_entry<Section>(part_of(command, sizeof segment), segment.nsects, [&](Section entry, Bytes at) {
      if (sections.size() == most_sections) return;
      sections.push_back(
          {.name = text_in(at.first(longest_name)),
           .address = entry.addr,
           .size = entry.size,
           .contents = entry.offset != 0 ? part_of(bytes, entry.offset, entry.size) : Bytes(),
           .executable = (entry.flags & (S_ATTR_PURE_INSTRUCTIONS | S_ATTR_SOME_INSTRUCTIONS)) != 0});
      if ((entry.flags & SECTION_TYPE) == S_SYMBOL_STUBS && entry.reserved2 != 0)
        stubs.push_back({sections.back(), entry.reserved1, entry.reserved2});
    });
  }

  std::size_t symbol_size() const { return is_wide() ? sizeof(nlist_64) : sizeof(nlist); }
  std::uint64_t symbol_count() const {
    return std::min<std::uint64_t>(symbols.nsyms, part_of(bytes, symbols.symoff).size() / symbol_size());
  }

  nlist_64 symbol(std::uint64_t index) const {
    const Bytes entry = part_of(bytes, symbols.symoff + index * symbol_size());
    if (is_wide()) return read<nlist_64>(entry);
    const auto narrow = read<nlist>(entry);
    return {narrow.n_strx, narrow.n_type, narrow.n_sect, 0, narrow.n_value};
  }

  /// As the compiler wrote it.
  std::string_view raw_name(const nlist_64& entry) const {
    return text_in(part_of(part_of(bytes, symbols.stroff, symbols.strsize), entry.n_strx));
  }

  const elf::Section* code_at(std::uint64_t address) const {
    const auto found = std::ranges::find_if(sections, [&](const elf::Section& section) {
      return section.executable && address - section.address < section.size;
    });
    return found != sections.end() ? &*found : nullptr;
  }

  Bytes bytes;
  mach_header header{};
  std::string uuid;
  std::vector<elf::Segment> segments;
  std::vector<elf::Section> sections;
  std::vector<Stubs> stubs;
  symtab_command symbols{};
  dysymtab_command dynamic{};
  linkedit_data_command starts{};
};

elf::Machine machine_of(const mach_header& header) {
  switch (header.cputype) {
    case CPU_TYPE_I386: return elf::Machine::x86_32;
    case CPU_TYPE_X86_64: return elf::Machine::x86_64;
    case CPU_TYPE_ARM: return elf::Machine::arm;
    case CPU_TYPE_ARM64:
    case CPU_TYPE_ARM64_32: return elf::Machine::aarch64;
    default: return elf::Machine::other;
  }
}

std::string_view processor_of(const mach_header& header) {
  const std::uint32_t variant = header.cpusubtype & ~CPU_SUBTYPE_MASK;
  switch (header.cputype) {
    case CPU_TYPE_I386: return "i386";
    case CPU_TYPE_X86_64: return variant == CPU_SUBTYPE_X86_64_H ? "x86_64h" : "x86_64";
    case CPU_TYPE_ARM: return "arm";
    case CPU_TYPE_ARM64: return variant == CPU_SUBTYPE_ARM64E ? "arm64e" : "arm64";
    case CPU_TYPE_ARM64_32: return "arm64_32";
    default: return "another processor";
  }
}

void add_slice(Bytes bytes, std::vector<Slice>& slices) {
  if (!is_slice(bytes)) return;
  const Commands commands(bytes);
  slices.push_back({bytes, commands.uuid, processor_of(commands.header), commands.is_dsym()});
}

template <typename Entry>
void add_fat_slices(Bytes file, std::uint32_t count, std::vector<Slice>& slices) {
  for_each_entry<Entry>(part_of(file, sizeof(fat_header)), count, [&](Entry entry, Bytes /*at*/) {
    swapStruct(entry);
    add_slice(part_of(file, entry.offset, entry.size), slices);
  });
}

/// The compiler puts one before every name that a program can refer to.
std::string_view without_underscore(std::string_view name) {
  return name.substr(name.starts_with('_') ? 1 : 0);
}

bool is_no_name(std::string_view name) {
  return name.empty() || name.starts_with("ltmp") || name.starts_with("Ltmp") || name == "<redacted>";
}

void add_named(const Commands& commands, std::vector<elf::Symbol>& symbols) {
  for (std::uint64_t i = 0; i < commands.symbol_count(); ++i) {
    const nlist_64 entry = commands.symbol(i);
    if ((entry.n_type & N_STAB) != 0 || (entry.n_type & N_TYPE) != N_SECT) continue;
    const elf::Section* section = commands.code_at(entry.n_value);
    const std::string_view name = commands.raw_name(entry);
    if (section == nullptr || is_no_name(name)) continue;
    symbols.push_back(
        {.address = entry.n_value,
         .section_end = section->address + section->size,
         .name = without_underscore(name),
         .binding = (entry.n_type & N_EXT) != 0 ? elf::Symbol::Binding::global : elf::Symbol::Binding::local,
         .position = static_cast<std::uint32_t>(symbols.size())});
  }
}

/// `symbols` is sorted.
std::vector<elf::Symbol> nameless_starts(const Commands& commands, const std::vector<elf::Symbol>& symbols) {
  std::vector<elf::Symbol> nameless;
  if (commands.segments.empty()) return nameless;
  const std::uint64_t thumb_bit = commands.header.cputype == CPU_TYPE_ARM ? 1 : 0;
  ByteReader steps(part_of(commands.bytes, commands.starts.dataoff, commands.starts.datasize));
  std::uint64_t sum = commands.segments.front().address;
  for (std::uint64_t step = steps.leb128(); step != 0; step = steps.leb128()) {
    const std::uint64_t address = (sum += step) & ~thumb_bit;
    const elf::Section* section = commands.code_at(address);
    if (section == nullptr || std::ranges::binary_search(symbols, address, {}, &elf::Symbol::address))
      continue;
    nameless.push_back({.address = address,
                        .section_end = section->address + section->size,
                        .binding = elf::Symbol::Binding::local});
  }
  return nameless;
}

}  // namespace

bool is_slice(Bytes bytes) {
  const auto magic = read<std::uint32_t>(bytes);
  return magic == MH_MAGIC || magic == MH_MAGIC_64;
}

bool is_big_endian(Bytes file) {
  const auto magic = read<std::uint32_t>(file);
  return magic == MH_CIGAM || magic == MH_CIGAM_64;
}

bool has_magic(Bytes head) {
  // A Java class has the same magic, and then a version of at least 45.
  constexpr std::uint32_t most_slices = 44;
  const auto fat = read_big_endian<fat_header>(head);
  return is_slice(head) ||
         ((fat.magic == FAT_MAGIC || fat.magic == FAT_MAGIC_64) && fat.nfat_arch <= most_slices);
}

std::vector<Slice> slices_of(Bytes file) {
  std::vector<Slice> slices;
  if (!has_magic(file)) return slices;
  const auto fat = read_big_endian<fat_header>(file);
  if (fat.magic == FAT_MAGIC) add_fat_slices<fat_arch>(file, fat.nfat_arch, slices);
  if (fat.magic == FAT_MAGIC_64) add_fat_slices<fat_arch_64>(file, fat.nfat_arch, slices);
  add_slice(file, slices);
  return slices;
}

Result<Slice> choose(const std::vector<Slice>& slices, std::string_view uuid) {
  if (slices.empty()) return Error{"is no little-endian Mach-O file, or is cut short"};
  if (uuid.empty() && slices.size() > 1) return Error{"is a fat file, and no UUID says which slice ran"};
  std::vector<std::string_view> others;
  for (const Slice& slice : slices) {
    if (uuid.empty() || slice.uuid == uuid) return slice;
    if (!slice.uuid.empty()) others.push_back(slice.uuid);
  }
  return Error{others.empty() ? "has no UUID" : fmt::format("has UUID {}", fmt::join(others, " and "))};
}

std::optional<elf::Layout> read_layout(Bytes slice) {
  if (!is_slice(slice)) return std::nullopt;
  const Commands commands(slice);
  elf::Layout layout{.segments = commands.segments,
                     .build_id = commands.uuid,
                     .debug_only = commands.is_dsym(),
                     .machine = machine_of(commands.header),
                     .word_size = static_cast<std::uint8_t>(commands.is_wide() ? 8 : 4),
                     .entry = no_address};
  for (elf::Segment& segment : layout.segments) {
    if (layout.debug_only) segment.offset = segment.address - layout.segments.front().address;
  }
  return layout;
}

std::vector<elf::Section> read_sections(Bytes slice) { return Commands(slice).sections; }

std::string debug_section(std::string_view elf_name) {
  return fmt::format("__{}", elf_name.substr(1)).substr(0, longest_name);
}

std::vector<elf::Symbol> read_symbols(Bytes slice, Bytes dsym) {
  const Commands commands(slice);
  std::vector<elf::Symbol> symbols;
  add_named(commands, symbols);
  add_named(Commands(dsym), symbols);
  std::ranges::sort(symbols, {}, &elf::Symbol::address);
  std::ranges::copy(nameless_starts(commands, symbols), std::back_inserter(symbols));
  std::ranges::sort(symbols, {}, &elf::Symbol::address);
  for (elf::Symbol& symbol : symbols) {
    const auto next = std::ranges::upper_bound(symbols, symbol.address, {}, &elf::Symbol::address);
    symbol.size =
        std::min(symbol.section_end, next != symbols.end() ? next->address : no_address) - symbol.address;
  }
  return symbols;
}

std::vector<elf::Symbol> read_stubs(Bytes slice) {
  const Commands commands(slice);
  const Bytes indirect =
      part_of(slice, commands.dynamic.indirectsymoff, sizeof(std::uint32_t) * commands.dynamic.nindirectsyms);
  std::vector<elf::Symbol> stubs;
  for (const Stubs& table : commands.stubs) {
    std::uint64_t address = table.section.address;
    const auto add = [&](std::uint32_t index, Bytes /*at*/) {
      const std::string_view name =
          index < commands.symbol_count() ? commands.raw_name(commands.symbol(index)) : "";
      if (!is_no_name(name))
        stubs.push_back({.address = address, .size = table.size, .name = without_underscore(name)});
      address += table.size;
    };
    for_each_entry<std::uint32_t>(part_of(indirect, sizeof(std::uint32_t) * table.first_symbol),
                                  table.section.size / table.size, add);
  }
  return stubs;
}

}  // namespace tracedec::macho
