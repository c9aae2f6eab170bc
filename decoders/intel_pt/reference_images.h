#pragma once

#include <map>
#include <memory>

#include "core/code.h"

struct pt_image;
struct pt_image_section_cache;

namespace tracedec::pt {

/// Address spaces in libipt's form. One for each worker.
class ReferenceImages {
 public:
  explicit ReferenceImages(const Code& code);
  ReferenceImages(const ReferenceImages&) = delete;
  ReferenceImages& operator=(const ReferenceImages&) = delete;
  ~ReferenceImages();

  pt_image* image_of(const AddressSpace& space);

 private:
  struct Entry;

  /// Those of a layer of the space that no other hides in part.
  void add_sections(pt_image* image, const AddressSpace& space, const AddressSpace& layer);

  const Code& code_;
  pt_image_section_cache* sections_;
  std::map<const AddressSpace*, std::unique_ptr<Entry>> entries_;
};

}  // namespace tracedec::pt
