#include "symbolize/search_paths.h"

#include <filesystem>

#include <fmt/core.h>

namespace tracedec {
namespace {

namespace fs = std::filesystem;

/// Follows the links in a path from `folder` on. `links_left` ends loops.
fs::path follow_links(const fs::path& root, fs::path folder, const fs::path& path, int& links_left) {
  for (const fs::path& part : path.relative_path()) {
    const fs::path entry = folder / part;
    std::error_code error;
    const fs::path target = fs::read_symlink(entry, error);
    if (error || --links_left < 0) {
      folder = entry;
    } else if (target.is_relative()) {
      folder = follow_links(root, folder, target, links_left);
    } else {
      const fs::path inside = follow_links(root, root, target.lexically_normal(), links_left);
      folder = fs::exists(inside, error) ? inside : entry;
    }
  }
  return folder;
}

}  // namespace

std::string SearchPaths::in_symfs(const std::string& path) const { return in_sysroot(symfs, path); }

std::vector<std::string> SearchPaths::debug_roots() const {
  std::vector<std::string> roots = debug_dirs;
  roots.push_back(in_symfs(std::string(system_debug_root)));
  return roots;
}

std::string SearchPaths::from_folder(const std::string& folder, const std::string& path) const {
  std::vector<std::string> roots = debug_dirs;
  roots.push_back(symfs);
  fs::path outermost;
  for (const std::string& given : roots) {
    std::error_code ignored;
    const fs::path root = fs::canonical(given, ignored);
    const bool holds_folder = !root.empty() && (folder + '/').starts_with((root / "").native());
    if (holds_folder && (outermost.empty() || root < outermost)) outermost = root;
  }
  if (outermost.empty()) return fs::path(folder) / path;
  return below(outermost, fs::path(folder).lexically_relative(outermost) / path);
}

std::string below(const std::string& root, const std::string& path) {
  // The system ends a path at a zero byte, which could make `..` of a longer name.
  return fs::path(root) /
         (fs::path("/") / path.substr(0, path.find('\0'))).lexically_normal().relative_path();
}

std::string in_sysroot(const std::string& root, const std::string& path) {
  if (root.empty()) return path;
  const std::string plain = below(root, path);
  int links_left = 40;  // As in Linux.
  const fs::path followed = follow_links(root, root, below("/", path), links_left);
  // The plain path is the one that the user knows.
  std::error_code ignored;
  return followed == plain || fs::equivalent(plain, followed, ignored) ? plain : followed.native();
}

std::string without_deleted_mark(std::string_view path) {
  constexpr std::string_view mark = " (deleted)";
  return std::string(path.ends_with(mark) ? path.substr(0, path.size() - mark.size()) : path);
}

std::string by_build_id(const std::string& root, const std::string& id) {
  return below(root, fmt::format(".build-id/{}/{}", id.substr(0, 2), id.substr(2)));
}

}  // namespace tracedec
