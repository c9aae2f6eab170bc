#include "symbolize/mapped_file.h"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

namespace tracedec {
namespace {

FileStamp stamp_of(const std::string& path, const struct stat& status) {
  return {path, status.st_ino, status.st_size, {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}};
}

/// These pass for regular files, but may be endless, block, or be a device's registers.
bool is_made_by_kernel(const std::string& path) {
  struct statfs system{};
  if (statfs(path.c_str(), &system) != 0) return false;
  return system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
         system.f_type == DEBUGFS_MAGIC || system.f_type == TRACEFS_MAGIC;
}

void* new_pages(std::size_t size) {
  return mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
}

Result<std::unique_ptr<MappedFile>> copy_of(const std::string& path, std::size_t size) {
  void* start = new_pages(size);
  if (start == MAP_FAILED) return Error{std::strerror(errno)};
  const std::span bytes(static_cast<std::uint8_t*>(start), size);
  auto copy = std::make_unique<MappedFile>(bytes);
  const auto file = open_regular_file(path);
  if (!file) return Error{std::strerror(errno)};
  if ((*file)->read(0, bytes) != size) return Error{"cannot be read to its end"};
  return copy;
}

}  // namespace

bool FileStamp::is_outdated() const {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return false;
  const FileStamp now = stamp_of(path, status);
  return now.inode == inode && (now.size != size || now.modified != modified);
}

Result<std::unique_ptr<MappedFile>> MappedFile::open(const std::string& path, std::size_t copy_up_to) {
  // Checked before opening, since merely opening a device can have effects.
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    return Error{errno == ENOENT || errno == ENOTDIR ? "" : std::strerror(errno)};
  }
  if (!S_ISREG(status.st_mode) || is_made_by_kernel(path)) return Error{"not a regular file"};
  if (status.st_size == 0) return Error{"empty"};
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size <= copy_up_to) return copy_of(path, size);

  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (descriptor < 0) return Error{std::strerror(errno)};
  const void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int failure = errno;
  close(descriptor);
  if (start == MAP_FAILED) return Error{std::strerror(failure)};
  auto file = std::make_unique<MappedFile>(Bytes(static_cast<const std::uint8_t*>(start), size));
  file->stamp_ = stamp_of(path, status);
  return file;
}

MappedFile::~MappedFile() { munmap(const_cast<std::uint8_t*>(bytes_.data()), bytes_.size()); }

void MappedFile::hold(Bytes part) {
  if (!stamp_ || part.empty()) return;
  const std::size_t before = (part.data() - bytes_.data()) % getpagesize();
  auto* start = const_cast<std::uint8_t*>(part.data()) - before;
  const std::size_t wanted = before + part.size();
  const std::size_t rest = bytes_.data() + bytes_.size() - start;
  // Whole pages are replaced.
  const std::size_t size = std::min(wanted + -wanted % getpagesize(), rest);
  if (size > most_held - held_) return;
  held_ += size;
  // Writing to the private mapping would not do: such copies go too when the file is cut. In steps, so that
  // little is in memory twice.
  constexpr std::size_t largest_step = 4 << 20;
  for (std::size_t done = 0; done < size; done += largest_step) {
    const std::size_t step = std::min(largest_step, size - done);
    void* copy = new_pages(step);
    if (copy == MAP_FAILED) return;
    std::memcpy(copy, start + done, step);
    if (mremap(copy, step, step, MREMAP_MAYMOVE | MREMAP_FIXED, start + done) == MAP_FAILED)
      munmap(copy, step);
  }
}

}  // namespace tracedec
