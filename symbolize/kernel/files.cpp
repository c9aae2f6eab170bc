#include "symbolize/kernel/files.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "symbolize/byte_reader.h"

namespace tracedec::kernel {
namespace {

enum class Chooser : std::uint8_t { user, recording };

/// For files in /proc and /sys, which have no size and cannot be mapped. Only the user may name a pipe.
/// Errors give only the reason.
Result<std::vector<std::uint8_t>> read_unsized(const std::string& path, Chooser chooser) {
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (error) return Error{"cannot be read: " + error.message()};
  const bool may_wait = chooser == Chooser::user && std::filesystem::is_fifo(status);
  if (!may_wait && !std::filesystem::is_regular_file(status)) return Error{"is not a regular file"};
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | (may_wait ? 0 : O_NONBLOCK));
  if (descriptor < 0) return Error{fmt::format("cannot be read: {}", std::strerror(errno))};
  std::vector<std::uint8_t> bytes;
  std::vector<std::uint8_t> buffer(64 * 1024);
  ssize_t count = 0;
  while ((count = TEMP_FAILURE_RETRY(read(descriptor, buffer.data(), buffer.size()))) > 0 &&
         bytes.size() + count <= longest_name_list)
    bytes.insert(bytes.end(), buffer.begin(), buffer.begin() + count);
  close(descriptor);
  if (count > 0) return Error{fmt::format("has over {} MiB", longest_name_list >> 20)};
  return bytes;
}

/// Empty if it cannot be read.
std::vector<std::uint8_t> read_whole(const std::string& path) {
  auto bytes = read_unsized(path, Chooser::recording);
  return bytes ? std::move(*bytes) : std::vector<std::uint8_t>();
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
    return Error{files->refusal_ + "; give --kallsyms a copy of /proc/kallsyms that was made as root"};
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
  Kallsyms own(text_of(folder + "/kallsyms"), anchor_);
  if (!layout || own.has_moved()) {
    warnings.push_back(fmt::format(
        "{}: {}, so the kernel has no code; record again with --kcore", path,
        layout ? "is from another boot than the recording" : "is absent or no little-endian ELF file"));
    return;
  }
  if (!own.empty()) kallsyms_ = std::move(own);
  hold_code(**file, (*file)->bytes());
  kcore = {.bytes = images_.keep(std::move(*file)), .found_at = path};
  for (elf::Segment segment : layout->segments) {
    segment.size = std::min({segment.size, kcore.at(segment.offset).size(), no_address - segment.address});
    if (segment.size > 0) kcore_segments.push_back(segment);
  }
}

std::string Files::open_vmlinux(const std::string& path) {
  auto file = MappedFile::open(path);
  if (!file) return file.error().message.empty() ? "no such file" : file.error().message;
  if (const std::string_view reason = foreign_byte_order((*file)->bytes()); !reason.empty())
    return std::string(reason);
  const auto layout = elf::read_layout((*file)->bytes());
  if (!layout || layout->debug_only) return layout ? "holds debug information only" : "is no ELF file";
  if (!build_id.empty() && !same_build_id(build_id, layout->build_id))
    return fmt::format("has build id {}, and the recorded kernel {}",
                       layout->build_id.empty() ? "none" : layout->build_id, build_id);
  const auto linked = linked_address_of((*file)->bytes(), anchor_.name);
  if (!linked && anchor_.address != 0) return fmt::format("has no symbol {} to place it by", anchor_.name);

  vmlinux_slide_ = anchor_.address != 0 ? anchor_.address - *linked : 0;
  if (path == images_.paths().vmlinux) hold_code(**file, (*file)->bytes());
  vmlinux = {std::string(kernel_image), build_id, images_.keep(std::move(*file)), path};
  for (elf::Segment segment : layout->segments) {
    segment.address += vmlinux_slide_;
    segment.size = std::min(segment.size, no_address - segment.address);
    if (segment.executable) vmlinux_segments.push_back(segment);
  }
  return {};
}

void Files::look_for_vmlinux() {
  if (!is_usable_id(build_id)) return;
  const SearchPaths& paths = images_.paths();
  std::vector<std::string> places;
  for (const std::string& root : paths.debug_roots()) {
    const std::string entry = by_build_id(root, build_id);
    places.insert(places.end(), {entry, entry + ".debug", below(root, "vmlinux")});
  }
  for (const std::string& cache : paths.build_id_caches)
    places.push_back(by_build_id(cache, build_id) + "/elf");
  if (std::ranges::any_of(places, [&](const std::string& place) { return open_vmlinux(place).empty(); }))
    paths.used->add(vmlinux.bytes, {by_build_id("debug", build_id)});
}

Bytes Files::text_of(const std::string& path) {
  const bool is_given = path == images_.paths().kallsyms;
  auto contents = read_unsized(path, is_given ? Chooser::user : Chooser::recording);
  std::vector<std::uint8_t> unpacked;
  const Result<Bytes> text = contents ? plain_text(*contents, unpacked) : Result<Bytes>(contents.error());
  const std::string reason = text ? std::string(Kallsyms::fault_of(*text)) : text.error().message;
  if (reason.empty()) return images_.keep(std::move(unpacked.empty() ? *contents : unpacked));
  std::error_code ignored;
  if (is_given || (refusal_.empty() && std::filesystem::exists(path, ignored)))
    refusal_ = path + ": " + reason;
  return {};
}

NameList Files::all_functions() {
  NameList list = kallsyms().functions(0, no_address);
  if (!list.symbols.empty() || !vmlinux.bytes.empty()) return list;
  list.trouble = {std::string(kernel_image),
                  fmt::format("the kernel has no names ({}); give --vmlinux, or --kallsyms a copy of "
                              "/proc/kallsyms that was made as root on the recording machine",
                              refusal_.empty() ? "no kallsyms or vmlinux of its build was found" : refusal_)};
  return list;
}

bool Files::read_kallsyms(const std::string& path) {
  const Bytes text = text_of(path);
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
  if (!is_usable_id(build_id)) {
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
