#include "pipeline/input.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>

#include <fmt/core.h>

#include "formats/archive/decompressor.h"
#include "formats/archive/manifest.h"
#include "pipeline/registry.h"
#include "symbolize/macho_search.h"

namespace tracedec {
namespace {

namespace fs = std::filesystem;

constexpr int deepest_archive = 4;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

/// The file to read for a path, which may be a folder.
fs::path file_of(const fs::path& path) {
  if (path == "-") return path;
  for (const InputFormat& format : Registry().formats) {
    if (is_file(path / format.file_in_folder)) return path / format.file_in_folder;
  }
  if (is_file(path / "perf.data")) return path / "perf.data";
  // Snapshots often come from Windows.
  for (const char* name : {"Snapshot.ini", "SNAPSHOT.INI", "snapshot.INI", "Snapshot.INI", "SNAPSHOT.ini"}) {
    if (is_file(path / name)) return path / name;
  }
  return path;
}

bool open_folder(const fs::path& path, Input& input) {
  std::error_code ignored;
  if (path == "-" || !fs::is_directory(path, ignored)) return false;
  for (const FolderFormat& format : Registry().folder_formats) {
    if (!format.recognises(path)) continue;
    input.file = nullptr;
    input.folder_format = format;
    input.file_name.clear();
    input.folder = path;
    return true;
  }
  return false;
}

std::optional<Error> open_at(const fs::path& path, Input& input) {
  const fs::path chosen = file_of(path);
  if (chosen == path && open_folder(path, input)) return std::nullopt;
  auto file = open_file(chosen);
  if (!file) return file.error();
  input.file = std::move(*file);
  if (path == "-") return std::nullopt;
  input.file_name = chosen.filename();
  input.folder = chosen.has_parent_path() ? chosen.parent_path() : ".";
  return std::nullopt;
}

Result<fs::path> unpack(const File& file, std::uint64_t limit, Input& input, archive::Damage& damage) {
  auto folder = archive::TemporaryFolder::create();
  if (!folder) return folder.error();
  fs::path path = input.temporary_folders.emplace_back(std::move(*folder))->path();
  const auto found = archive::unpack(file, path, limit);
  if (!found) return found.error();
  std::ranges::copy(found->losses, std::back_inserter(damage.losses));
  std::ranges::copy(found->warnings, std::back_inserter(damage.warnings));
  return path;
}

/// What `perf archive` makes is a part of a build-id cache.
std::optional<Error> add_perf_archive(const std::string& path, Input& input) {
  const auto file = open_file(path);
  if (!file) return file.error();
  if (!archive::recognises(head_of(**file, 512)))
    return Error{fmt::format("{}: is neither a folder nor an archive; name what perf archive made", path)};
  archive::Damage damage;
  const auto folder = unpack(**file, archive::unpacked_limit((*file)->size()), input, damage);
  if (!folder) return Error{fmt::format("{}: {}", path, folder.error().message)};
  for (const TraceLoss& loss : damage.losses)
    input.damage.warnings.push_back(
        fmt::format("{}: {}; copy it again", fs::path(path).filename().string(), loss.detail));
  input.build_id_caches.push_back(*folder);
  return std::nullopt;
}

/// What the user gives wins, and the user's --symfs has what the pack lacks.
std::optional<Error> open_pack(const fs::path& folder, Input& input, Options& options) {
  auto manifest = archive::read_manifest(folder, input.damage);
  if (!manifest) return manifest.error();
  input.is_pack = true;
  Options& packed = manifest->options;
  if (!options.symfs.empty()) options.debug_dirs.push_back(options.symfs);
  options.symfs = folder / "symfs";
  options.debug_dirs.insert(options.debug_dirs.begin(), folder / "debug");
  std::error_code ignored;
  for (const char* part : {"symfs", "debug"}) fs::create_directory(folder / part, ignored);
  if (options.vmlinux.empty() && is_file(folder / "kernel/vmlinux"))
    options.vmlinux = folder / "kernel/vmlinux";
  if (options.kallsyms.empty() && is_file(folder / "kernel/kallsyms"))
    options.kallsyms = folder / "kernel/kallsyms";
  if (options.toc.empty() && is_file(folder / "toc.xml")) options.toc = folder / "toc.xml";
  if (options.raw_protocol.empty()) options.raw_protocol = packed.raw_protocol;
  options.framed = options.framed || packed.framed;
  if (!options.trace_id) options.trace_id = packed.trace_id;
  if (!options.wrap) options.wrap = packed.wrap;
  options.registers.merge(packed.registers);

  std::map<std::string, Bytes> opened;
  std::vector<ImageOption> images;
  for (std::size_t i = 0; i < packed.images.size(); ++i) {
    if (!is_file(folder / manifest->image_members[i])) continue;
    const auto [bytes, is_new] = opened.try_emplace(manifest->image_members[i]);
    if (is_new) {
      auto file = MappedFile::open(folder / bytes->first);
      if (!file) return Error{fmt::format("the pack lacks {}; make it again", bytes->first)};
      bytes->second = input.images.emplace_back(std::move(*file))->bytes();
    }
    images.emplace_back(packed.images[i]).bytes = bytes->second;
  }
  options.images.insert(options.images.begin(), images.begin(), images.end());
  if (!fs::exists(folder / manifest->input, ignored))
    return Error{fmt::format("the pack lacks {}; copy or make it again", manifest->input)};
  return open_at(folder / manifest->input, input);
}

bool is_archive(const Input& input) { return input.file && archive::recognises(head_of(*input.file, 512)); }

/// In an archive that is no pack: the one file or folder that is a recording.
std::optional<Error> open_contents(const fs::path& folder, const Registry& registry, Input& input) {
  const fs::path symbols = folder / "perf.symbols.tar.bz2";
  if (auto error = is_file(symbols) ? add_perf_archive(symbols, input) : std::nullopt) return error;
  std::vector<fs::path> places{folder};
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error); entry != fs::recursive_directory_iterator();
       entry.increment(error))
    places.push_back(entry->path());
  std::ranges::sort(places);
  for (const fs::path& place : places) {
    if (file_of(place) == place && open_folder(place, input)) return std::nullopt;
    if (!is_file(file_of(place)) || open_at(place, input)) continue;
    const auto head = head_of(*input.file, 4096);
    if (std::ranges::any_of(registry.formats,
                            [&](const InputFormat& format) { return format.recognises(head); }))
      return std::nullopt;
  }
  if (!fs::exists(folder / ".build-id", error)) {
    std::erase_if(places, [&](const fs::path& place) { return place == symbols || !is_file(place); });
    // A file that is alone may be a bare stream.
    for (const fs::path& place : places) {
      if (!open_at(place, input) && (places.size() == 1 || is_archive(input))) return std::nullopt;
    }
  }
  return Error{
      fs::exists(folder / ".build-id", error)
          ? "holds only images, as from perf archive; name the perf.data, and give this with --debug-dir"
          : "the archive holds no recording of a known format; unpack it and name the recording"};
}

