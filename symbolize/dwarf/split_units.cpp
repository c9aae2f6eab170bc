#include "symbolize/dwarf/split_units.h"

#include "symbolize/byte_reader.h"

namespace tracedec::dwarf {
namespace {

Sections sections_of(ObjectFile& file) {
  return {.info = file.contents(".debug_info.dwo"),
          .abbrev = file.contents(".debug_abbrev.dwo"),
          .str = file.contents(".debug_str.dwo"),
          .str_offsets = file.contents(".debug_str_offsets.dwo"),
          .rnglists = file.contents(".debug_rnglists.dwo"),
          .split = true};
}

std::uint64_t cell(Bytes table, std::uint64_t index, std::size_t size) {
  return number_at(table, index * size, size);
}

/// The section that a column of a package's index is about; null for those that are not needed.
Bytes* section_for(Sections& sections, std::uint64_t column, std::uint64_t version) {
  switch (column) {
    case 1: return &sections.info;
    case 3: return &sections.abbrev;
    case 6: return &sections.str_offsets;
    case 8: return version >= 5 ? &sections.rnglists : nullptr;
    default: return nullptr;
  }
}

/// A unit's share of a package, by the index of DWARF 5, section 7.3.5. LLVM's own reader of that index
/// trusts the row numbers in it.
std::optional<Sections> share_of(ObjectFile& package, std::uint64_t id) {
  ByteReader index(package.contents(".debug_cu_index"));
  const std::uint64_t version = index.number(4) & 0xffff;
  const std::uint64_t columns = index.number(4);
  const std::uint64_t rows = index.number(4);
  const std::uint64_t slots = index.number(4);
  const Bytes ids = index.take(8 * slots);
  const Bytes row_numbers = index.take(4 * slots);
  const Bytes heads = index.take(4 * columns);
  const Bytes offsets = index.take(4 * columns * rows);
  const Bytes sizes = index.take(4 * columns * rows);
  if (index.failed()) return std::nullopt;

  std::uint64_t row = 0;
  for (std::uint64_t probe = 0; probe < slots && row == 0; ++probe) {
    const std::uint64_t slot = (id + probe * (id >> 32 | 1)) & (slots - 1);
    if (cell(ids, slot, 8) == id) row = cell(row_numbers, slot, 4);
  }
  if (row == 0 || row > rows) return std::nullopt;

  Sections sections = sections_of(package);
  for (std::uint64_t column = 0; column < columns; ++column) {
    Bytes* section = section_for(sections, cell(heads, column, 4), version);
    if (section == nullptr) continue;
    ByteReader whole(*section);
    whole.take(cell(offsets, (row - 1) * columns + column, 4));
    *section = whole.take(cell(sizes, (row - 1) * columns + column, 4));
  }
  return sections;
}

}  // namespace

Unit& SplitUnits::complete(Unit& unit) {
  const auto id = unit.split_id();
  if (!id) return unit;
  const Die root = unit.root();
  std::string_view name = root.text(Attribute::dwo_name);
  if (name.empty()) name = root.text(Attribute::gnu_dwo_name);

  for (const auto& places :
       {search_.package_places(file_), search_.split_places(file_, root.text(Attribute::comp_dir), name)}) {
    for (const std::string& place : places) {
      ObjectFile* file = open(place);
      Unit* split = file != nullptr ? find(*file, *id) : nullptr;
      if (split == nullptr) continue;
      search_.note_use(*file, root.text(Attribute::comp_dir), name);
      split->join(unit);
      return *split;
    }
  }
  warnings_.add(file_.path(), Warnings::Kind::missing_split_file, std::string(name));
  return unit;
}

ObjectFile* SplitUnits::open(const std::string& place) {
  const auto [file, is_new] = files_.try_emplace(place);
  if (is_new) file->second = ObjectFile::open(place, warnings_);
  return file->second.get();
}

Unit* SplitUnits::find(ObjectFile& file, std::uint64_t id) {
  if (file.has(".debug_cu_index")) {
    const auto share = share_of(file, id);
    return share ? read(*share, file, id) : nullptr;
  }
  // Type units may have sections of the same name.
  Sections sections = sections_of(file);
  for (const elf::Section& section : file.sections()) {
    if (!section.name.ends_with("debug_info.dwo")) continue;
    sections.info = file.contents(section);
    if (Unit* unit = read(sections, file, id)) return unit;
  }
  return nullptr;
}

Unit* SplitUnits::read(const Sections& sections, const ObjectFile& file, std::uint64_t id) {
  auto reader = std::make_unique<Reader>(sections, file, nullptr);
  for (Unit* unit : reader->units()) {
    if (unit->split_id() != id) continue;
    readers_.push_back(std::move(reader));
    return unit;
  }
  return nullptr;
}

}  // namespace tracedec::dwarf
