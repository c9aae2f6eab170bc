#include "symbolize/image_search.h"

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>
#include <link.h>
#include <sys/auxv.h>

#include "symbolize/debuginfod.h"
#include "symbolize/macho.h"
#include "symbolize/macho_search.h"
#include "symbolize/zip.h"

namespace tracedec {
namespace {

namespace fs = std::filesystem;

/// Where a path's file lies in a flat folder: a member may be there itself, or inside its archive.
void add_by_name(const std::string& folder, const fs::path& path, std::vector<std::string>& places) {
  places.push_back(below(folder, path.filename()));
  const std::size_t mark = path.native().find(member_mark);
  if (mark == std::string::npos) return;
  const fs::path archive = path.native().substr(0, mark);
  places.push_back(below(folder, archive.filename().native() + path.native().substr(mark)));
}

/// What now has the path of a deleted file is most likely its next build. For a copy, the user vouches.
bool is_replaced_here(const Image& image, const SearchPaths& paths) {
  return paths.symfs.empty() && image.build_id.empty() && without_deleted_mark(image.path) != image.path;
}

std::vector<std::string> places_for(const Image& image, const SearchPaths& paths) {
  const bool is_file = !image.path.starts_with('[');
  const bool has_id = is_usable_id(image.build_id);
  const fs::path path = without_deleted_mark(image.path);
  std::vector<std::string> places;
  if (is_file && !is_replaced_here(image, paths)) places.push_back(paths.in_symfs(path));
  for (const std::string& folder : paths.debug_dirs) {
    if (has_id) places.push_back(by_build_id(folder, image.build_id));
    if (is_file) places.push_back(below(folder, path));
    if (is_file) add_by_name(folder, path, places);
  }
  if (!has_id) return places;
  std::vector<std::string> caches = paths.build_id_caches;
  if (!paths.symfs.empty()) caches.insert(caches.begin(), below(paths.symfs, ".debug"));
  for (const std::string& cache : caches) {
    const std::string entry = by_build_id(cache, image.build_id);
    std::error_code ignored;
    // Before perf 4.8 the entry was the file itself.
    places.push_back(fs::is_regular_file(entry, ignored) ? entry : entry + (is_file ? "/elf" : "/vdso"));
  }
  if (is_file && !paths.recording_folder.empty()) add_by_name(paths.recording_folder, path, places);
  return places;
}

struct Contents {
  std::unique_ptr<MappedFile> file;
  Bytes bytes;
};

/// A file, or a member of an archive. Errors are as for `MappedFile::open`.
Result<Contents> open_place(const std::string& place) {
  auto file = MappedFile::open(place);
  const std::size_t mark = file ? std::string::npos : place.find(member_mark);
  if (mark != std::string::npos) file = MappedFile::open(place.substr(0, mark));
  if (!file) return file.error();
  const Bytes bytes = (*file)->bytes();
  if (mark == std::string::npos) return Contents{std::move(*file), bytes};

  for (const zip::Member& member : zip::stored_members(bytes)) {
    if (member.name != place.substr(mark + member_mark.size())) continue;
    return Contents{std::move(*file), bytes.subspan(member.offset, member.size)};
  }
  return Error{"not in the archive, or compressed there"};
}

/// Why a file cannot be the image's code; empty if it can.
std::string objection(Image& image, Bytes file) {
  if (const std::string_view reason = foreign_byte_order(file); !reason.empty()) return std::string(reason);
  const auto layout = elf::read_layout(file);
  if (!image.build_id.empty() && !(layout && same_build_id(image.build_id, layout->build_id))) {
    image.cause_if_absent = GapCause::wrong_image;
    return layout && !layout->build_id.empty() ? "has build id " + layout->build_id : "has no build id";
  }
  return layout && layout->debug_only ? "holds debug information only" : "";
}

void note_use(const Image& image, Bytes whole_file, const SearchPaths& paths) {
  std::string path = without_deleted_mark(image.path);
  if (whole_file.size() != image.bytes.size()) path = path.substr(0, path.find(member_mark));
  std::vector<std::string> names;
  if (!path.starts_with('[')) names.push_back(below("symfs", path));
  if (is_usable_id(image.build_id)) names.push_back(by_build_id("debug", image.build_id));
  paths.used->add(whole_file, names);
}

/// Gives the image its bytes, or says why these cannot be they.
std::string take_plain(Image& image, const Contents& file, const SearchPaths& paths) {
  if (std::string reason = objection(image, file.bytes); !reason.empty()) return reason;
  image.bytes = file.bytes;
  note_use(image, file.file->bytes(), paths);
  return {};
}

/// Likewise.
std::string take_slice(Image& image, const Contents& file, const SearchPaths& paths) {
  const auto slice = macho::choose(macho::slices_of(file.bytes), image.build_id);
  if (!slice) {
    if (!image.build_id.empty()) image.cause_if_absent = GapCause::wrong_image;
    return slice.error().message;
  }
  image.bytes = slice->bytes;
  if (slice->debug_only) {
    image.first_offset = macho::past_all_code;
    macho::note_use_of_dsym(image, image.bytes, paths);
  } else {
    note_use(image, image.bytes, paths);
  }
  return {};
}

std::unique_ptr<MappedFile> try_place(Image& image, const std::string& place, const SearchPaths& paths) {
  auto file = open_place(place);
  const auto take = file && macho::has_magic(file->bytes) ? take_slice : take_plain;
  const std::string reason = file ? take(image, *file, paths) : file.error().message;
  if (file && reason.empty()) {
    image.found_at = place;
    hold_code(*file->file, image.bytes);
    return std::move(file->file);
  }
  const std::string note = reason.empty() ? place : fmt::format("{} ({})", place, reason);
  if (std::ranges::find(image.searched, note) == image.searched.end()) image.searched.push_back(note);
  return nullptr;
}

std::unique_ptr<MappedFile> try_places(Image& image, const std::vector<std::string>& places,
                                       const SearchPaths& paths) {
  for (const std::string& place : places) {
    if (auto file = try_place(image, place, paths)) return file;
  }
  return nullptr;
}

/// The one in this process, if it is the same build.
bool take_own_vdso(Image& image, const SearchPaths& paths) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives its address as a number
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) return false;
  const Bytes vdso(reinterpret_cast<const std::uint8_t*>(header),
                   header->e_shoff + std::size_t{header->e_shnum} * header->e_shentsize);
  if (!same_build_id(image.build_id, elf::read_layout(vdso).value_or(elf::Layout{}).build_id)) return false;
  image.bytes = vdso;
  note_use(image, vdso, paths);
  return true;
}

}  // namespace

