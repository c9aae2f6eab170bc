#include "symbolize/dwarf/reader.h"

#include <unordered_map>

#include <fmt/core.h>
#include <llvm/DebugInfo/DWARF/DWARFCompileUnit.h>
#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/DebugInfo/DWARF/DWARFDebugAbbrev.h>
#include <llvm/DebugInfo/DWARF/DWARFDebugArangeSet.h>

#include "symbolize/byte_reader.h"
#include "symbolize/dwarf/line_header.h"

namespace tracedec::dwarf {
namespace {

using llvm::DWARFSection;
using llvm::StringRef;

// A few bytes can stand for much of each of these, so the size of a file is no limit to them.
constexpr std::uint64_t most_attributes = 256;           // Of an entry.
constexpr std::uint64_t most_entries = 1 << 25;          // Of a unit.
constexpr std::uint64_t most_ranges = 1 << 22;           // Of a unit's functions, or of one's inlined copies.
constexpr std::uint64_t most_file_name_bytes = 1 << 26;  // Of a unit.
constexpr std::uint32_t deepest_inlining = 1024;

StringRef as_text(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

/// LLVM asks for the sections of a .dwo file by other names.
class SectionSource final : public llvm::DWARFObject {
 public:
  explicit SectionSource(const Sections& sections) : sections_(sections) {}

  using Visit = llvm::function_ref<void(const DWARFSection&)>;
  void forEachInfoSections(Visit visit) const override {
    if (!sections_.split) visit(info_);
  }
  void forEachInfoDWOSections(Visit visit) const override {
    if (sections_.split) visit(info_);
  }
  StringRef getAbbrevSection() const override { return as_text(sections_.abbrev); }
  StringRef getAbbrevDWOSection() const override { return as_text(sections_.abbrev); }
  StringRef getStrSection() const override { return as_text(sections_.str); }
  StringRef getStrDWOSection() const override { return as_text(sections_.str); }
  StringRef getLineStrSection() const override { return as_text(sections_.line_str); }
  const DWARFSection& getStrOffsetsSection() const override { return str_offsets_; }
  const DWARFSection& getStrOffsetsDWOSection() const override { return str_offsets_; }
  const DWARFSection& getRnglistsSection() const override { return rnglists_; }
  const DWARFSection& getRnglistsDWOSection() const override { return rnglists_; }
  const DWARFSection& getRangesSection() const override { return ranges_; }
  const DWARFSection& getAddrSection() const override { return addr_; }
  const DWARFSection& getLineSection() const override { return line_; }

  bool isLittleEndian() const override { return true; }
  std::optional<llvm::RelocAddrEntry> find(const DWARFSection& /*section*/,
                                           std::uint64_t /*offset*/) const override {
    return std::nullopt;
  }

 private:
  Sections sections_;
  DWARFSection info_{as_text(sections_.info)};
  DWARFSection str_offsets_{as_text(sections_.str_offsets)};
  DWARFSection rnglists_{as_text(sections_.rnglists)};
  DWARFSection ranges_{as_text(sections_.ranges)};
  DWARFSection addr_{as_text(sections_.addr)};
  DWARFSection line_{as_text(sections_.line)};
};

/// Turns LLVM's errors into warnings.
struct Blame {
  const ObjectFile& file;

  void operator()(llvm::Error error) const {
    if (error) file.warn_broken(llvm::toString(std::move(error)));
  }
};

std::optional<llvm::DWARFFormValue> value_of(llvm::DWARFUnit& unit, std::uint32_t index,
                                             Attribute attribute) {
  return unit.getDIEAtIndex(index).find(static_cast<llvm::dwarf::Attribute>(attribute));
}

/// Whether the first entries of a unit lie within it and within the limits. LLVM skips a block without
/// checking its length, and would then read outside the section, or go round in circles. It does stop at any
/// other fault.
bool stays_inside(const llvm::DWARFUnit& unit, std::uint64_t count) {
  const llvm::DWARFAbbreviationDeclarationSet* kinds = unit.getAbbreviations();
  const llvm::DWARFDataExtractor data = unit.getDebugInfoExtractor();
  const std::uint64_t end = std::min<std::uint64_t>(unit.getNextUnitOffset(), data.size());
  std::uint64_t offset = unit.getOffset() + unit.getHeaderSize();
  if (kinds == nullptr) return offset <= end;
  for (std::uint64_t index = 0; index < count && offset < end; ++index) {
    const std::uint64_t start = offset;
    const auto code = static_cast<std::uint32_t>(data.getULEB128(&offset));
    if (offset == start || index == most_entries) return false;
    if (code == 0) continue;
    const llvm::DWARFAbbreviationDeclaration* kind = kinds->getAbbreviationDeclaration(code);
    if (kind == nullptr) break;
    if (kind->getNumAttributes() > most_attributes) return false;
    if (const auto size = kind->getFixedAttributesByteSize(unit)) {
      offset += *size;
      continue;
    }
    for (const auto& attribute : kind->attributes()) {
      const std::uint64_t before = offset;
      if (const auto size = attribute.getByteSize(unit)) {
        offset += *size;
      } else if (!llvm::DWARFFormValue::skipValue(attribute.Form, data, &offset, unit.getFormParams())) {
        return offset <= end;
      }
      if (offset < before || offset > end) return false;
    }
  }
  return offset <= end;
}

/// Calls `parse` with the section and the offset of the unit's line table, if it has one that is safe to
/// parse.
template <typename Parse>
void with_line_table(llvm::DWARFUnit& unit, Bytes section, const Blame& blame, const Parse& parse) {
  const auto offset = llvm::dwarf::toSectionOffset(unit.getUnitDIE().find(llvm::dwarf::DW_AT_stmt_list));
  if (!offset) return;
  if (!is_sound_line_header(section, *offset)) {
    blame.file.warn_broken(fmt::format("the line table at offset {:#x} has a bad header", *offset));
    return;
  }
  llvm::DWARFDataExtractor data(as_text(section), true, unit.getAddressByteSize());
  std::uint64_t at = *offset;
  blame(parse(data, &at));
}

}  // namespace

struct Reader::Parser {
  Parser(const Sections& sections, const ObjectFile& file)
      : context(std::make_unique<SectionSource>(sections), "", Blame{file}, Blame{file}) {}

