// .eh_frame is described in the Linux Standard Base, .debug_frame in DWARF 5 (6.4.1), and the call-site table
// in the Itanium C++ ABI's exception handling tables. LLVM's reader parses every unwind instruction, and
// gives nothing if one is unknown; only the headers are needed here.

#include "symbolize/symbols/unwind_table.h"

#include <map>

#include "symbolize/byte_reader.h"

namespace tracedec {
namespace {

using Layers = std::vector<RangeMap<UnwindTable::Frame>::Entry>;

/// How a pointer is written: its format in the low four bits, and what it is relative to in the next three.
struct Encoding {
  static constexpr std::uint8_t omitted = 0xff;

  std::uint64_t code = 0;
  std::uint8_t word_size = 8;

  std::uint64_t number(ByteReader& reader) const {
    switch (code & 0x0f) {
      case 0x0: return reader.number(word_size);
      case 0x1: return reader.leb128();
      case 0x2: return reader.number(2);
      case 0x3: return reader.number(4);
      case 0x4:
      case 0xc: return reader.number(8);
      case 0x9: return reader.leb128(true);
      case 0xa: return reader.signed_number(2);
      case 0xb: return reader.signed_number(4);
      default: reader.fail(); return 0;
    }
  }

  /// 0 is no pointer, whatever it is relative to.
  std::uint64_t pointer(ByteReader& reader) const {
    if (code == omitted) return 0;
    const std::uint64_t place = reader.address();
    const std::uint64_t value = number(reader);
    if ((code & 0x70) > 0x10) reader.fail();
    const std::uint64_t address = value != 0 && (code & 0x70) == 0x10 ? place + value : value;
    return word_size == 4 ? address & 0xffffffff : address;
  }
};

/// What a common information entry says of the frame entries that refer to it.
struct Common {
  Encoding addresses;
  Encoding call_sites;
  bool has_data = false;
};

std::optional<Common> read_common(ByteReader entry, std::uint8_t word_size) {
  Common common{{0, word_size}, {Encoding::omitted, word_size}};
  const std::uint64_t version = entry.number(1);
  const std::string_view augmentation = entry.text();
  if (version >= 4) entry.take(2);  // The sizes of an address and a segment.
  entry.leb128();                   // Code alignment.
  entry.leb128();                   // Data alignment.
  static_cast<void>(version == 1 ? entry.number(1) : entry.leb128());  // The return address register.
  common.has_data = augmentation.starts_with('z');
  if (common.has_data) entry.leb128();
  for (const char letter : common.has_data ? augmentation : "") {
    if (letter == 'R') common.addresses.code = entry.number(1);
    if (letter == 'L') common.call_sites.code = entry.number(1);
    if (letter == 'P') Encoding{entry.number(1), word_size}.number(entry);
  }
  return entry.failed() ? std::nullopt : std::optional(common);
}

void add_frame(ByteReader entry, const Common& common, Layers& layers) {
  UnwindTable::Frame frame{common.addresses.pointer(entry)};
  const std::uint64_t size = common.addresses.number(entry);
  if (common.has_data && entry.leb128() > 0) frame.call_sites = common.call_sites.pointer(entry);
  // Entries for discarded code are left at address 0.
  if (!entry.failed() && frame.start != 0) layers.push_back({frame.start, frame.start + size, frame});
}

enum class Flavour : std::uint8_t { eh_frame, debug_frame };

/// False if the table is damaged.
bool add_frames(ByteReader table, Flavour flavour, std::uint8_t word_size, Layers& layers) {
  std::map<std::uint64_t, Common> commons;
  bool intact = true;
  while (table.rest().size() >= 4) {
    const std::uint64_t start = table.address();
    std::uint64_t length = table.number(4);
    if (length == 0) break;
    const std::size_t id_size = length == 0xffffffff && flavour == Flavour::debug_frame ? 8 : 4;
    if (length == 0xffffffff) length = table.number(8);
    ByteReader entry = table.part(length);
    const std::uint64_t place = entry.address();
    const std::uint64_t id = entry.signed_number(id_size);
    if (id == (flavour == Flavour::eh_frame ? 0 : ~0ULL)) {
      if (const auto common = read_common(entry, word_size)) commons.emplace(start, *common);
    } else if (const auto common = commons.find(flavour == Flavour::eh_frame ? place - id : id);
               common != commons.end()) {
      add_frame(entry, common->second, layers);
    } else {
      intact = false;
    }
  }
  return intact && !table.failed();
}

/// Arm's index gives only starts, in order.
void add_arm_index(const ObjectFile& image, Layers& layers) {
  const elf::Section* index = elf::find_section(image.sections(), ".ARM.exidx");
  if (index == nullptr) return;
  const RangeMap<bool> code = image.code();
  for (ByteReader table(index->contents, index->address); table.rest().size() >= 8;) {
    const std::uint64_t place = table.address();
    const std::uint64_t start =
        (place + ByteReader::sign_extended(table.number(4) & 0x7fffffff, 31)) & 0xfffffffe;
    // Linkers fill the holes with entries that say "cannot unwind", so those mark no function.
    const bool is_function = table.number(4) != 1;
    if (!layers.empty()) layers.back().end = std::min(layers.back().end, start);
    if (const auto* section = is_function ? code.at(start) : nullptr)
      layers.push_back({start, section->end, {start}});
  }
}

ByteReader eh_frame_of(const ObjectFile& image) {
  if (const elf::Section* section = elf::find_section(image.sections(), ".eh_frame")) {
    return ByteReader(section->contents, section->address);
  }
  const elf::Layout& layout = image.layout();
  if (!layout.unwind_header) return ByteReader({});
  ByteReader header(layout.loaded_at(image.bytes(), *layout.unwind_header), *layout.unwind_header);
  const Encoding encoding{header.number(4) >> 8 & 0xff, layout.word_size};
  const std::uint64_t address = encoding.pointer(header);
  return ByteReader(header.failed() ? Bytes() : layout.loaded_at(image.bytes(), address), address);
}

}  // namespace

UnwindTable::UnwindTable(ObjectFile& image, ObjectFile& debug_file) : image_(image) {
  const std::uint8_t word_size = image.layout().word_size;
  Layers layers;
  add_arm_index(image, layers);
  if (!add_frames(ByteReader(debug_file.contents(".debug_frame")), Flavour::debug_frame, word_size, layers)) {
    debug_file.warn_broken(".debug_frame is damaged");
  }
  // Without section headers, nothing need mark the table's end.
  if (!add_frames(eh_frame_of(image), Flavour::eh_frame, word_size, layers) && image.has(".eh_frame")) {
    image.warn_broken(".eh_frame is damaged");
  }
  frames_ = RangeMap<Frame>(layers);
}

std::optional<std::uint64_t> UnwindTable::landing_pad(std::uint64_t return_address) const {
  // A call that does not return may be the last instruction of its function.
  const std::uint64_t call = return_address - 1;
  const auto* found = frames_.at(call);
  if (found == nullptr || found->value.call_sites == 0) return std::nullopt;
  const Frame& frame = found->value;
  const elf::Layout& layout = image_.layout();
  ByteReader area(layout.loaded_at(image_.bytes(), frame.call_sites), frame.call_sites);

  const Encoding base{area.number(1), layout.word_size};
  const std::uint64_t pads = base.code == Encoding::omitted ? frame.start : base.pointer(area);
  if (area.number(1) != Encoding::omitted) area.leb128();  // Where the types are.
  const Encoding field{area.number(1), layout.word_size};
  for (ByteReader sites = area.part(area.leb128()); !sites.rest().empty();) {
    const std::uint64_t start = frame.start + field.number(sites);
    const std::uint64_t size = field.number(sites);
    const std::uint64_t pad = field.number(sites);
    sites.leb128();  // The action.
    if (call - start < size) return pad != 0 && !sites.failed() ? std::optional(pads + pad) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace tracedec
