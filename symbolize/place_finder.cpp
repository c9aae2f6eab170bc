#include "symbolize/place_finder.h"

#include <algorithm>

#include <sys/stat.h>

#include "core/names.h"
#include "symbolize/mangling.h"

namespace tracedec {
namespace {

/// Whether the file is only known to lie at the recorded path, and has another function there than the
/// recording.
bool contradicts(const RecordedPlace& place, const Image& file, const Function& found) {
  if (place.image == nullptr || !place.image->id.empty() || file.found_at != place.image->path) return false;
  const std::string recorded = demangled(place.names.back().function);
  const auto is_same = [&](std::string_view name) {
    return without_parameters(name) == without_parameters(recorded);
  };
  return !is_same(found.name) && std::ranges::none_of(found.aliases, is_same);
}

}  // namespace

ImageId PlaceFinder::image_of(const RecordedImage& image) {
  const auto [entry, is_new] = ids_.try_emplace(&image);
  if (!is_new) return entry->second;
  struct stat status{};
  const bool has_changed = image.modified != 0 && images_.paths().symfs.empty() &&
                           stat(image.path.c_str(), &status) == 0 && status.st_mtime != image.modified;
  if (!has_changed)
    return entry->second = images_.add(MappingRecord{.path = image.path, .build_id = image.id});

  // A copy has another time anyway, and the user vouches for it. This is just a file of the same name.
  SearchPaths elsewhere = images_.paths();
  elsewhere.symfs = "/dev/null";
  Image other{.path = image.path, .cause_if_absent = GapCause::wrong_image};
  if (auto file = find_image(other, elsewhere)) images_.keep(std::move(file));
  if (!other.searched.empty())
    other.searched.front() = image.path + " (changed since; --symfs / takes it anyway)";
  entry->second = images_.add(std::move(other));
  return entry->second;
}

Place PlaceFinder::without_image(const RecordedPlace& place) const {
  // Any address will do for a kernel that has no names.
  constexpr std::uint64_t in_kernel = 0xffff'ffff'8100'0000;
  const bool is_offset = place.basis == RecordedPlace::Basis::text;
  const std::uint64_t address = place.position + (is_offset ? kernel_text_.value_or(in_kernel) : 0);
  const auto mapping = shared_.find(address);
  return mapping ? Place{mapping->offset_of(address), mapping->image} : Place{0, nowhere_};
}

/// Of a vmlinux, or of a module, whose file is not linked and so becomes a list of names.
Place PlaceFinder::text_start(const RecordedImage& image) {
  const auto [entry, is_new] = text_starts_.try_emplace(&image);
  if (!is_new) return entry->second;
  const ImageId id = image_of(image);
  const Image& file = images_.image(id);
  const std::vector<elf::Section> sections = elf::read_sections(file.bytes);
  const elf::Section* text = elf::find_section(sections, ".text");
  if (text == nullptr) return entry->second = {0, id};
  if (const auto offset = symbolizer_.layout(id).offset_of(text->address))
    return entry->second = {*offset, id};

  NameList names;
  elf::read_symbols(file.bytes, names.symbols);
  std::erase_if(names.symbols, [&](const elf::Symbol& symbol) { return symbol.section_end != text->size; });
  return entry->second = {0, images_.add(Image{.path = file.path}, [names] { return names; })};
}

Place PlaceFinder::place_of(const RecordedPlace& place) {
  if (place.image == nullptr) return without_image(place);
  if (place.basis == RecordedPlace::Basis::text) {
    const Place start = text_start(*place.image);
    return {start.offset + place.position, start.image};
  }
  const ImageId image = image_of(*place.image);
  const elf::Layout& layout = symbolizer_.layout(image);
  if (place.basis == RecordedPlace::Basis::file) {
    constexpr std::uint64_t page_size = 4096;
    const auto code = std::ranges::find_if(layout.segments, &elf::Segment::executable);
    const bool is_before_code = code != layout.segments.end() && place.image->lowest_offset < code->offset;
    return {place.position + (is_before_code ? code->offset / page_size * page_size : 0), image};
  }
  const bool is_relative = place.basis == RecordedPlace::Basis::load_address && !layout.segments.empty();
  const std::uint64_t base =
      is_relative ? layout.segments.front().address - layout.segments.front().offset : 0;
  return {layout.offset_of(base + place.position).value_or(no_address), image};
}

const Location& PlaceFinder::whole_function(const Location& start) {
  const Scope& scope = *start.scope;
  return scope.is_inlined() ? whole_function(line_in(*scope.parent, scope.call_file, scope.call_line))
                            : line_in(scope, start.file, start.line);
}

const Location& PlaceFinder::locate(const RecordedPlace& place) {
  if (const Location* known = locations_[place.id]) return *known;
  const auto [offset, image] = place_of(place);
  const Location* location = &symbolizer_.locate(image, offset);
  const Function& function = *location->scope->function;
  const bool has_name = !place.names.empty() && place.is_named;
  // Instruments demangles Swift, which we do not.
  if (function.coverage != Coverage::named ||
      (has_name && (function.name.starts_with("$s") || contradicts(place, images_.image(image), function)))) {
    if (!place.names.empty()) location = &symbolizer_.locate(place);
    const bool is_refused = images_.image(image).cause_if_absent == GapCause::wrong_image;
    if ((!has_name || is_refused) && place.image != nullptr && symbolizer_.layout(image).segments.empty())
      missing_.try_emplace(*place.image, &images_.image(image));
  } else if (location->file.empty() && !place.names.empty()) {
    location = &line_in(*location->scope, place.names.back().file, place.names.back().line);
  }
  if (place.is_whole_function) location = &whole_function(*location);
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
