#include "symbolize/macho_search.h"

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include "symbolize/macho.h"

namespace tracedec::macho {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t uuid_digits = 32;
constexpr std::string_view dwarf_folder = "Contents/Resources/DWARF";

void append(std::vector<std::string>& places, const std::vector<std::string>& more) {
  places.insert(places.end(), more.begin(), more.end());
}

/// The binary, and the folders such as X.app and X.framework that it lies in.
std::vector<fs::path> owners_of(const fs::path& binary) {
  std::vector<fs::path> owners{binary};
  for (fs::path folder = binary.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
    if (folder.has_extension()) owners.push_back(folder);
  }
  return owners;
}

/// A .trace bundle is itself the recording's folder.
std::string beside_recording(const SearchPaths& paths) {
  std::error_code ignored;
  const fs::path folder = paths.recording_folder;
  if (folder.empty() || !fs::is_directory(folder / "corespace", ignored)) return folder;
  return fs::canonical(folder, ignored).parent_path();
}

}  // namespace

std::vector<std::string> files_in_dsym(const std::string& bundle) {
  std::vector<std::string> files;
  std::error_code error;
  for (fs::directory_iterator entry(fs::path(bundle) / dwarf_folder, error);
       entry != fs::directory_iterator(); entry.increment(error)) {
    if (!entry->path().filename().native().starts_with('.')) files.push_back(entry->path());
  }
  std::ranges::sort(files);
  return files;
}

std::vector<std::string> places_by_uuid(const std::string& uuid, UuidIndex::Kind kind,
                                        const SearchPaths& paths) {
  std::vector<std::string> places;
  if (uuid.size() != uuid_digits) return places;
  for (const std::string& folder : paths.debug_dirs)
    append(places, paths.uuids->find(folder, UuidIndex::Reach::all, uuid, kind));
  if (const std::string folder = beside_recording(paths); !folder.empty())
    append(places, paths.uuids->find(folder, UuidIndex::Reach::bundles, uuid, kind));
  return places;
}

std::vector<std::string> dsym_places(const Image& image, const std::string& uuid, const SearchPaths& paths) {
  std::vector<std::string> places;
  const auto add_named = [&](const std::string& owner) {
    // The dSYM of an app is not that of a library in it.
    const std::vector<std::string> files = files_in_dsym(owner + ".dSYM");
    std::ranges::copy_if(files, std::back_inserter(places), [&](const fs::path& file) {
      return file.filename() == fs::path(image.path).filename() ||
             fs::path(owner).stem() == fs::path(image.path).stem();
    });
  };
  const std::vector<fs::path> found =
      image.found_at.empty() ? std::vector<fs::path>() : owners_of(image.found_at);
  for (const fs::path& owner : found) add_named(owner);
  for (const fs::path& owner : owners_of(image.path)) {
    add_named(paths.in_symfs(owner));
    for (const std::string& folder : paths.debug_dirs) add_named(below(folder, owner.filename()));
    if (const std::string folder = beside_recording(paths); !folder.empty() && !uuid.empty())
      add_named(below(folder, owner.filename()));
  }
  append(places, places_by_uuid(uuid, UuidIndex::Kind::dsym, paths));
  if (!found.empty() && !uuid.empty()) {
    const fs::path folder = found.front().has_parent_path() ? found.front().parent_path() : ".";
    append(places, paths.uuids->find(folder, UuidIndex::Reach::bundles, uuid, UuidIndex::Kind::dsym));
  }
  return places;
}

void note_use_of_dsym(const Image& image, Bytes slice, const SearchPaths& paths) {
  const std::string name = fs::path(image.path).filename();
  const auto in_bundle = [&](const std::string& bundle) {
    return below("debug", fmt::format("{}.dSYM/{}/{}", bundle, dwarf_folder, name));
  };
  // By its name only if there is no UUID to find it by, as two images may have one name.
  paths.used->add(slice, {in_bundle(image.build_id.empty() ? name : image.build_id),
                          in_bundle(read_layout(slice).value_or(elf::Layout{}).build_id)});
}

}  // namespace tracedec::macho
