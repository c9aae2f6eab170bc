#include "decoders/intel_pt/reference_images.h"

#include <algorithm>

#include <intel-pt.h>

namespace tracedec::pt {

struct ReferenceImages::Entry {
  const Code& code;
  const AddressSpace& space;
  std::unique_ptr<pt_image, decltype(&pt_image_free)> image{pt_image_alloc(nullptr), pt_image_free};

  /// For code that is in no file. This bypasses libipt's block cache, so files are added as sections.
  static int read(std::uint8_t* into, std::size_t size, const pt_asid* /*asid*/, std::uint64_t address,
                  void* self) {
    const Entry& entry = *static_cast<Entry*>(self);
    const auto mapping = entry.space.find(address);
    const Bytes bytes = mapping ? entry.code.image(mapping->image).at(mapping->offset_of(address)) : Bytes();
    if (bytes.empty()) return -pte_nomap;
    size = std::min({size, bytes.size(), mapping->may_overhang ? size : mapping->end - address});
    std::copy_n(bytes.begin(), size, into);
    return static_cast<int>(size);
  }
};

ReferenceImages::ReferenceImages(const Code& code) : code_(code), sections_(pt_iscache_alloc(nullptr)) {
  // Sections beyond the limit are unmapped between uses, and lose their block cache.
  pt_iscache_set_limit(sections_, std::uint64_t{1} << 31);
}

ReferenceImages::~ReferenceImages() {
  entries_.clear();
  pt_iscache_free(sections_);
}

void ReferenceImages::add_sections(pt_image* image, const AddressSpace& space, const AddressSpace& layer) {
  if (layer.shared() != nullptr) add_sections(image, space, *layer.shared());
  for (const Mapping& mapping : layer.mappings()) {
    const std::string& path = code_.image(mapping.image).found_at;
    const auto seen = space.find(mapping.start);
    if (path.empty() || seen->image != mapping.image || seen->end != mapping.end) continue;
    const int section = pt_iscache_add_file(sections_, path.c_str(), mapping.file_offset,
                                            mapping.end - mapping.start, mapping.start);
    if (section > 0) pt_image_add_cached(image, sections_, section, nullptr);
  }
}

pt_image* ReferenceImages::image_of(const AddressSpace& space) {
  std::unique_ptr<Entry>& entry = entries_[&space];
  if (!entry) {
    entry = std::make_unique<Entry>(Entry{code_, space});
    add_sections(entry->image.get(), space, space);
    pt_image_set_callback(entry->image.get(), Entry::read, entry.get());
  }
  return entry->image.get();
}

}  // namespace tracedec::pt
