#include "symbolize/debug_search.h"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include "symbolize/byte_reader.h"
#include "symbolize/debuginfod.h"
#include "symbolize/macho.h"
#include "symbolize/macho_search.h"

namespace tracedec {
namespace {

namespace fs = std::filesystem;

/// What a file says of its supplement; or, in DWARF 5, a supplement of itself.
struct SupplementLink {
  std::string path;
  std::string id;
};

SupplementLink supplement_link(ObjectFile& file) {
  const bool is_standard = file.has(".debug_sup");
  ByteReader reader(file.contents(is_standard ? ".debug_sup" : ".gnu_debugaltlink"));
  if (is_standard) reader.take(3);  // The version, and whether this is the supplement.
  const std::string_view path = reader.text();
  const Bytes id = is_standard ? reader.take(reader.leb128()) : reader.rest();
  return {std::string(path), fmt::format("{:02x}", fmt::join(id, ""))};
}

fs::path folder_of(const std::string& file) { return fs::path(file).parent_path(); }

}  // namespace

DebugSearch::DebugSearch(const Image& image, const SearchPaths& paths, Warnings& warnings)
    : image_(image),
      path_(without_deleted_mark(image.path)),
      paths_(paths),
      warnings_(warnings),
      roots_(paths.debug_roots()) {}

std::vector<std::string> DebugSearch::debug_places(const std::string& build_id,
                                                   const std::string& link) const {
  const bool has_id = is_usable_id(build_id);
  std::vector<std::string> places;
  for (const std::string& root : roots_) {
    if (has_id) places.push_back(by_build_id(root, build_id) + ".debug");
    if (!link.empty())
      places.insert(places.end(), {below(root, link), below(root, folder_of(image_.path) / link)});
  }
  if (!link.empty() && !image_.found_at.empty()) {
    const fs::path folder = folder_of(image_.found_at);
    places.insert(places.end(), {folder / link, folder / ".debug" / link});
  }
  if (!has_id) return places;
  for (const std::string& cache : paths_.build_id_caches)
    places.push_back(by_build_id(cache, build_id) + "/debug");
  // A copy from before it was stripped.
  for (const std::string& root : paths_.debug_dirs) {
    places.insert(places.end(), {below(root, path_), below(root, fs::path(path_).filename())});
  }
  return places;
}

std::unique_ptr<ObjectFile> DebugSearch::dsym(const ObjectFile& image) const {
  const std::string& uuid = image.layout().build_id;
  if (uuid.empty()) return nullptr;
  std::string misfit;
  for (const std::string& place : macho::dsym_places(image_, uuid, paths_)) {
    auto file = MappedFile::open(place);
    if (!file) continue;
    const auto slice = macho::choose(macho::slices_of((*file)->bytes()), uuid);
    if (slice) {
      macho::note_use_of_dsym(image_, slice->bytes, paths_);
      return std::make_unique<ObjectFile>(place, std::move(*file), slice->bytes, warnings_);
    }
    if (misfit.empty()) misfit = fmt::format("{} {}", place, slice.error().message);
  }
  if (!misfit.empty()) warnings_.add(image.path(), Warnings::Kind::wrong_debug_file, misfit);
  return nullptr;
}

std::unique_ptr<ObjectFile> DebugSearch::debug_file(ObjectFile& image) const {
  if (macho::is_slice(image.bytes())) return dsym(image);
  const std::string& build_id = image.layout().build_id;
  ByteReader reader(image.contents(".gnu_debuglink"));
  const std::string link = fs::path(reader.text()).filename();
  reader.take(-reader.address() % 4);
  const std::uint64_t checksum = reader.number(4);

  std::unique_ptr<ObjectFile> best;
  std::string misfit;
  const auto suffices = [&](const std::string& place) {
    auto file = place != image_.found_at ? ObjectFile::open(place, warnings_) : nullptr;
    if (!file) return false;
    const bool has_dwarf = file->has(".debug_info");
    if (build_id.empty() ? crc32_of(file->bytes()) != checksum : file->layout().build_id != build_id) {
      if (misfit.empty() && has_dwarf) misfit = place;
      return false;
    }
    if (has_dwarf || (!best && file->has(".symtab"))) best = std::move(file);
    return has_dwarf;
  };
  const bool is_found = std::ranges::any_of(debug_places(build_id, link), suffices) ||
                        suffices(debuginfod::fetch(debuginfod::Wanted::debug_file, build_id));
  if (!is_found && !misfit.empty()) warnings_.add(image.path(), Warnings::Kind::wrong_debug_file, misfit);
  if (best) {
    paths_.used->add(best->bytes(), {is_usable_id(build_id) ? by_build_id("debug", build_id) + ".debug"
                                                            : below("debug", folder_of(image_.path) / link)});
  }
  return best;
}

std::unique_ptr<ObjectFile> DebugSearch::supplement(ObjectFile& file) const {
  const SupplementLink link = supplement_link(file);
  if (link.path.empty()) return nullptr;
  const fs::path path = link.path;
  // A relative path starts from the file itself, not from a link to it in .build-id.
  std::error_code ignored;
  const fs::path folder = fs::weakly_canonical(file.path(), ignored).parent_path();
  std::vector<std::string> places{
      path.is_absolute() ? paths_.in_symfs(path) : paths_.from_folder(folder, path),
      folder / path.filename()};
  for (const std::string& root : roots_) {
    if (is_usable_id(link.id)) places.push_back(by_build_id(root, link.id) + ".debug");
    if (link.path.starts_with(system_debug_root))
      places.push_back(below(root, link.path.substr(system_debug_root.size())));
    places.insert(places.end(), {below(root, path), below(root, path.filename())});
  }
  std::unique_ptr<ObjectFile> found;
  const auto fits = [&](const std::string& place) {
    found = ObjectFile::open(place, warnings_);
    if (!found) return false;
    const SupplementLink own = supplement_link(*found);
    return own.path.empty() && (found->has(".debug_sup") ? own.id : found->layout().build_id) == link.id;
  };
  if (!std::ranges::any_of(places, fits) &&
      !fits(debuginfod::fetch(debuginfod::Wanted::debug_file, link.id))) {
    warnings_.add(file.path(), Warnings::Kind::missing_supplement, link.path);
    return nullptr;
  }
  paths_.used->add(found->bytes(),
                   {is_usable_id(link.id) ? by_build_id("debug", link.id) + ".debug" : below("debug", path)});
  return found;
}

void DebugSearch::note_use(const ObjectFile& split, std::string_view folder, std::string_view name) const {
  const std::string path = split.has(".debug_cu_index") ? path_ + ".dwp" : (fs::path(folder) / name).string();
  paths_.used->add(split.bytes(), {below("symfs", path), below("debug", path)});
}

std::vector<std::string> DebugSearch::package_places(const ObjectFile& file) const {
  const std::string package = path_ + ".dwp";
  std::vector<std::string> places{file.path() + ".dwp", paths_.in_symfs(package)};
  if (!image_.found_at.empty()) places.push_back(image_.found_at + ".dwp");
  for (const std::string& root : roots_) {
    places.insert(places.end(), {below(root, package), below(root, fs::path(package).filename())});
  }
  return places;
}

std::vector<std::string> DebugSearch::split_places(const ObjectFile& file, std::string_view folder,
                                                   std::string_view name) const {
  const fs::path as_built = fs::path(folder) / name;
  std::vector<std::string> places{paths_.in_symfs(as_built)};
  std::vector<std::string> roots = paths_.debug_dirs;
  roots.push_back(folder_of(file.path()));
  if (!image_.found_at.empty()) roots.push_back(folder_of(image_.found_at));
  for (const std::string& root : roots) {
    places.insert(places.end(),
                  {below(root, as_built), below(root, std::string(name)), below(root, as_built.filename())});
  }
  return places;
}

}  // namespace tracedec
