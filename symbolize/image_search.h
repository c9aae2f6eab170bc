#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/code.h"
#include "symbolize/elf.h"
#include "symbolize/mapped_file.h"
#include "symbolize/used_files.h"
#include "symbolize/uuid_index.h"

namespace tracedec {

/// Where images are looked for.
struct SearchPaths {
  std::string symfs{};
  std::vector<std::string> debug_dirs{};
  std::vector<std::string> build_id_caches{};  ///< perf's, such as ~/.debug.
  std::string recording_folder{};              ///< For images, trusted only with a build id to check against.
  std::string vmlinux{};
  std::string kallsyms{};
  std::shared_ptr<UsedFiles> used = std::make_shared<UsedFiles>();
  std::shared_ptr<UuidIndex> uuids = std::make_shared<UuidIndex>();

  std::string in_symfs(const std::string& path) const;

  /// A relative path that a file in `folder` names. `..` cannot climb out of the symfs or a debug folder.
  std::string from_folder(const std::string& folder, const std::string& path) const;
};

/// Old perf stores every id as 20 bytes, padded with zeros; longer ones are cut to that.
bool same_build_id(std::string_view recorded, std::string_view found);

/// Whether a recorded path names memory with no file behind it, such as generated code.
bool is_anonymous(std::string_view path);

/// The kernel marks the path of a file that was removed or replaced while it was mapped.
std::string without_deleted_mark(std::string_view path);

/// Why a file is not read, if that is its byte order; else empty.
std::string_view foreign_byte_order(Bytes file);

/// Keeps the code of an image that lies in the file from changing with it.
void hold_code(MappedFile& file, Bytes image);

/// Joins an archive's path and the name of a file in it, as on Android.
inline constexpr std::string_view member_mark = "!/";

/// Looks for the file that `image.path` and `image.build_id` name, and fills in the rest of `image`. Of a
/// fat file, its bytes are one slice; a dSYM may stand in for a Mach-O file.
std::unique_ptr<MappedFile> find_image(Image& image, const SearchPaths& paths);

/// Likewise for a file that a JIT wrote, which has no build id.
std::unique_ptr<MappedFile> find_jit_file(Image& image, const SearchPaths& paths);

/// A path that a file names, taken from `root`. `..` cannot climb out of it.
std::string below(const std::string& root, const std::string& path);

/// Likewise, for a root that may be a copy of another machine's: an absolute link starts from `root` if its
/// target is there. An empty root is this machine's.
std::string in_sysroot(const std::string& root, const std::string& path);

/// Where a folder that is ordered by build id keeps that id's file.
std::string by_build_id(const std::string& root, const std::string& id);

}  // namespace tracedec