std::optional<Error> open_archive(std::uint64_t limit, Input& input, Options& options) {
  const auto folder = unpack(*input.file, limit, input, input.damage);
  if (!folder) return folder.error();
  if (is_file(*folder / archive::Manifest::file_name)) return open_pack(*folder, input, options);
  if (!is_file(*folder / archive::lone_file))
    return open_contents(*folder, Registry(options.extensions), input);
  auto file = open_file(*folder / archive::lone_file);
  if (!file) return file.error();
  input.file = std::move(*file);
  input.file_name = fs::path(input.file_name).stem();
  return std::nullopt;
}

std::optional<Error> look_into_archive(Input& input, Options& options) {
  // By the outermost size, so that ratios do not multiply.
  const std::uint64_t limit = archive::unpacked_limit(input.file ? input.file->size() : 0);
  for (int depth = 0; !input.is_pack && is_archive(input); ++depth) {
    if (depth == deepest_archive)
      return Error{fmt::format("archives are nested more than {} deep; unpack it and name the recording",
                               deepest_archive)};
    if (auto error = open_archive(limit, input, options)) return error;
  }
  return std::nullopt;
}

/// For an option that names a text file. What is wrong with its path is for its reader to say.
std::optional<Error> decompress(std::string& path, Input& input) {
  const auto file = open_regular_file(path);
  if (!file || !archive::is_compressed(head_of(**file, 512))) return std::nullopt;
  archive::Damage damage;
  const auto folder = unpack(**file, archive::unpacked_limit((*file)->size()), input, damage);
  if (!folder) return Error{fmt::format("{}: {}", path, folder.error().message)};
  if (!damage.losses.empty())
    return Error{fmt::format("{}: {}; copy it again", path, damage.losses.front().detail)};
  if (is_file(*folder / archive::lone_file)) path = *folder / archive::lone_file;
  return std::nullopt;
}

