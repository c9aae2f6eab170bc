#include "symbolize/place_finder.h"

#include <fmt/core.h>
#include <sys/stat.h>

namespace tracedec {

ImageId PlaceFinder::image_of(const RecordedImage& image) {
  const auto [entry, is_new] = ids_.try_emplace(&image);
  if (!is_new) return entry->second;
  entry->second = images_.add(MappingRecord{.path = image.path, .build_id = image.id});
  const std::string& found_at = images_.image(entry->second).found_at;
  struct stat status{};
  if (image.modified != 0 && stat(found_at.c_str(), &status) == 0 && status.st_mtime != image.modified) {
    warnings_.push_back(fmt::format(
        "{}: its time of change is not the recorded one; if it is no mere copy, its names are wrong, and "
        "--symfs should name the recorded files",
        found_at));
  }
  return entry->second;
}

Place PlaceFinder::place_of(const RecordedPlace& place) {
  if (place.image == nullptr) {
    const auto mapping = shared_.find(place.position);
    return mapping ? Place{mapping->offset_of(place.position), mapping->image} : Place{0, nowhere_};
  }
  const ImageId image = image_of(*place.image);
  if (place.basis == RecordedPlace::Basis::file) return {place.position, image};
  const elf::Layout& layout = symbolizer_.layout(image);
  const bool is_relative = place.basis == RecordedPlace::Basis::load_address && !layout.segments.empty();
  const std::uint64_t base =
      is_relative ? layout.segments.front().address - layout.segments.front().offset : 0;
  return {layout.offset_of(base + place.position).value_or(no_address), image};
}

const Location& PlaceFinder::locate(const RecordedPlace& place) {
  if (const Location* known = locations_[place.id]) return *known;
  const auto [offset, image] = place_of(place);
  const Location* location = &symbolizer_.locate(image, offset);
  if (location->scope->function->coverage != Coverage::named) {
    if (!place.names.empty()) location = &symbolizer_.locate(place);
    const bool has_name = !place.names.empty() && place.is_named;
    if (!has_name && place.image != nullptr && symbolizer_.layout(image).segments.empty())
      missing_.try_emplace(*place.image, &images_.image(image));
  }
  return *(locations_[place.id] = location);
}

std::vector<const Image*> PlaceFinder::missing() const {
  std::vector<const Image*> images;
  for (const auto& [recorded, image] : missing_) {
    if (image->bytes.empty() && !image->searched.empty()) images.push_back(image);
  }
  return images;
}

}  // namespace tracedec
