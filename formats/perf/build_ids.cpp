#include "formats/perf/build_ids.h"

#include <algorithm>
#include <string_view>

#include <fmt/format.h>

#include "formats/perf/cursor.h"

namespace tracedec::perf {
namespace {

/// The kernel is listed under the path of its vmlinux where perf found one.
bool names_vmlinux(std::string_view path) { return path.substr(path.rfind('/') + 1).starts_with("vmlinux"); }

}  // namespace

std::string build_id_text(Bytes field, std::size_t size) {
  const Bytes id = field.first(std::min(size, field.size()));
  if (std::ranges::all_of(id, [](std::uint8_t byte) { return byte == 0; })) return {};
  return fmt::format("{:02x}", fmt::join(id, ""));
}

bool BuildIds::add_record(const RecordHeader& header, Bytes body) {
  constexpr std::uint16_t has_size = 1 << 15;
  Cursor fields(body);
  fields.skip(4);  // The machine: the host, or a guest's pid.
  const Bytes field = fields.take(20);
  const std::uint8_t size = fields.u8();
  fields.skip(3);
  std::string path = fields.terminated_text();
  if (!fields.ok()) return false;

  const std::string id = build_id_text(field, (header.misc & has_size) != 0 ? size : field.size());
  if (header.from_guest() || id.empty()) return true;
  if (header.from_kernel() && names_vmlinux(path)) path = kernel_image;
  std::string& listed = by_path_.try_emplace(path, id).first->second;
  if (listed != id) listed.clear();
  return true;
}

bool BuildIds::add_section(Bytes section) {
  for (Cursor entries(section); !entries.rest().empty();) {
    const RecordHeader header = RecordHeader::parse(entries.take(RecordHeader::length));
    if (header.size < RecordHeader::length) return false;
    if (!add_record(header, entries.take(header.size - RecordHeader::length))) return false;
  }
  return true;
}

std::string BuildIds::find(const MappingRecord& mapping) const {
  // The kernel's mapping has the name of its reference symbol appended.
  const bool is_kernel = mapping.kernel && mapping.path.starts_with(kernel_image);
  const auto found = by_path_.find(is_kernel ? kernel_image : std::string_view(mapping.path));
  return found != by_path_.end() ? found->second : std::string();
}

}  // namespace tracedec::perf
