#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/code.h"
#include "symbolize/image_search.h"
#include "symbolize/name_list.h"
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

  /// An image that needs no search. Its names come from `names`, or without that from its bytes.
  ImageId add(Image image, NameListReader names = {});

  /// An id with the names and offsets of another, but with this code from `first_offset` on.
  ImageId add_window(ImageId of, Bytes code, std::uint64_t first_offset, bool is_patch = false);

  /// Another id for the same.
  ImageId add_copy(ImageId of);

  /// From `distinct`.
  void hide(ImageId id) { entries_[id].file->is_shown = false; }

  /// For as long as the store.
  Bytes keep(std::unique_ptr<MappedFile> file) { return kept_files_.emplace_back(std::move(file))->bytes(); }
  Bytes keep(std::vector<std::uint8_t> bytes) { return kept_bytes_.emplace_back(std::move(bytes)); }

  /// Another id for the same file, for mapping it once more with that bias.
  ImageId twin(ImageId id, std::uint64_t bias);

  bool is_anonymous(ImageId id) const;
  bool same_file(ImageId a, ImageId b) const { return entries_[a].file == entries_[b].file; }

  /// One id for each file.
  std::vector<ImageId> distinct() const;

  /// Of the files that are mapped. Not while another thread may open one.
  std::vector<FileStamp> stamps() const;

  const Image& image(ImageId id) const;
  /// What a window was cut from; for any other id, its image.
  const Image& whole_image(ImageId id) const;
  const NameListReader& names(ImageId id) const { return entries_[id].file->names; }
  const SearchPaths& paths() const { return paths_; }

 private:
  struct ImageFile {
    Image image;
    ImageId first_id = 0;
    bool needs_search = true;
    bool in_place = false;
    bool is_shown = true;
    NameListReader names;
    std::once_flag searched;
    std::unique_ptr<MappedFile> contents;
    std::vector<std::uint8_t> own_contents;  // Aligned or unpacked.
  };
  struct Entry {
    ImageFile* file;
    const Image* window = nullptr;
  };

  struct Archive {
    std::unique_ptr<MappedFile> contents;
    std::vector<zip::Member> members;
  };

  ImageFile& add_file(const std::string& path);
  Result<std::vector<Mapping>> add_slice(const ImageOption& option, ImageFile& whole);

  SearchPaths paths_;
  std::deque<ImageFile> files_;
  std::vector<Entry> entries_;
  std::deque<Image> windows_;
  std::vector<std::unique_ptr<MappedFile>> kept_files_;
  std::deque<std::vector<std::uint8_t>> kept_bytes_;
  std::map<std::pair<std::string, std::string>, ImageId> by_path_and_build_id_;
  std::map<std::pair<ImageId, std::uint64_t>, ImageId> twins_;
  std::map<std::string, ImageId> given_by_uuid_;
  std::set<std::string> anonymous_paths_;
  std::map<std::string, Archive> archives_;
};

}  // namespace tracedec
