#include "formats/perf/build_ids.h"

#include <algorithm>
#include <string_view>

#include <fmt/format.h>

#include "core/files.h"
#include "core/zeros.h"
#include "formats/cursor.h"

namespace tracedec::perf {
namespace {

/// The kernel is listed under the path of its vmlinux where perf found one.
bool names_vmlinux(std::string_view path) { return file_name(path).starts_with("vmlinux"); }

}  // namespace

std::string build_id_text(Bytes field, std::size_t size) {
  const Bytes id = field.first(std::min(size, field.size()));
  if (is_all_zeros(id)) return {};
  return fmt::format("{:02x}", fmt::join(id, ""));
}

std::string_view listed_path(const MappingRecord& mapping) {
  // The kernel's mapping has the name of its reference symbol appended.
  const bool is_kernel = mapping.kernel && mapping.path.starts_with(kernel_image);
  return is_kernel ? kernel_image : std::string_view(mapping.path);
}

bool BuildIds::add_record(const RecordHeader& header, Bytes body) {
  Cursor fields(body);
  fields.skip(4);  // The machine: the host, or a guest's pid.
  const Bytes field = fields.take(build_id_field_size);
  const std::uint8_t size = fields.u8();
  fields.skip(3);
  std::string path = fields.terminated_text();
  if (!fields.ok()) return false;

  const std::string id = build_id_text(field, header.has(misc_bits::build_id_has_size) ? size : field.size());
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
  const auto found = by_path_.find(listed_path(mapping));
  return found != by_path_.end() ? found->second : std::string();
}

}  // namespace tracedec::perf
