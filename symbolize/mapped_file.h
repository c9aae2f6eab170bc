#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/files.h"
#include "tracedec/result.h"

namespace tracedec {

/// A file as it was when it was opened.
struct FileStamp {
  std::string path{};
  std::uint64_t inode = 0;
  std::int64_t size = 0;
  std::pair<std::int64_t, std::int64_t> modified{};

  /// Whether it was written to since. Another file that took its name does no harm.
  bool is_outdated() const;
};

/// The bytes of a regular file, in memory for as long as this lives. A small file is copied. A large one is
/// mapped, so what is not held follows the file, and raises SIGBUS if that shrinks.
class MappedFile {
 public:
  static constexpr std::size_t largest_copied = 4 << 20;
  static constexpr std::size_t most_held = 512 << 20;

  /// The error gives only the reason, and is empty if there is no such file. Never blocks on a FIFO.
  static Result<std::unique_ptr<MappedFile>> open(const std::string& path,
                                                  std::size_t copy_up_to = largest_copied);

  explicit MappedFile(Bytes mapping) : bytes_(mapping) {}
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  Bytes bytes() const { return bytes_; }

  /// Keeps a part of the bytes as it is now, at the same address, as far as `most_held` allows.
  void hold(Bytes part);

  /// None for a copy.
  const std::optional<FileStamp>& stamp() const { return stamp_; }

 private:
  Bytes bytes_;
  std::optional<FileStamp> stamp_;
  std::size_t held_ = 0;
};

}  // namespace tracedec
