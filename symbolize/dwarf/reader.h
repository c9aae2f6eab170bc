#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "symbolize/object_file.h"
#include "symbolize/range_map.h"

namespace llvm {
class DWARFUnit;
}

/// LLVM's DWARF parser without its headers. It is handed sections, so it opens no file; faults become
/// warnings.
namespace tracedec::dwarf {

enum class Tag : std::uint16_t {
  class_type = 0x02,
  formal_parameter = 0x05,
  structure_type = 0x13,
  union_type = 0x17,
  inlined_subroutine = 0x1d,
  subprogram = 0x2e,
  hi_user = 0xffff,
};

enum class Attribute : std::uint16_t {
  name = 0x03,
  language = 0x13,
  comp_dir = 0x1b,
  abstract_origin = 0x31,
  decl_file = 0x3a,
  decl_line = 0x3b,
  external = 0x3f,
  specification = 0x47,
  entry_pc = 0x52,
  call_file = 0x58,
  call_line = 0x59,
  linkage_name = 0x6e,
  dwo_name = 0x76,
  mips_linkage_name = 0x2007,
  gnu_dwo_name = 0x2130,
};

struct Sections {
  Bytes info{};
  Bytes abbrev{};
  Bytes str{};
  Bytes str_offsets{};
  Bytes rnglists{};
  Bytes ranges{};
  Bytes addr{};
  Bytes aranges{};
  Bytes line{};
  Bytes line_str{};
  bool split = false;  ///< They are those of a .dwo file.
};

/// The source line of the code from `address` to the next row.
struct LineRow {
  std::uint64_t address;
  std::uint32_t line;
  std::uint16_t file;
  bool ends_sequence;
};

class Unit;
class Reader;

/// A debugging information entry, or none. Those of a unit are numbered in depth-first order.
struct Die {
  Unit* unit = nullptr;
  std::uint32_t index = 0;

  explicit operator bool() const { return unit != nullptr; }
  auto operator<=>(const Die&) const = default;

  Tag tag() const;
  Die parent() const;

  std::optional<std::uint64_t> number(Attribute attribute) const;
  std::optional<std::uint64_t> address(Attribute attribute) const;
  std::string_view text(Attribute attribute) const;
  Die reference(Attribute attribute) const;

  /// In the order in which they are listed, without the empty ones.
  std::vector<AddressRange> ranges() const;
};

class Unit {
 public:
  Unit(Reader& reader, llvm::DWARFUnit& parsed) : reader_(reader), parsed_(parsed) {}

  unsigned version() const;

  /// Parses nothing more than that entry.
  Die root();

  /// Parses all the entries, on first use.
  std::uint32_t die_count();

  /// These two warn of the limit if they say no.
  bool has_room_for_ranges(std::size_t count) const;
  bool allows_inlining(std::uint32_t depth) const;

  /// False for the terse information of `-g1`.
  bool describes_parameters();

  /// What pairs a skeleton with its split unit.
  std::optional<std::uint64_t> split_id();

  /// A split unit takes its addresses and files from its skeleton.
  void join(Unit& skeleton);

  /// Parses no more than the header of the line table. Empty if there is no such file.
  std::string_view file_name(std::uint64_t index);

  /// Parses the line table each time.
  std::vector<LineRow> read_lines();

 private:
  friend Die;
  friend Reader;

  bool is_within(std::uint64_t amount, std::uint64_t limit, std::string_view what) const;
  bool may_parse(std::uint64_t count) const;
  void read_file_names();

  Reader& reader_;
  llvm::DWARFUnit& parsed_;
  Unit* skeleton_ = nullptr;
  std::optional<bool> has_root_;
  std::optional<std::uint32_t> die_count_;
  std::optional<bool> describes_parameters_;
  std::optional<std::vector<std::string>> file_names_;
};

class Reader {
 public:
  /// `file` is the one to blame. It must outlive this, as must `supplement`, which may be null.
  Reader(const Sections& sections, const ObjectFile& file, Reader* supplement);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader();

  /// In the order of the file, without type units.
  std::vector<Unit*> units();

  /// What .debug_aranges says, for the units that it lists.
  std::unordered_map<const Unit*, std::vector<AddressRange>> listed_ranges();

 private:
  friend Die;
  friend Unit;
  struct Parser;

  Unit& unit_for(llvm::DWARFUnit& parsed);
  Die die_at(std::uint64_t offset);

  Sections sections_;
  const ObjectFile& file_;
  Reader* supplement_;
  std::unique_ptr<Parser> parser_;
  std::unordered_map<const llvm::DWARFUnit*, Unit> units_;
};

}  // namespace tracedec::dwarf
