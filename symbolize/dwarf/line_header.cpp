// The layout is that of DWARF 5, section 6.2.4.

#include "symbolize/dwarf/line_header.h"

#include <vector>

#include "symbolize/byte_reader.h"

namespace tracedec::dwarf {
namespace {

enum class Form : std::uint8_t {
  data2 = 0x05,
  data4 = 0x06,
  data8 = 0x07,
  string = 0x08,
  block = 0x09,
  data1 = 0x0b,
  strp = 0x0e,
  udata = 0x0f,
  strx = 0x1a,
  strp_sup = 0x1d,
  data16 = 0x1e,
  line_strp = 0x1f,
  strx1 = 0x25,
  strx2 = 0x26,
  strx3 = 0x27,
  strx4 = 0x28,
};

/// LLVM stays before a number that overflows, and would then take other bytes for forms than are checked
/// here.
std::uint64_t short_leb128(ByteReader& reader) {
  constexpr std::uint64_t longest = 9;
  const std::uint64_t start = reader.address();
  const std::uint64_t value = reader.leb128();
  if (reader.address() - start > longest) reader.fail();
  return value;
}

/// LLVM takes a directory's index, a time and a size for numbers, whatever their form.
bool suits(std::uint64_t content, Form form) {
  const bool is_number = form == Form::data1 || form == Form::data2 || form == Form::data4 ||
                         form == Form::data8 || form == Form::udata;
  return is_number || content < 2 || content > 4;
}

void skip_value(ByteReader& reader, Form form, std::size_t offset_size) {
  switch (form) {
    case Form::data1:
    case Form::strx1: reader.take(1); break;
    case Form::data2:
    case Form::strx2: reader.take(2); break;
    case Form::strx3: reader.take(3); break;
    case Form::data4:
    case Form::strx4: reader.take(4); break;
    case Form::data8: reader.take(8); break;
    case Form::data16: reader.take(16); break;
    case Form::strp:
    case Form::strp_sup:
    case Form::line_strp: reader.take(offset_size); break;
    case Form::udata:
    case Form::strx: short_leb128(reader); break;
    case Form::string: reader.text(); break;
    case Form::block: reader.take(short_leb128(reader)); break;
    default: reader.fail();
  }
}

/// The directories, or the files.
void skip_table(ByteReader& reader, std::size_t offset_size) {
  std::vector<Form> forms(reader.number(1));
  for (Form& form : forms) {
    const std::uint64_t content = short_leb128(reader);
    const std::uint64_t code = short_leb128(reader);
    form = static_cast<Form>(code);
    if (code > 0xff || !suits(content & 0xffff, form)) reader.fail();
  }
  std::uint64_t count = short_leb128(reader);
  if (count > reader.rest().size()) reader.fail();
  for (; count > 0 && !reader.failed(); --count) {
    for (const Form form : forms) skip_value(reader, form, offset_size);
  }
}

}  // namespace

bool is_sound_line_header(Bytes section, std::uint64_t offset) {
  ByteReader reader(section);
  reader.take(offset);
  std::uint64_t length = reader.number(4);
  const std::size_t offset_size = length == 0xffffffff ? 8 : 4;
  if (offset_size == 8) length = reader.number(8);
  // The lengths end LLVM's reading too, so what lies past them must not count.
  reader = reader.part(std::min<std::uint64_t>(length, reader.rest().size()));
  if (reader.number(2) < 5) return !reader.failed();

  const std::uint64_t address_size = reader.number(1);
  reader.take(1);  // The segment selector's size.
  reader = reader.part(reader.number(offset_size));
  reader.take(5);  // From the least length of an instruction to the line range.
  const std::uint64_t opcode_base = reader.number(1);
  reader.take(opcode_base - 1);
  skip_table(reader, offset_size);
  skip_table(reader, offset_size);
  return !reader.failed() && (address_size == 4 || address_size == 8);
}

}  // namespace tracedec::dwarf
