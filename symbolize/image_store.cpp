#include "symbolize/image_store.h"

#include <algorithm>

#include <fmt/format.h>

#include "symbolize/macho.h"
#include "symbolize/macho_search.h"

namespace tracedec {
namespace {

std::vector<elf::Segment> segments_to_map(const ImageOption& option, Bytes file) {
  const auto layout = elf::read_layout(file);
  if (option.offset || !layout || layout->segments.empty()) {
    const std::uint64_t offset = option.offset.value_or(0);
    const std::uint64_t as_linked = layout ? layout->address_of(offset).value_or(0) : 0;
    return {{option.address.value_or(as_linked), offset, option.size.value_or(file.size()), true}};
  }
  std::vector<elf::Segment> segments = layout->segments;
  const std::uint64_t lowest = std::ranges::min(segments, {}, &elf::Segment::address).address;
  for (elf::Segment& segment : segments) segment.address += option.address.value_or(lowest) - lowest;
  if (layout->debug_only) return {};
  std::erase_if(segments, [](const elf::Segment& segment) { return !segment.executable; });
  return segments;
}

/// Of a fat file, the one that starts at OFFSET.
Result<macho::Slice> slice_to_map(const ImageOption& option, Bytes file) {
  const std::vector<macho::Slice> slices = macho::slices_of(file);
  std::vector<std::string> choices;
  for (const macho::Slice& slice : slices) {
    const auto offset = static_cast<std::uint64_t>(slice.bytes.data() - file.data());
    if (option.offset ? *option.offset == offset : slices.size() == 1) return slice;
    choices.push_back(fmt::format("{}:{:#x} for {}", option.path, offset, slice.processor));
  }
  if (choices.empty()) return Error{fmt::format("{}: the fat file is cut short; copy it again", option.path)};
  return Error{fmt::format("{}: say which slice of this Mach-O file ran; give --image {}", option.path,
                           fmt::join(choices, " or "))};
}

}  // namespace

ImageStore::ImageFile& ImageStore::add_file(const std::string& path) {
  ImageFile& file = files_.emplace_back();
  file.image.path = path;
  file.first_id = static_cast<ImageId>(entries_.size());
  entries_.push_back({&file});
  return file;
}

MappingRecord ImageStore::look_into_archive(MappingRecord record) {
  if (!record.path.ends_with(".apk") || record.in_place) return record;
  const auto [place, is_new] = archives_.try_emplace(record.path);
  Archive& archive = place->second;
  if (is_new) {
    Image image{.path = record.path};
    archive.contents = find_image(image, paths_);
    archive.members = zip::stored_members(image.bytes);
  }
  for (const zip::Member& member : archive.members) {
    if (record.file_offset - member.offset >= member.size) continue;
    record.path.append(member_mark).append(member.name);
    record.file_offset -= member.offset;
    break;
  }
  return record;
}

ImageId ImageStore::add(const MappingRecord& record) {
  if (const auto given = given_by_uuid_.find(record.build_id); given != given_by_uuid_.end())
    return given->second;
  // Each process has anonymous memory of its own, with names of its own.
  const bool anonymous = tracedec::is_anonymous(record.path);
  const auto [known, is_new] = by_path_and_build_id_.try_emplace(
      {record.path, anonymous ? std::to_string(record.pid) : record.build_id});
  if (!is_new) return known->second;
  ImageFile& file = add_file(record.path);
  file.image.build_id = record.build_id;
  file.in_place = record.in_place;
  if (anonymous) {
    file.is_shown = anonymous_paths_.insert(record.path).second;
    file.needs_search = false;
    file.names = [this, &file, pid = record.pid] {
      Image map{.path = fmt::format("/tmp/perf-{}.map", pid)};
      file.contents = find_jit_file(map, paths_);
      const auto text = plain_text(map.bytes, file.own_contents);
      NameList list = text ? read_perf_map(*text) : NameList();
      if (list.symbols.empty() && !map.bytes.empty()) {
        list.trouble = {map.found_at,
                        fmt::format("{}, so generated code has no names; copy the file as the JIT wrote it",
                                    text ? "has no line of the form START SIZE NAME" : text.error().message)};
      }
      return list;
    };
  }
  return known->second = file.first_id;
}

ImageId ImageStore::add(Image image, NameListReader names) {
  ImageFile& file = add_file({});
  file.image = std::move(image);
  file.needs_search = false;
  file.names = std::move(names);
  return file.first_id;
}

ImageId ImageStore::add_copy(ImageId of) {
  entries_.push_back({.file = entries_[of].file, .window = entries_[of].window});
  return static_cast<ImageId>(entries_.size() - 1);
}

ImageId ImageStore::add_window(ImageId of, Bytes code, std::uint64_t first_offset, bool is_patch) {
  const Image& whole = entries_[of].file->image;
  const ImageId id = add_copy(of);
  entries_[id].window = &windows_.emplace_back(Image{.path = whole.path,
                                                     .build_id = whole.build_id,
                                                     .bytes = code,
                                                     .first_offset = first_offset,
                                                     .patched = is_patch ? std::optional(of) : std::nullopt});
  return id;
}

Result<std::vector<Mapping>> ImageStore::add_slice(const ImageOption& option, ImageFile& whole) {
  const auto slice = slice_to_map(option, whole.image.bytes);
  if (!slice) return slice.error();
  whole.is_shown = false;
  const ImageId id = add(Image{.path = option.path,
                               .build_id = slice->uuid,
                               .bytes = slice->bytes,
                               .found_at = whole.image.found_at,
                               .first_offset = slice->debug_only ? macho::past_all_code : 0});
  if (!slice->uuid.empty()) given_by_uuid_.emplace(slice->uuid, id);
  const std::vector<elf::Segment> segments =
      macho::read_layout(slice->bytes).value_or(elf::Layout{}).segments;
  std::vector<Mapping> mappings;
  for (const elf::Segment& segment : segments) {
    const std::uint64_t text = segments.front().address;
    const std::uint64_t start = segment.address - text + option.address.value_or(text);
    if (segment.executable && start + segment.size > start)
      mappings.push_back({start, start + segment.size, segment.offset, id});
  }
  if (!mappings.empty()) return mappings;
  return Error{
      fmt::format("{}: this Mach-O file has no code; give --image the program or its dSYM", option.path)};
}

Result<std::vector<Mapping>> ImageStore::add(const ImageOption& option) {
  // Parts of one file are one image, so that an instruction can lie across two of them.
  const auto given = std::ranges::find_if(files_, [&](const ImageFile& other) {
    return option.bytes.empty() ? other.contents && other.image.found_at == option.path
                                : other.image.bytes.data() == option.bytes.data() &&
                                      other.image.bytes.size() == option.bytes.size();
  });
  ImageFile& file = given != files_.end() ? *given : add_file(option.path);
  file.needs_search = false;
  if (!option.bytes.empty()) {
    if (!elf::is_aligned(option.bytes)) file.own_contents.assign(option.bytes.begin(), option.bytes.end());
    file.image.bytes = file.own_contents.empty() ? option.bytes : file.own_contents;
  } else if (!file.contents) {
    auto contents = MappedFile::open(option.path);
    if (!contents) {
      const std::string& reason = contents.error().message;
      return Error{fmt::format("{}: cannot use as an image: {}; give --image the file that holds the code",
                               option.path, reason.empty() ? "no such file" : reason)};
    }
    file.contents = std::move(*contents);
    file.image.bytes = file.contents->bytes();
    file.image.found_at = option.path;
    hold_code(*file.contents, file.image.bytes);
  }
  if (const std::string_view reason = foreign_byte_order(file.image.bytes);
      !reason.empty() && !option.offset) {
    return Error{fmt::format("{0}: {1}; if its code is little-endian, give --image {0}:OFFSET:SIZE@ADDRESS",
                             option.path, reason)};
  }

  const bool is_flat = option.size || (option.offset && macho::is_slice(file.image.bytes));
  if (macho::has_magic(file.image.bytes) && !is_flat) return add_slice(option, file);

  const std::uint64_t file_size = file.image.bytes.size();
  std::vector<Mapping> mappings;
  for (const elf::Segment& segment : segments_to_map(option, file.image.bytes)) {
    if (segment.offset >= file_size) continue;
    const std::uint64_t size =
        std::min({segment.size, file_size - segment.offset, no_address - segment.address});
    if (size > 0)
      mappings.push_back({segment.address, segment.address + size, segment.offset, file.first_id});
  }
  if (mappings.empty()) {
    return Error{
        fmt::format("{}: no code in the part that --image names (the file has {} bytes); check OFFSET and "
                    "SIZE, and that this is the program and not its debug file",
                    option.path, file_size)};
  }
  return mappings;
}

std::vector<FileStamp> ImageStore::stamps() const {
  std::vector<FileStamp> stamps;
  const auto add_stamp = [&](const std::unique_ptr<MappedFile>& file) {
    if (file && file->stamp()) stamps.push_back(*file->stamp());
  };
  for (const ImageFile& file : files_) add_stamp(file.contents);
  std::ranges::for_each(kept_files_, add_stamp);
  return stamps;
}

ImageId ImageStore::twin(ImageId id, std::uint64_t bias) {
  const auto [known, is_new] = twins_.try_emplace({id, bias});
  if (is_new) known->second = add_copy(id);
  return known->second;
}

bool ImageStore::is_anonymous(ImageId id) const {
  return tracedec::is_anonymous(entries_[id].file->image.path);
}

std::vector<ImageId> ImageStore::distinct() const {
  std::vector<ImageId> ids;
  ids.reserve(files_.size());
  for (const ImageFile& file : files_) {
    if (file.is_shown) ids.push_back(file.first_id);
  }
  return ids;
}

const Image& ImageStore::image(ImageId id) const {
  return entries_[id].window != nullptr ? *entries_[id].window : whole_image(id);
}

const Image& ImageStore::whole_image(ImageId id) const {
  ImageFile& file = *entries_[id].file;
  if (!file.needs_search) return file.image;
  std::call_once(file.searched, [&] {
    file.contents =
        find_image(file.image, file.in_place ? SearchPaths{.symfs = paths_.recording_folder} : paths_);
  });
  return file.image;
}

}  // namespace tracedec
