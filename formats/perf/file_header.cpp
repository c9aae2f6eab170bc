#include "formats/perf/file_header.h"

#include <array>
#include <string>
#include <string_view>

#include "formats/cursor.h"

namespace tracedec::perf {
namespace {

constexpr std::string_view big_endian_magic = "2ELIFREP";
constexpr std::size_t pipe_header_size = 16;
constexpr std::uint64_t largest_section = 64 << 20;

}  // namespace

std::optional<std::vector<std::uint8_t>> read_section(const File& file, Section section) {
  if (section.size > largest_section || section.offset > file.size() ||
      section.size > file.size() - section.offset) {
    return std::nullopt;
  }
  std::vector<std::uint8_t> bytes(section.size);
  if (file.read(section.offset, bytes) != bytes.size()) return std::nullopt;
  return bytes;
}

bool has_magic(Bytes head) {
  const std::string magic = Cursor(head).padded_text(8);
  return magic == little_endian_magic || magic == big_endian_magic;
}

Result<FileHeader> read_file_header(const File& file) {
  std::array<std::uint8_t, file_header_size> buffer{};
  Cursor fields(Bytes(buffer).first(file.read(0, buffer)));

  const std::string magic = fields.padded_text(8);
  if (magic == big_endian_magic) {
    return Error{"is a big-endian perf.data; only little-endian recordings can be read"};
  }
  if (magic != little_endian_magic) return Error{"is not a perf.data; name a file that perf record wrote"};

  const std::uint64_t size = fields.u64();
  if (size == pipe_header_size) return FileHeader{.pipe = true, .data_begin = pipe_header_size};

  FileHeader header{.attr_entry_size = fields.u64(),
                    .attrs = {.offset = fields.u64(), .size = fields.u64()},
                    .data_begin = fields.u64()};
  const std::uint64_t data_size = fields.u64();
  fields.skip(Section::length);  // The section of event types, which perf no longer fills.
  for (std::size_t bit = 0; bit < header.features.size(); bit += 64) {
    header.features |= std::bitset<256>(fields.u64()) << bit;
  }
  if (!fields.ok()) return Error{"ends inside its perf.data header; copy or record it again"};
  if (size < file_header_size || header.data_begin < file_header_size) {
    return Error{"has a damaged perf.data header; copy or record it again"};
  }
  if (data_size != 0) header.data_end = header.data_begin + std::min(data_size, ~header.data_begin);
  return header;
}

}  // namespace tracedec::perf
