#include "formats/oprofile/sample_file.h"

#include <array>
#include <bit>

#include <fmt/core.h>

#include "formats/cursor.h"

namespace tracedec::oprofile {
namespace {

constexpr std::uint64_t table_header_size = 32;
constexpr std::uint64_t node_size = 16;
constexpr std::uint64_t bucket_size = 4;
constexpr std::uint32_t oldest_version = 0x11;
constexpr std::uint32_t newest_version = 0x13;

struct Layout {
  std::uint64_t header_size;
  std::uint64_t is_kernel = 24;
  std::uint64_t modified = 40;
  std::uint64_t callee_is_kernel = 48;
};

/// `abi` is rewritten by each run, so it may be of another version than the file.
Layout layout_of(Bytes head, std::uint32_t version, std::uint64_t file_size, const Abi& abi) {
  const Layout usual{version == newest_version ? 72U : 88U};
  const auto value = [&](std::string_view name, std::uint64_t otherwise) {
    const auto found = abi.find(name);
    return found != abi.end() ? found->second : otherwise;
  };
  const Layout described{value("sizeof_struct_opd_header", usual.header_size),
                         value("offsetof_header_is_kernel", usual.is_kernel),
                         value("offsetof_header_mtime", usual.modified),
                         value("offsetof_header_cg_to_is_kernel", usual.callee_is_kernel)};
  const std::uint64_t capacity = Cursor(head, described.header_size).u32();
  const bool fits =
      file_size == described.header_size + table_header_size + capacity * (node_size + bucket_size);
  return fits ? described : usual;
}

}  // namespace

Result<SampleFile> read_sample_file(const File& file, const Abi& abi) {
  std::array<std::uint8_t, 256> first_bytes{};
  const Bytes head = Bytes(first_bytes).first(file.read(0, first_bytes));
  if (Cursor(head, 0).padded_text(4) != "DAE\n") return Error{"it has no header of a sample file"};
  const std::uint32_t version = Cursor(head, 4).u32();
  if (version >> 24 >= oldest_version && version << 8 == 0)
    return Error{"it is from a big-endian machine; convert it with opimport"};
  if (version < oldest_version || version > newest_version)
    return Error{fmt::format("its version is {:#x}, and only 0x11 to 0x13 are read", version)};

  const Layout layout = layout_of(head, version, file.size(), abi);
  Cursor table(head, layout.header_size);
  const std::uint64_t capacity = table.u32();
  const std::uint64_t used = table.u32();
  const std::uint64_t nodes = layout.header_size + table_header_size;
  if (!table.ok() || !std::has_single_bit(capacity) || used > capacity ||
      file.size() > nodes + capacity * (node_size + bucket_size))
    return Error{"its table does not fit its size"};

  // Of the time, only the half that all versions and machines have.
  SampleFile samples{Cursor(head, layout.modified).u32(), Cursor(head, layout.is_kernel).u32() != 0,
                     Cursor(head, layout.callee_is_kernel).u32() != 0};
  std::vector<std::uint8_t> bytes(std::min(used * node_size, file.size()));
  bytes.resize(file.read(nodes, bytes));
  if (bytes.size() < used * node_size) samples.cut_at = file.size();
  // The first node is a dummy.
  for (Cursor node(bytes, node_size); node.rest().size() >= node_size; node.skip(4)) {
    const std::uint64_t key = node.u64();
    samples.counts[key] += node.u32();
  }
  return samples;
}

}  // namespace tracedec::oprofile