bool same_build_id(std::string_view recorded, std::string_view found) {
  constexpr std::size_t longest_recorded = 40;
  found = found.substr(0, std::max(longest_recorded, recorded.size()));
  return !found.empty() && recorded.starts_with(found) &&
         recorded.find_first_not_of('0', found.size()) == std::string_view::npos;
}

std::string_view foreign_byte_order(Bytes file) {
  if (elf::is_big_endian(file)) return "is a big-endian ELF file, which is not supported";
  return macho::is_big_endian(file) ? "is a big-endian Mach-O file, which is not supported" : "";
}

void hold_code(MappedFile& file, Bytes image) {
  if (!file.stamp()) return;
  const auto layout = macho::is_slice(image) ? macho::read_layout(image) : elf::read_layout(image);
  if (!layout && zip::stored_members(image).empty()) file.hold(image);
  if (!layout || layout->debug_only) return;
  for (const elf::Segment& segment : layout->segments) {
    if (segment.executable && segment.offset < image.size())
      file.hold(image.subspan(segment.offset, std::min(segment.size, image.size() - segment.offset)));
  }
}

bool is_anonymous(std::string_view path) {
  return path.empty() || path.starts_with("//anon") || path.starts_with("/dev/zero") ||
         path.starts_with("/anon_hugepage") || path.starts_with("/memfd:") || path.starts_with("/SYSV") ||
         path.starts_with("[anon") || path.starts_with("[stack") || path == "[heap]";
}

std::unique_ptr<MappedFile> find_image(Image& image, const SearchPaths& paths) {
  if (is_anonymous(image.path)) return nullptr;
  if (is_replaced_here(image, paths)) {
    image.searched.push_back(without_deleted_mark(image.path) +
                             " (deleted since, and no build id is recorded; --symfs / takes what is there)");
  }
  if (auto file = try_places(image, places_for(image, paths), paths)) return file;
  if (auto file =
          try_places(image, macho::places_by_uuid(image.build_id, UuidIndex::Kind::binary, paths), paths))
    return file;
  if (auto file = try_places(image, macho::dsym_places(image, image.build_id, paths), paths)) return file;
  if (image.path == "[vdso]" && !image.build_id.empty() && take_own_vdso(image, paths)) return nullptr;
  const std::string fetched = debuginfod::fetch(debuginfod::Wanted::executable, image.build_id);
  return fetched.empty() ? nullptr : try_place(image, fetched, paths);
}

std::unique_ptr<MappedFile> find_jit_file(Image& image, const SearchPaths& paths) {
  std::vector<std::string> places = places_for(image, paths);
  if (!paths.recording_folder.empty()) add_by_name(paths.recording_folder, image.path, places);
  return try_places(image, places, paths);
}

}  // namespace tracedec
