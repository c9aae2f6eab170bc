#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/code.h"
#include "symbolize/image_search.h"
#include "symbolize/zip.h"
#include "tracedec/options.h"

namespace tracedec {

/// The images of a recording, each opened when first needed. All are added before any is read.
class ImageStore {
 public:
  explicit ImageStore(SearchPaths paths) : paths_(std::move(paths)) {}

  /// For a mapping of a library that is stored in an APK, the same mapping of that library; else a copy.
  MappingRecord look_into_archive(MappingRecord record);

  /// The image for a recorded mapping; the same for every mapping of that file.
  ImageId add(const MappingRecord& record);

  /// Opens an image that the user gave and says where it lies.
  Result<std::vector<Mapping>> add(const ImageOption& option);

  /// The next of the ids that stand for the same file, for mapping it once more at another address.
  ImageId twin(ImageId id);

  bool is_anonymous(ImageId id) const;
  bool same_file(ImageId a, ImageId b) const { return entries_[a].file == entries_[b].file; }

  /// One id for each file.
  std::vector<ImageId> distinct() const;

  const Image& image(ImageId id) const;
  const SearchPaths& paths() const { return paths_; }

 private:
  struct ImageFile {
    Image image;
    ImageId first_id = 0;
    bool needs_search = true;
    bool in_place = false;
    std::once_flag searched;
    std::unique_ptr<MappedFile> contents;
    std::vector<std::uint8_t> aligned_contents;
  };
  struct Entry {
    ImageFile* file;
    std::optional<ImageId> twin;
  };

  struct Archive {
    std::unique_ptr<MappedFile> contents;
    std::vector<zip::Member> members;
  };

  ImageFile& add_file(const std::string& path);

  SearchPaths paths_;
  std::deque<ImageFile> files_;
  std::vector<Entry> entries_;
  std::map<std::pair<std::string, std::string>, ImageId> by_path_and_build_id_;
  std::map<std::string, Archive> archives_;
};

}  // namespace tracedec
