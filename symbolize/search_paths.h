#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "symbolize/used_files.h"
#include "symbolize/uuid_index.h"

namespace tracedec {

inline constexpr std::string_view system_debug_root = "/usr/lib/debug";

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

  /// The folders that are laid out like the system's for debug files, that one last.
  std::vector<std::string> debug_roots() const;

  /// A relative path that a file in `folder` names. `..` cannot climb out of the symfs or a debug folder.
  std::string from_folder(const std::string& folder, const std::string& path) const;
};

/// The kernel marks the path of a file that was removed or replaced while it was mapped.
std::string without_deleted_mark(std::string_view path);

/// A path that a file names, taken from `root`. `..` cannot climb out of it.
std::string below(const std::string& root, const std::string& path);

/// Likewise, for a root that may be a copy of another machine's: an absolute link starts from `root` if its
/// target is there. An empty root is this machine's.
std::string in_sysroot(const std::string& root, const std::string& path);

/// Where a folder that is ordered by build id keeps that id's file.
std::string by_build_id(const std::string& root, const std::string& id);

/// Whether it is long enough for `by_build_id`.
inline bool is_usable_id(std::string_view id) { return id.size() > 2; }

}  // namespace tracedec
