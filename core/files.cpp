#include "core/files.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <cstring>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tracedec {
namespace {

class DiskFile final : public Spool {
 public:
  explicit DiskFile(int descriptor, std::uint64_t size = 0) : descriptor_(descriptor), size_(size) {}
  DiskFile(const DiskFile&) = delete;
  DiskFile& operator=(const DiskFile&) = delete;
  ~DiskFile() override { close(descriptor_); }

  std::uint64_t size() const override { return size_; }

  std::size_t read(std::uint64_t offset, std::span<std::uint8_t> into) const override {
    std::size_t done = 0;
    while (done < into.size()) {
      const ssize_t count =
          pread(descriptor_, &into[done], into.size() - done, static_cast<off_t>(offset + done));
      if (count < 0 && errno == EINTR) continue;
      if (count <= 0) break;
      done += count;
    }
    return done;
  }

  std::optional<Error> append(Bytes bytes) override {
    while (!bytes.empty()) {
      const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) {
        return Error{fmt::format("cannot write a temporary file: {}; set TMPDIR to a folder with more room",
                                 std::strerror(errno))};
      }
      bytes = bytes.subspan(count);
      size_ += count;
    }
    return std::nullopt;
  }

 private:
  int descriptor_;
  std::uint64_t size_;
};

class MemoryFile final : public File {
 public:
  explicit MemoryFile(Bytes bytes) : bytes_(bytes) {}

  std::uint64_t size() const override { return bytes_.size(); }

  std::size_t read(std::uint64_t offset, std::span<std::uint8_t> into) const override {
    if (offset >= bytes_.size()) return 0;
    const std::size_t count = std::min(into.size(), bytes_.size() - offset);
    std::copy_n(&bytes_[offset], count, into.begin());
    return count;
  }

 private:
  Bytes bytes_;
};

Result<std::shared_ptr<File>> spool_all(int descriptor, const std::string& path) {
  auto spool = create_spool();
  if (!spool) return spool.error();
  std::vector<std::uint8_t> buffer(256 * 1024);
  for (;;) {
    const ssize_t count = read(descriptor, buffer.data(), buffer.size());
    if (count == 0) return std::shared_ptr<File>(*spool);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return Error{fmt::format("{}: cannot read: {}", path, std::strerror(errno))};
    if (auto error = (*spool)->append(Bytes(buffer).first(count))) return *error;
  }
}

}  // namespace

Result<std::shared_ptr<File>> open_file(const std::string& path) {
  const int descriptor =
      path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  struct stat status{};
  if (descriptor < 0 || fstat(descriptor, &status) != 0) {
    return Error{
        fmt::format("{}: cannot open: {}; name a recording that you can read, or - for standard input", path,
                    std::strerror(errno))};
  }
  std::shared_ptr<File> file = std::make_shared<DiskFile>(descriptor, status.st_size);
  if (S_ISDIR(status.st_mode)) return Error{fmt::format("{}: is a folder; name the recording in it", path)};
  if (S_ISREG(status.st_mode)) return file;
  return spool_all(descriptor, path);
}

Result<std::shared_ptr<File>> open_regular_file(const std::string& path) {
  const auto cannot_open = [&] {
    return Error{fmt::format("{}: cannot open: {}", path, std::strerror(errno))};
  };
  const Error special{fmt::format("{}: is not a regular file; put the file itself in its place", path)};
  // Checked before opening too, since merely opening a device can have effects.
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return cannot_open();
  if (!S_ISREG(status.st_mode)) return special;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (descriptor < 0) return cannot_open();
  const bool is_regular = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
  std::shared_ptr<File> file = std::make_shared<DiskFile>(descriptor, status.st_size);
  if (!is_regular) return special;
  return file;
}

std::shared_ptr<File> borrow_memory(Bytes bytes) { return std::make_shared<MemoryFile>(bytes); }

std::string temporary_folder() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
}

std::string temporary_prefix() {
  // Containers that share a folder may have the same pids.
  static const auto salt = std::chrono::steady_clock::now().time_since_epoch().count();
  return fmt::format("{}/tracedec-{}-{:x}-", temporary_folder(), getpid(), salt);
}

Result<std::shared_ptr<Spool>> create_spool() {
  const std::string folder = temporary_folder();
  std::string path = temporary_prefix() + "XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) {
    return Error{fmt::format("{}: cannot create a temporary file: {}; set TMPDIR to a writable folder",
                             folder, std::strerror(errno))};
  }
  unlink(path.c_str());
  return std::shared_ptr<Spool>(std::make_shared<DiskFile>(descriptor));
}

}  // namespace tracedec