std::string own_build_id_cache() {
  if (const char* folder = std::getenv("PERF_BUILDID_DIR")) return folder;
  const char* home = std::getenv("HOME");
  return home != nullptr ? std::string(home) + "/.debug" : "";
}

/// `--image` may name a dSYM bundle for the one file in it.
void look_into_dsyms(Options& options) {
  for (ImageOption& image : options.images) {
    const std::vector<std::string> files = macho::files_in_dsym(image.path);
    if (image.bytes.empty() && files.size() == 1) image.path = files.front();
  }
}

Result<Input> complete(Input input, Options& options) {
  look_into_dsyms(options);
  if (const auto error = look_into_archive(input, options)) return about(input, *error);
  for (std::string* path : {&options.kallsyms, &options.toc}) {
    if (auto error = decompress(*path, input)) return *error;
  }
  std::vector<std::string> packed;
  for (std::string& path : options.debug_dirs) {
    if (!is_file(path)) continue;
    if (auto error = add_perf_archive(path, input)) return *error;
    // Any other archive, such as zipped dSYMs, is a folder like the rest.
    std::error_code ignored;
    if (fs::exists(input.build_id_caches.back() + "/.build-id", ignored)) continue;
    path = input.build_id_caches.back();
    input.build_id_caches.pop_back();
    if (!is_file(fs::path(path) / archive::Manifest::file_name)) continue;
    for (const char* part : {"/debug", "/symfs"}) {
      if (fs::is_directory(path + part, ignored)) packed.push_back(path + part);
    }
  }
  std::ranges::move(packed, std::back_inserter(options.debug_dirs));
  std::erase_if(options.debug_dirs, is_file);
  if (std::string cache = own_build_id_cache(); !cache.empty() && !input.is_pack)
    input.build_id_caches.push_back(std::move(cache));
  return input;
}

}  // namespace

Error about(const Input& input, const Error& error) {
  if (input.damage.losses.empty()) return {fmt::format("{}: {}", input.name, error.message)};
  return {fmt::format("{}: {}; copy it again. Of the rest: {}", input.name,
                      input.damage.losses.front().detail, error.message)};
}

std::vector<std::uint8_t> head_of(const File& file, std::size_t size) {
  std::vector<std::uint8_t> head(std::min(size, file.size()));
  head.resize(file.read(0, head));
  return head;
}

Result<Input> open_input(const std::string& path, Options& options) {
  Input input{path == "-" ? "standard input" : path};
  if (auto error = open_at(path, input)) return *error;
  // Where `perf archive` leaves it. One that cannot be read was not asked for, and is no error.
  const std::string beside = path + ".tar.bz2";
  if (is_file(beside) && std::ranges::count(options.debug_dirs, beside) == 0) add_perf_archive(beside, input);
  return complete(std::move(input), options);
}

Result<Input> open_input(Bytes bytes, Options& options) {
  return complete({"the recording in memory", borrow_memory(bytes)}, options);
}

}  // namespace tracedec
