#pragma once

#include <map>
#include <optional>

#include "core/by_id.h"
#include "core/calls.h"
#include "core/recorded_places.h"
#include "symbolize/symbols/symbolizer.h"

namespace tracedec {

/// Finds the images of recorded places, and chooses between their names and the recording's.
class PlaceFinder final : public RecordedSymbols {
 public:
  /// `shared` has the code that the user gave, and the kernel.
  PlaceFinder(ImageStore& images, Symbolizer& symbolizer, const AddressSpace& shared, ImageId nowhere,
              std::optional<std::uint64_t> kernel_text)
      : images_(images),
        symbolizer_(symbolizer),
        shared_(shared),
        nowhere_(nowhere),
        kernel_text_(kernel_text) {}

  const Location& locate(const RecordedPlace& place) override;
  const Location& line_in(const Scope& scope, std::string_view file, std::uint32_t line) override {
    return symbolizer_.line_in(scope, file, line);
  }

  ImageId image_of(const RecordedImage& image);
  const elf::Layout& layout_of(ImageId image) { return symbolizer_.layout(image); }
  Place place_of(const RecordedPlace& place);

  /// The images that were not found, and that code had no name without.
  std::vector<const Image*> missing() const;

 private:
  Place without_image(const RecordedPlace& place) const;
  Place text_start(const RecordedImage& image);
  const Location& whole_function(const Location& start);

  ImageStore& images_;
  Symbolizer& symbolizer_;
  const AddressSpace& shared_;
  ImageId nowhere_;
  std::optional<std::uint64_t> kernel_text_;
  std::map<const RecordedImage*, Place> text_starts_;
  std::map<const RecordedImage*, ImageId> ids_;
  ById<const Location*> locations_;
  std::map<RecordedImage, const Image*> missing_;
};

}  // namespace tracedec
