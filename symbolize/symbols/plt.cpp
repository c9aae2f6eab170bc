// Each linker lays its stubs out differently, so they are told apart by their jumps and named by the slot of
// the global offset table that they jump through.

#include "symbolize/symbols/plt.h"

#include <algorithm>
#include <map>

#include "symbolize/byte_reader.h"
#include "symbolize/x86.h"

namespace tracedec {
namespace {

/// Code up to a jump, with the padding after it.
struct Piece {
  AddressRange range{};
  bool is_first = false;
  std::optional<std::uint64_t> slot{};
  bool from_table = false;  // The slot is relative to the table that i386 code keeps in a register.
  std::optional<std::uint64_t> pushed{};
};

bool is_x86_padding(Bytes code) {
  const Bytes opcode = x86::after_prefixes(code.first(std::min<std::size_t>(code.size(), 15)));
  if (opcode.empty()) return false;
  return opcode[0] == 0x00 || opcode[0] == 0x90 || opcode[0] == 0xcc ||
         (opcode.size() > 1 && opcode[0] == 0x0f && opcode[1] == 0x1f);
}

void read_x86_piece(ByteReader& code, Isa isa, Piece& piece) {
  constexpr std::uint8_t push = 0x68;
  while (const auto instruction = x86::decode(isa, code.rest())) {
    ByteReader fields(x86::after_prefixes(code.take(instruction->length)));
    const std::uint64_t opcode = fields.number(1);
    if (opcode == push) piece.pushed = fields.number(4);
    if (instruction->branch != Branch::jump) continue;
    const std::uint64_t operand = opcode == 0xff ? fields.number(1) : 0;
    piece.from_table |= operand == 0xa3;
    if (operand == 0x25 && isa == Isa::x86_32) {
      piece.slot = fields.number(4);
    } else if (operand == 0x25 || operand == 0xa3) {
      piece.slot = (piece.from_table ? 0 : code.address()) + fields.signed_number(4);
    }
    if (code.rest().empty() || code.rest().front() != push) break;
  }
  if (code.address() == piece.range.start) code.take(1);  // It was no instruction.
  // Stubs start on multiples of 8.
  const auto align = [&] { code.take(std::min<std::uint64_t>(code.rest().size(), -code.address() % 8)); };
  for (align(); is_x86_padding(code.rest()); align()) {
    const auto padding = x86::decode(isa, code.rest());
    code.take(padding ? padding->length : 1);
  }
}

void read_aarch64_piece(ByteReader& code, Piece& piece) {
  constexpr std::uint64_t branch_to_x17 = 0xd61f0220;
  constexpr std::uint64_t nop = 0xd503201f;
  constexpr std::uint64_t trap = 0xd4200000;
  std::uint64_t page = 0;
  for (std::uint64_t word = 0; word != branch_to_x17 && !code.rest().empty();) {
    const std::uint64_t address = code.address();
    word = code.number(4);
    if ((word & 0x9f00001f) == 0x90000010) {  // adrp x16
      page = (address & ~0xfffULL) +
             (ByteReader::sign_extended((word >> 3 & 0x1ffffc) | (word >> 29 & 3), 21) << 12);
    }
    if ((word & 0xffc003ff) == 0xf9400211)
      piece.slot = page + 8 * (word >> 10 & 0xfff);  // ldr x17, [x16, #n]
  }
  const auto is_padding = [](std::uint64_t word) { return word == nop || (word & 0xffe0001f) == trap; };
  while (is_padding(ByteReader(code.rest()).number(4))) code.take(4);
}

std::vector<Piece> read_pieces(const ObjectFile& image) {
  const auto isa = elf::only_isa(image.layout().machine);
  std::vector<Piece> pieces;
  if (!isa) return pieces;
  for (const elf::Section& section : image.sections()) {
    if (!section.executable || (!section.name.starts_with(".plt") && section.name != ".iplt")) continue;
    for (ByteReader code(section.contents, section.address); !code.rest().empty();) {
      Piece& piece = pieces.emplace_back(
          Piece{{code.address()}, code.address() == section.address && section.name == ".plt"});
      if (isa == Isa::a64) {
        read_aarch64_piece(code, piece);
      } else {
        read_x86_piece(code, *isa, piece);
      }
      piece.range.end = code.address();
    }
  }
  return pieces;
}

using Stubs = std::map<std::uint64_t, PltStub>;

/// Linkers differ in which of two sections the register points to.
std::uint64_t table_address(const ObjectFile& image, const std::vector<Piece>& pieces, const Stubs& by_slot) {
  std::pair<std::ptrdiff_t, std::uint64_t> best;
  for (const elf::Section& table : image.sections()) {
    if (table.name != ".got" && table.name != ".got.plt") continue;
    const auto fits = [&](const Piece& piece) {
      return piece.from_table && by_slot.contains(table.address + *piece.slot);
    };
    best = std::max(best, {std::ranges::count_if(pieces, fits), table.address});
  }
  return best.second;
}

}  // namespace

RangeMap<PltStub> read_plt(const ObjectFile& image) {
  const std::vector<Piece> pieces = read_pieces(image);
  if (pieces.empty()) return {};
  const elf::Layout& layout = image.layout();
  Stubs by_slot;
  std::map<std::uint64_t, std::uint64_t> slot_by_pushed;
  for (elf::Import& import : elf::read_imports(image.bytes())) {
    if (import.name.empty() && import.resolver == 0) {
      import.resolver = ByteReader(layout.loaded_at(image.bytes(), import.slot)).number(layout.word_size);
    }
    by_slot[import.slot] = {0, import.name, import.name.empty() ? import.resolver : 0};
    // i386 pushes the offset of the relocation, not its index.
    if (import.lazy_index)
      slot_by_pushed[*import.lazy_index * (layout.machine == elf::Machine::x86_32 ? 8 : 1)] = import.slot;
  }

  const std::uint64_t table = table_address(image, pieces, by_slot);
  std::vector<RangeMap<PltStub>::Entry> layers;
  for (const Piece& piece : pieces) {
    const auto stub = piece.slot ? by_slot.find(*piece.slot + (piece.from_table ? table : 0)) : by_slot.end();
    if (stub != by_slot.end()) {
      stub->second.entry = piece.range.start;
      layers.push_back({piece.range.start, piece.range.end, stub->second});
    } else if (piece.is_first && !piece.pushed) {
      layers.push_back({piece.range.start, piece.range.end, {piece.range.start}});
    }
  }
  for (const Piece& piece : pieces) {
    const auto slot = piece.pushed && !piece.slot ? slot_by_pushed.find(*piece.pushed) : slot_by_pushed.end();
    if (slot == slot_by_pushed.end()) continue;
    const PltStub& stub = by_slot[slot->second];
    if (stub.entry != 0) layers.push_back({piece.range.start, piece.range.end, stub});
  }
  return RangeMap<PltStub>(layers);
}

}  // namespace tracedec
