#include "formats/raw/arm_image.h"

#include <algorithm>
#include <cstring>

#include <elf.h>

#include "formats/coresight/streams.h"
#include "formats/cursor.h"

namespace tracedec::raw {
namespace {

template <typename Header>
Header read_header(const File& file, std::uint64_t offset) {
  Header header{};
  const std::span bytes(reinterpret_cast<std::uint8_t*>(&header), sizeof header);
  return file.read(offset, bytes) == sizeof header ? header : Header{};
}

std::uint64_t uleb128(Cursor& fields) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const std::uint8_t byte = fields.u8();
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

/// The file-wide build attributes, as Arm's ABI lays them down.
Registers read_attributes(Bytes section) {
  enum Tag : std::uint8_t { whole_file = 1, raw_cpu_name = 4, cpu_name = 5, cpu_arch = 6, cpu_profile = 7 };
  constexpr std::uint64_t first_armv8 = 14;
  constexpr std::uint64_t conformance = 67;
  Cursor fields(section);
  fields.skip(5);  // The format's version, and a length.
  if (fields.terminated_text() != "aeabi" || fields.u8() != whole_file) return {};
  fields.skip(4);

  Registers settings;
  // Tags ascend, except that the one for conformance comes first.
  for (std::uint64_t tag = uleb128(fields); fields.ok(); tag = uleb128(fields)) {
    if (tag == raw_cpu_name || tag == cpu_name || tag == conformance) {
      fields.terminated_text();
    } else if (tag == cpu_arch) {
      settings["arch"] = uleb128(fields) >= first_armv8 ? coresight::armv8 : coresight::armv7;
    } else if (tag == cpu_profile) {
      const std::uint64_t letter = uleb128(fields);
      if (letter == 'A') settings["profile"] = coresight::application;
      if (letter == 'R') settings["profile"] = coresight::real_time;
      if (letter == 'M') settings["profile"] = coresight::microcontroller;
    } else {
      break;
    }
  }
  return settings;
}

Registers settings_of_elf(const File& file) {
  const auto header = read_header<Elf32_Ehdr>(file, 0);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return {};
  if (header.e_machine == EM_AARCH64) {
    return {{"profile", coresight::application}, {"arch", coresight::recent_or_unknown}};
  }
  for (std::uint64_t index = 0; header.e_machine == EM_ARM && index < header.e_shnum; ++index) {
    const auto section = read_header<Elf32_Shdr>(file, header.e_shoff + index * header.e_shentsize);
    if (section.sh_type != SHT_ARM_ATTRIBUTES) continue;
    std::vector<std::uint8_t> start(std::min<std::size_t>(section.sh_size, 1024));
    start.resize(file.read(section.sh_offset, start));
    return read_attributes(start);
  }
  return {};
}

}  // namespace

Registers core_settings_of(const ImageOption& image) {
  if (!image.bytes.empty()) return settings_of_elf(*borrow_memory(image.bytes));
  if (image.path == "-") return {};
  const auto file = open_regular_file(image.path);
  return file ? settings_of_elf(**file) : Registers{};
}

}  // namespace tracedec::raw
