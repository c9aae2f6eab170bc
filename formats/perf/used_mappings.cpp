#include "formats/perf/used_mappings.h"

#include <algorithm>
#include <filesystem>

namespace tracedec::perf {
namespace {

/// An image that the user named is known by a path that may hold only in this folder.
std::string path_of(const Image& image) {
  if (image.path != image.found_at || image.path.starts_with('/')) return image.path;
  std::error_code error;
  const std::filesystem::path whole = std::filesystem::absolute(image.path, error);
  return error ? image.path : whole.lexically_normal().string();
}

}  // namespace

void UsedMappings::add(const Code& code, const AddressSpace& space, std::int32_t pid, std::uint64_t time_ns,
                       std::uint64_t address) {
  const auto mapping = space.find(address);
  if (!mapping) return;
  const auto [entry, is_new] =
      uses_.try_emplace({pid, &space, mapping->end}, Use{*mapping, nullptr, time_ns, address});
  Use& use = entry->second;
  if (is_new) use.image = &code.image(mapping->image);
  use.first_ns = std::min(use.first_ns, time_ns);
  use.lowest = std::min(use.lowest, address);
}

std::vector<MappingRecord> UsedMappings::records() const {
  std::vector<std::pair<MappingRecord, ImageId>> all;
  for (const auto& [key, use] : uses_) {
    const auto& [pid, space, end] = key;
    // Other code may lie over the beginning of a mapping.
    const auto first = space->find(use.mapping.start);
    const std::uint64_t start = first && first->end == end ? use.mapping.start : use.lowest;
    all.emplace_back(MappingRecord{use.first_ns, pid, start, end - start, use.mapping.offset_of(start),
                                   path_of(*use.image), use.image->build_id},
                     use.mapping.image);
  }
  std::ranges::sort(all, {}, [](const auto& entry) {
    const MappingRecord& record = entry.first;
    return std::tie(record.moment, record.pid, record.start, record.size, record.file_offset, record.path);
  });

  std::vector<MappingRecord> needed;
  std::map<std::int32_t, AddressSpace> processes;
  for (auto& [record, image] : all) {
    const Mapping mapping{record.start, record.start + record.size, record.file_offset, image};
    AddressSpace& process = processes[record.pid];
    const auto old = process.find(mapping.start);
    if (old && old->image == image && old->bias() == mapping.bias() && old->end >= mapping.end) continue;
    process.map(mapping);
    needed.push_back(std::move(record));
  }
  return needed;
}

}  // namespace tracedec::perf
