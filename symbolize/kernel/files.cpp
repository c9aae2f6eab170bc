#include "symbolize/kernel/files.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include <fmt/format.h>

#include "symbolize/byte_reader.h"

namespace tracedec::kernel {
namespace {

/// For files in /proc and /sys, which have no size and cannot be mapped.
std::vector<std::uint8_t> read_whole(const std::string& path) {
  constexpr std::streamsize step = 64 * 1024;
  std::vector<std::uint8_t> bytes;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return bytes;
  for (std::ifstream file(path, std::ios::binary); file;) {
    bytes.resize(bytes.size() + step);
    file.read(reinterpret_cast<char*>(&bytes[bytes.size() - step]), step);
    bytes.resize(bytes.size() - step + file.gcount());
  }
  return bytes;
}

std::optional<std::uint64_t> linked_address_of(Bytes file, std::string_view name) {
  std::vector<elf::Symbol> symbols;
  elf::read_symbols(file, symbols);
  const auto found = std::ranges::find(symbols, name, &elf::Symbol::name);
  return found != symbols.end() ? std::optional(found->address) : std::nullopt;
}

}  // namespace

Result<std::shared_ptr<Files>> Files::find(const Sideband& sideband, ImageStore& images,
                                           std::vector<std::string>& warnings) {
  auto files = std::make_shared<Files>(images);
  files->release_ = sideband.kernel_release;
  for (const MappingRecord& record : sideband.mappings) {
    if (!record.kernel || !record.path.starts_with(kernel_image)) continue;
    files->build_id = record.build_id;
    if (record.path.size() > kernel_image.size())
      files->anchor_ = {record.path.substr(kernel_image.size()), record.file_offset};
    break;
  }
  if (!sideband.kernel_folder.empty()) files->open_kcore(sideband.kernel_folder, warnings);

  const SearchPaths& paths = images.paths();
  if (!paths.kallsyms.empty() && !files->read_kallsyms(paths.kallsyms)) {
    return Error{fmt::format(
        "{}: cannot be read, or has no symbol with an address; copy /proc/kallsyms as root", paths.kallsyms)};
  }
  if (paths.vmlinux.empty()) {
    files->look_for_vmlinux();
  } else if (const std::string reason = files->open_vmlinux(paths.vmlinux); !reason.empty()) {
    return Error{
        fmt::format("{}: {}; give --vmlinux the uncompressed ELF file of the kernel that was recorded",
                    paths.vmlinux, reason)};
  } else {
    files->vmlinux_gives_code = files->kcore_segments.empty();
    paths.used->add(files->vmlinux.bytes, {"kernel/vmlinux"});
  }
  return files;
}

void Files::open_kcore(const std::string& folder, std::vector<std::string>& warnings) {
  const std::string path = folder + "/kcore";
  auto file = MappedFile::open(path);
  const auto layout = file ? elf::read_layout((*file)->bytes()) : std::nullopt;
  Kallsyms own(images_.keep(read_whole(folder + "/kallsyms")), anchor_);
  if (!layout || own.has_moved()) {
    warnings.push_back(
        fmt::format("{}: {}, so the kernel has no code; record again with --kcore", path,
                    layout ? "is from another boot than the recording" : "is absent or no ELF file"));
    return;
  }
  if (!own.empty()) kallsyms_ = std::move(own);
  kcore = {.bytes = images_.keep(std::move(*file)), .found_at = path};
  for (elf::Segment segment : layout->segments) {
    segment.size = std::min({segment.size, kcore.at(segment.offset).size(), no_address - segment.address});
    if (segment.size > 0) kcore_segments.push_back(segment);
  }
}

std::string Files::open_vmlinux(const std::string& path) {
  auto file = MappedFile::open(path);
  if (!file) return file.error().message.empty() ? "no such file" : file.error().message;
  const auto layout = elf::read_layout((*file)->bytes());
  if (!layout || layout->debug_only) return layout ? "holds debug information only" : "is no ELF file";
  if (!build_id.empty() && !same_build_id(build_id, layout->build_id))
    return fmt::format("has build id {}, and the recorded kernel {}",
                       layout->build_id.empty() ? "none" : layout->build_id, build_id);
  const auto linked = linked_address_of((*file)->bytes(), anchor_.name);
  if (!linked && anchor_.address != 0) return fmt::format("has no symbol {} to place it by", anchor_.name);

  vmlinux_slide_ = anchor_.address != 0 ? anchor_.address - *linked : 0;
  vmlinux = {std::string(kernel_image), build_id, images_.keep(std::move(*file)), path};
  for (elf::Segment segment : layout->segments) {
    segment.address += vmlinux_slide_;
    segment.size = std::min(segment.size, no_address - segment.address);
    if (segment.executable) vmlinux_segments.push_back(segment);
  }
  return {};
}

void Files::look_for_vmlinux() {
  if (build_id.size() <= 2) return;
  const SearchPaths& paths = images_.paths();
  std::vector<std::string> places;
  std::vector<std::string> roots = paths.debug_dirs;
  roots.push_back(paths.in_symfs("/usr/lib/debug"));
  for (const std::string& root : roots) {
    const std::string entry = by_build_id(root, build_id);
    places.insert(places.end(), {entry, entry + ".debug", below(root, "vmlinux")});
  }
  for (const std::string& cache : paths.build_id_caches)
    places.push_back(by_build_id(cache, build_id) + "/elf");
  if (std::ranges::any_of(places, [&](const std::string& place) { return open_vmlinux(place).empty(); }))
    paths.used->add(vmlinux.bytes, {by_build_id("debug", build_id)});
}

bool Files::read_kallsyms(const std::string& path) {
  const Bytes text = images_.keep(read_whole(path));
  if (kallsyms_.emplace(text, anchor_).empty()) return false;
  images_.paths().used->add(text, {"kernel/kallsyms"});
  return true;
}

bool Files::is_running_here() const {
  constexpr std::uint64_t build_id_note = 3;
  const std::vector<std::uint8_t> notes = read_whole(images_.paths().in_symfs("/sys/kernel/notes"));
  for (ByteReader reader(notes); !reader.rest().empty();) {
    const std::uint64_t name_size = reader.number(4);
    const std::uint64_t size = reader.number(4);
    const std::uint64_t type = reader.number(4);
    const std::string_view owner = reader.part(name_size + -name_size % 4).text();
    const Bytes contents = reader.take(size);
    reader.take(-size % 4);
    if (type == build_id_note && owner == "GNU")
      return same_build_id(build_id, fmt::format("{:02x}", fmt::join(contents, "")));
  }
  return false;
}

const Kallsyms& Files::kallsyms() {
  if (kallsyms_) return *kallsyms_;
  kallsyms_.emplace();
  const SearchPaths& paths = images_.paths();
  if (build_id.size() <= 2) {
    // As in a pipe. The same release at the same address is the next best sign of the same kernel.
    const std::vector<std::uint8_t> release = read_whole(paths.in_symfs("/proc/sys/kernel/osrelease"));
    const bool may_run_here = anchor_.address != 0 && std::ranges::equal(release, release_ + '\n');
    if (may_run_here && !Kallsyms(read_whole(paths.in_symfs("/proc/kallsyms")), anchor_).has_moved())
      read_kallsyms(paths.in_symfs("/proc/kallsyms"));
    return *kallsyms_;
  }
  // The cache may be from an earlier boot, which has the modules elsewhere.
  if (is_running_here() && read_kallsyms(paths.in_symfs("/proc/kallsyms"))) return *kallsyms_;
  for (const std::string& cache : paths.build_id_caches) {
    if (read_kallsyms(by_build_id(cache, build_id) + "/kallsyms")) break;
  }
  return *kallsyms_;
}

std::optional<std::uint64_t> Files::address_of(std::string_view symbol) {
  if (vmlinux.bytes.empty()) return kallsyms().address_of(symbol);
  const auto linked = linked_address_of(vmlinux.bytes, symbol);
  return linked ? std::optional(*linked + vmlinux_slide_) : std::nullopt;
}

}  // namespace tracedec::kernel
