#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/code.h"
#include "symbolize/object_file.h"
#include "symbolize/search_paths.h"

namespace tracedec {

/// Finds the files that hold one image's debug information.
class DebugSearch {
 public:
  DebugSearch(const Image& image, const SearchPaths& paths, Warnings& warnings);

  /// By build id or debug link, or the dSYM of a Mach-O file. Null if there is none.
  std::unique_ptr<ObjectFile> debug_file(ObjectFile& image) const;

  /// The file into which dwz moved what `file` shares with others. Null if there is none.
  std::unique_ptr<ObjectFile> supplement(ObjectFile& file) const;

  /// Where the .dwp file may be for the skeleton units in `file`.
  std::vector<std::string> package_places(const ObjectFile& file) const;

  /// Where a .dwo file may be that a unit in `file` names, having been compiled in `folder`.
  std::vector<std::string> split_places(const ObjectFile& file, std::string_view folder,
                                        std::string_view name) const;

  /// Call for the one of those that had the unit.
  void note_use(const ObjectFile& split, std::string_view folder, std::string_view name) const;

 private:
  std::unique_ptr<ObjectFile> dsym(const ObjectFile& image) const;
  std::vector<std::string> debug_places(const std::string& build_id, const std::string& link) const;

  const Image& image_;
  std::string path_;
  const SearchPaths& paths_;
  Warnings& warnings_;
  std::vector<std::string> roots_;
};

}  // namespace tracedec