  llvm::DWARFContext context;
};

Tag Die::tag() const { return static_cast<Tag>(unit->parsed_.getDIEAtIndex(index).getTag()); }

Die Die::parent() const {
  const auto parent = unit->parsed_.getDIEAtIndex(index).getDebugInfoEntry()->getParentIdx();
  return parent ? Die{unit, *parent} : Die{};
}

std::optional<std::uint64_t> Die::number(Attribute attribute) const {
  return llvm::dwarf::toUnsigned(value_of(unit->parsed_, index, attribute));
}

std::optional<std::uint64_t> Die::address(Attribute attribute) const {
  return llvm::dwarf::toAddress(value_of(unit->parsed_, index, attribute));
}

// LLVM parses the forms that point into a supplement, but does not follow them; `text` and `reference` do.
std::string_view Die::text(Attribute attribute) const {
  const auto value = value_of(unit->parsed_, index, attribute);
  if (!value) return {};
  const Reader& reader = unit->reader_;
  if (value->getForm() == llvm::dwarf::DW_FORM_GNU_strp_alt ||
      value->getForm() == llvm::dwarf::DW_FORM_strp_sup) {
    ByteReader strings(reader.supplement_ != nullptr ? reader.supplement_->sections_.str : Bytes());
    strings.take(value->getRawUValue());
    return strings.text();
  }
  auto text = value->getAsCString();
  if (text) return *text != nullptr ? *text : "";
  Blame{reader.file_}(text.takeError());
  return {};
}

Die Die::reference(Attribute attribute) const {
  const auto value = value_of(unit->parsed_, index, attribute);
  if (!value) return {};
  Reader& reader = unit->reader_;
  if (const auto offset = value->getAsRelativeReference())
    return reader.die_at(unit->parsed_.getOffset() + *offset);
  if (const auto offset = value->getAsDebugInfoReference()) return reader.die_at(*offset);
  const auto offset = value->getAsSupplementaryReference();
  return offset && reader.supplement_ != nullptr ? reader.supplement_->die_at(*offset) : Die{};
}

std::vector<AddressRange> Die::ranges() const {
  std::vector<AddressRange> ranges;
  auto listed = unit->parsed_.getDIEAtIndex(index).getAddressRanges();
  if (!listed) {
    Blame{unit->reader_.file_}(listed.takeError());
    return ranges;
  }
  for (const llvm::DWARFAddressRange& range : *listed) {
    if (range.LowPC < range.HighPC) ranges.push_back({range.LowPC, range.HighPC});
  }
  return ranges;
}

bool Unit::may_parse(std::uint64_t count) const {
  if (stays_inside(parsed_, count)) return true;
  reader_.file_.warn_broken(fmt::format(
      "an entry runs past the end of the unit at offset {:#x}, or past a limit", parsed_.getOffset()));
  return false;
}

bool Unit::is_within(std::uint64_t amount, std::uint64_t limit, std::string_view what) const {
  if (amount > limit) reader_.file_.warn_broken(fmt::format("over {} {}", limit, what));
  return amount <= limit;
}

bool Unit::has_room_for_ranges(std::size_t count) const {
  return is_within(count, most_ranges, "address ranges");
}

bool Unit::allows_inlining(std::uint32_t depth) const {
  return is_within(depth, deepest_inlining, "levels of inlining");
}

unsigned Unit::version() const { return parsed_.getVersion(); }

Die Unit::root() {
  if (!has_root_) has_root_ = may_parse(1) && parsed_.getUnitDIE().isValid();
  return *has_root_ ? Die{this, 0} : Die{};
}

std::uint32_t Unit::die_count() {
  if (!die_count_) die_count_ = root() && may_parse(parsed_.getLength()) ? parsed_.getNumDIEs() : 0;
  return *die_count_;
}

bool Unit::describes_parameters() {
  if (!describes_parameters_) {
    describes_parameters_ = false;
    for (Die die{this, 0}; die.index < die_count() && !*describes_parameters_; ++die.index) {
      describes_parameters_ = die.tag() == Tag::formal_parameter;
    }
  }
  return *describes_parameters_;
}

std::optional<std::uint64_t> Unit::split_id() { return root() ? parsed_.getDWOId() : std::nullopt; }

void Unit::join(Unit& skeleton) {
  skeleton_ = &skeleton;
  llvm::DWARFUnit& outer = skeleton.parsed_;
  const llvm::DWARFObject& sections = outer.getContext().getDWARFObj();
  parsed_.setSkeletonUnit(&outer);
  if (const auto base = outer.getAddrOffsetSectionBase())
    parsed_.setAddrOffsetSection(&sections.getAddrSection(), *base);
  if (parsed_.getVersion() < 5) {
    parsed_.setRangesSection(&sections.getRangesSection(),
                             outer.getUnitDIE().getRangesBaseAttribute().value_or(0));
  }
}

std::string_view Unit::file_name(std::uint64_t index) {
  Unit& owner = skeleton_ != nullptr ? *skeleton_ : *this;
  if (!owner.file_names_) owner.read_file_names();
  return index < owner.file_names_->size() ? (*owner.file_names_)[index] : std::string_view();
}

void Unit::read_file_names() {
  file_names_.emplace();
  if (!root()) return;
  const Blame blame{reader_.file_};
  llvm::DWARFDebugLine::Prologue header;
  with_line_table(parsed_, reader_.sections_.line, blame, [&](auto& data, std::uint64_t* offset) {
    return header.parse(data, offset, blame, parsed_.getContext(), &parsed_);
  });
  if (header.FileNames.empty()) return;
  const std::string_view folder = root().text(Attribute::comp_dir);
  // They count from 1 before DWARF 5.
  file_names_->resize(header.FileNames.size() + 1);
  std::uint64_t bytes = 0;
  for (std::size_t i = 0;
       i < file_names_->size() && is_within(bytes, most_file_name_bytes, "bytes of file names"); ++i) {
    header.getFileNameByIndex(i, folder, llvm::DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath,
                              (*file_names_)[i]);
    bytes += (*file_names_)[i].size();
  }
}

std::vector<LineRow> Unit::read_lines() {
  if (!root()) return {};
  const Blame blame{reader_.file_};
  llvm::DWARFDebugLine::LineTable table;
  with_line_table(parsed_, reader_.sections_.line, blame, [&](auto& data, std::uint64_t* offset) {
    return table.parse(data, offset, parsed_.getContext(), &parsed_, blame);
  });
  std::vector<LineRow> rows;
  rows.reserve(table.Rows.size());
  for (const auto& row : table.Rows)
    rows.push_back({row.Address.Address, row.Line, row.File, row.EndSequence != 0});
  return rows;
}

Reader::Reader(const Sections& sections, const ObjectFile& file, Reader* supplement)
    : sections_(sections),
      file_(file),
      supplement_(supplement),
      parser_(std::make_unique<Parser>(sections, file)) {}

Reader::~Reader() = default;

Unit& Reader::unit_for(llvm::DWARFUnit& parsed) {
  return units_.try_emplace(&parsed, *this, parsed).first->second;
}

std::vector<Unit*> Reader::units() {
  llvm::DWARFContext& context = parser_->context;
  std::vector<Unit*> units;
  for (const auto& parsed : sections_.split ? context.dwo_compile_units() : context.compile_units()) {
    units.push_back(&unit_for(*parsed));
  }
  return units;
}

Die Reader::die_at(std::uint64_t offset) {
  llvm::DWARFContext& context = parser_->context;
  const auto& units = sections_.split ? context.getDWOUnitsVector() : context.getNormalUnitsVector();
  if (llvm::DWARFUnit* parsed = units.getUnitForOffset(offset)) {
    Unit& unit = unit_for(*parsed);
    const auto index = unit.die_count() > 1 ? parsed->getDIEIndexForOffset(offset) : std::nullopt;
    if (index) return {&unit, *index};
  }
  file_.warn_broken(fmt::format("no entry at offset {:#x}", offset));
  return {};
}

std::unordered_map<const Unit*, std::vector<AddressRange>> Reader::listed_ranges() {
  std::unordered_map<const Unit*, std::vector<AddressRange>> ranges;
  const llvm::DWARFDataExtractor data(as_text(sections_.aranges), true, 0);
  llvm::DWARFDebugArangeSet set;
  for (std::uint64_t offset = 0; data.isValidOffset(offset);) {
    // The only warning is for zeros in the middle of a list, which linkers leave for discarded code.
    if (llvm::Error error = set.extract(data, &offset, llvm::consumeError)) {
      Blame{file_}(std::move(error));
      break;
    }
    llvm::DWARFUnit* parsed = parser_->context.getCompileUnitForOffset(set.getCompileUnitDIEOffset());
    if (parsed == nullptr) continue;
    std::vector<AddressRange>& list = ranges[&unit_for(*parsed)];
    for (const auto& range : set.descriptors()) list.push_back({range.Address, range.getEndAddress()});
  }
  return ranges;
}

}  // namespace tracedec::dwarf
