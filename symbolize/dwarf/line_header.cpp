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
    case Form::strx: reader.leb128(); break;
    case Form::string: reader.text(); break;
    case Form::block: reader.take(reader.leb128()); break;
    default: reader.fail();
  }
}

/// The directories, or the files.
void skip_table(ByteReader& reader, std::size_t offset_size) {
  std::vector<Form> forms(reader.number(1));
  for (Form& form : forms) {
    reader.leb128();  // What the column holds.
    const std::uint64_t code = reader.leb128();
    if (code > 0xff) reader.fail();
    form = static_cast<Form>(code);
  }
  std::uint64_t count = reader.leb128();
  if (count > reader.rest().size()) reader.fail();
  for (; count > 0 && !reader.failed(); --count) {
    for (const Form form : forms) skip_value(reader, form, offset_size);
  }
}

}  // namespace

bool is_sound_line_header(Bytes section, std::uint64_t offset) {
  ByteReader reader(section);
  reader.take(offset);
  const std::size_t offset_size = reader.number(4) == 0xffffffff ? 8 : 4;
  if (offset_size == 8) reader.take(8);
  if (reader.number(2) < 5) return !reader.failed();

  const std::uint64_t address_size = reader.number(1);
  reader.take(1 + offset_size + 5);  // From the segment selector's size to the line range.
  const std::uint64_t opcode_base = reader.number(1);
  reader.take(opcode_base - 1);
  skip_table(reader, offset_size);
  skip_table(reader, offset_size);
  return !reader.failed() && (address_size == 4 || address_size == 8);
}

}  // namespace tracedec::dwarf
