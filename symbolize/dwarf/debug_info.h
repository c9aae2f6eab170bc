#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "symbolize/dwarf/reader.h"
#include "symbolize/dwarf/split_units.h"

namespace tracedec::dwarf {

/// A function that has code.
struct Subprogram {
  Die die{};
  std::uint64_t entry = 0;
};

struct SourceLine {
  std::string_view file{};
  std::uint32_t line = 0;
};

/// An image's DWARF by link-time address. A unit's entries, and apart from them its lines, are parsed when an
/// address in it is first asked for.
class DebugInfo {
 public:
  using Part = RangeMap<Subprogram>::Entry;

  DebugInfo(ObjectFile& file, const DebugSearch& search, Warnings& warnings);

  const Subprogram* subprogram_at(std::uint64_t address);

  /// The last part of a function that ends above `floor` and not above `address`, or null.
  const Part* part_before(std::uint64_t address, std::uint64_t floor);

  SourceLine line_at(std::uint64_t address);

  /// In order, the code of each row that `line_at` may answer with. Parses all line tables.
  std::vector<AddressRange> line_ranges();

  /// The highest of any unit; 0 if there is none.
  unsigned version() const;

 private:
  using Sequence = RangeMap<std::span<const LineRow>>::Entry;
  struct Lines {
    std::vector<LineRow> rows;
    RangeMap<std::span<const LineRow>> sequences;
  };
  struct UnitTables {
    Unit* unit = nullptr;
    std::optional<RangeMap<Subprogram>> subprograms{};
    std::optional<Lines> lines{};
  };

  void index_units();
  bool is_live(AddressRange range) const;
  const RangeMap<Subprogram>& subprograms_of(UnitTables& tables);
  const Lines& lines_of(UnitTables& tables) const;

  RangeMap<bool> code_;
  std::unique_ptr<ObjectFile> supplement_file_;
  std::unique_ptr<Reader> supplement_;
  Reader reader_;
  SplitUnits split_units_;
  std::vector<UnitTables> units_;
  RangeMap<UnitTables*> unit_map_;
};

/// Where a function or an inlined copy is entered, given the address to assume.
std::uint64_t entry_of(Die die, std::uint64_t base);

}  // namespace tracedec::dwarf
