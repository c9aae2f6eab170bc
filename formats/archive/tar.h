#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/files.h"
#include "core/trace.h"
#include "formats/text/output.h"

namespace tracedec::archive {

/// Whether a file that begins with these bytes is a tar or zip archive, or compressed.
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

/// What is wrong with an archive that was opened all the same.
struct Damage {
  std::vector<TraceLoss> losses{};  ///< Each says in full what was lost, and where in the archive.
  std::vector<std::string> warnings{};
};

/// Writes nothing outside the folder, and no link that leads out of it: an entry that tries is an error, and
/// so is more than `limit` bytes. Modes, owners and special files are left out. An error does not name the
/// file. Of a cut or damaged archive, all is kept but the members that would mislead if they were not whole.
Result<Damage> unpack(const File& file, const std::filesystem::path& folder, std::uint64_t limit);

/// Whether this is an image, or a file of addresses or settings.
bool must_be_whole(const std::filesystem::path& path);

struct Member {
  std::string name;
  std::shared_ptr<File> contents;
};

/// As tar.zst. The same members give the same bytes. That the sink fails is no error here.
std::optional<Error> write(const std::vector<Member>& members, const Sink& sink);

}  // namespace tracedec::archive
