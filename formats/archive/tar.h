#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/files.h"
#include "formats/text/output.h"

namespace tracedec::archive {

/// Whether a file that begins with these bytes is a tar archive, or compressed with zstd, gzip or bzip2.
bool recognises(Bytes head);

/// Made in TMPDIR, and removed with all that is in it.
class TemporaryFolder {
 public:
  static Result<std::unique_ptr<TemporaryFolder>> create();

  explicit TemporaryFolder(std::filesystem::path path) : path_(std::move(path)) {}
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// What a compressed file that is no archive is called once it is unpacked.
inline constexpr std::string_view lone_file = "unpacked";

/// Writes nothing outside the folder, and no link that leads out of it: an entry that tries is an error.
/// Modes, owners and special files are left out. An error does not name the file.
std::optional<Error> unpack(const File& file, const std::filesystem::path& folder);

struct Member {
  std::string name;
  std::shared_ptr<File> contents;
};

/// As tar.zst. The same members give the same bytes. That the sink fails is no error here.
std::optional<Error> write(const std::vector<Member>& members, const Sink& sink);

}  // namespace tracedec::archive
