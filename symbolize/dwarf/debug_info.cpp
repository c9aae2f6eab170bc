#include "symbolize/dwarf/debug_info.h"

#include <algorithm>
#include <utility>

#include "tracedec/flow.h"

namespace tracedec::dwarf {
namespace {

Sections sections_of(ObjectFile& file) {
  return {.info = file.contents(".debug_info"),
          .abbrev = file.contents(".debug_abbrev"),
          .str = file.contents(".debug_str"),
          .str_offsets = file.contents(".debug_str_offsets"),
          .rnglists = file.contents(".debug_rnglists"),
          .ranges = file.contents(".debug_ranges"),
          .addr = file.contents(".debug_addr"),
          .aranges = file.contents(".debug_aranges"),
          .line = file.contents(".debug_line"),
          .line_str = file.contents(".debug_line_str")};
}

}  // namespace

std::uint64_t entry_of(Die die, std::uint64_t base) {
  if (const auto address = die.address(Attribute::entry_pc)) return *address;
  return base + die.number(Attribute::entry_pc).value_or(0);
}

DebugInfo::DebugInfo(ObjectFile& file, const DebugSearch& search, Warnings& warnings)
    : code_(file.code()),
      supplement_file_(search.supplement(file)),
      supplement_(supplement_file_
                      ? std::make_unique<Reader>(sections_of(*supplement_file_), *supplement_file_, nullptr)
                      : nullptr),
      reader_(sections_of(file), file, supplement_.get()),
      split_units_(file, search, warnings) {
  index_units();
}

/// Linkers leave the DWARF of discarded code in place, at address 0 or at a tombstone near the highest.
bool DebugInfo::is_live(AddressRange range) const {
  return range.start < range.end && code_.at(range.start) != nullptr;
}

void DebugInfo::index_units() {
  for (Unit* unit : reader_.units()) units_.push_back({unit});
  auto listed = reader_.listed_ranges();
  std::vector<RangeMap<UnitTables*>::Entry> layers;
  for (UnitTables& tables : units_) {
    const auto [ranges, is_unlisted] = listed.try_emplace(tables.unit);
    if (is_unlisted && tables.unit->root()) ranges->second = tables.unit->root().ranges();
    for (const AddressRange& range : ranges->second) {
      if (is_live(range)) layers.push_back({range.start, range.end, &tables});
    }
  }
  // Of the units that describe one inline function, the linker kept the code of the first.
  std::ranges::reverse(layers);
  unit_map_ = RangeMap<UnitTables*>(layers);
}

const RangeMap<Subprogram>& DebugInfo::subprograms_of(UnitTables& tables) {
  if (tables.subprograms) return *tables.subprograms;
  Unit& unit = split_units_.complete(*tables.unit);
  std::vector<Part> layers;
  const std::uint32_t count = unit.die_count();
  for (Die die{&unit, 0}; die.index < count && unit.has_room_for_ranges(layers.size()); ++die.index) {
    if (die.tag() != Tag::subprogram) continue;
    const std::vector<AddressRange> ranges = die.ranges();
    // Compilers list the part with the entry first, wherever the cold part lies.
    if (ranges.empty() || !is_live(ranges.front())) continue;
    const Subprogram subprogram{die, entry_of(die, ranges.front().start)};
    for (const AddressRange& range : ranges) {
      if (is_live(range)) layers.push_back({range.start, range.end, subprogram});
    }
  }
  return tables.subprograms.emplace(layers);
}

const Subprogram* DebugInfo::subprogram_at(std::uint64_t address) {
  const auto* unit = unit_map_.at(address);
  const Part* part = unit != nullptr ? subprograms_of(*unit->value).at(address) : nullptr;
  return part != nullptr ? &part->value : nullptr;
}

const DebugInfo::Part* DebugInfo::part_before(std::uint64_t address, std::uint64_t floor) {
  const Part* last = nullptr;
  for (auto units = unit_map_.up_to(address); !units.empty() && units.back().end > floor;
       units = units.first(units.size() - 1)) {
    const auto parts = subprograms_of(*units.back().value).up_to(address);
    if (parts.empty() || parts.back().end <= floor || parts.back().end > address) continue;
    last = &parts.back();
    floor = last->end;
  }
  return last;
}

const DebugInfo::Lines& DebugInfo::lines_of(UnitTables& tables) const {
  if (tables.lines) return *tables.lines;
  Lines& lines = tables.lines.emplace(Lines{tables.unit->read_lines(), {}});
  std::vector<Sequence> layers;
  auto first = lines.rows.cbegin();
  for (auto row = first; row != lines.rows.cend(); ++row) {
    if (!row->ends_sequence) continue;
    const std::span<const LineRow> rows(first, row);
    if (is_live({first->address, row->address})) layers.push_back({first->address, row->address, rows});
    first = row + 1;
  }
  // Of folded functions, the linker kept the first.
  std::ranges::reverse(layers);
  lines.sequences = RangeMap<std::span<const LineRow>>(layers);
  return lines;
}

SourceLine DebugInfo::line_at(std::uint64_t address) {
  const auto* unit = unit_map_.at(address);
  const auto* sequence = unit != nullptr ? lines_of(*unit->value).sequences.at(address) : nullptr;
  if (sequence == nullptr) return {};
  const LineRow& row =
      *std::prev(std::ranges::upper_bound(sequence->value.subspan(1), address, {}, &LineRow::address));
  return {unit->value->unit->file_name(row.file), row.line};
}

std::vector<AddressRange> DebugInfo::line_ranges() {
  std::vector<AddressRange> ranges;
  for (const auto& unit : unit_map_.up_to(no_address)) {
    const auto sequences = lines_of(*unit.value).sequences.up_to(unit.end - 1);
    for (auto sequence = std::ranges::upper_bound(sequences, unit.start, {}, &Sequence::end);
         sequence != sequences.end(); ++sequence) {
      std::uint64_t start = std::max(unit.start, sequence->start);
      const std::uint64_t end = std::min(unit.end, sequence->end);
      for (const LineRow& row : sequence->value) {
        if (row.address > start && row.address < end)
          ranges.push_back({std::exchange(start, row.address), row.address});
      }
      ranges.push_back({start, end});
    }
  }
  return ranges;
}

unsigned DebugInfo::version() const {
  unsigned highest = 0;
  for (const UnitTables& tables : units_) highest = std::max(highest, tables.unit->version());
  return highest;
}

}  // namespace tracedec::dwarf
