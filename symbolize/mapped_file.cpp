#include "symbolize/mapped_file.h"

#include <cerrno>
#include <cstring>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tracedec {

Result<std::unique_ptr<MappedFile>> MappedFile::open(const std::string& path) {
  // Checked before opening, since merely opening a device can have effects.
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    return Error{errno == ENOENT || errno == ENOTDIR ? "" : std::strerror(errno)};
  }
  if (!S_ISREG(status.st_mode)) return Error{"not a regular file"};
  if (status.st_size == 0) return Error{"empty"};

  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return Error{std::strerror(errno)};
  const auto size = static_cast<std::size_t>(status.st_size);
  const void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int failure = errno;
  close(descriptor);
  if (start == MAP_FAILED) return Error{std::strerror(failure)};
  return std::make_unique<MappedFile>(Bytes(static_cast<const std::uint8_t*>(start), size));
}

MappedFile::~MappedFile() { munmap(const_cast<std::uint8_t*>(bytes_.data()), bytes_.size()); }

}  // namespace tracedec
