#include "symbolize/kernel/memory.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "symbolize/by_moment.h"
#include "symbolize/kernel/files.h"

namespace tracedec::kernel {
namespace {

using Change = CodeChanges::Change;
using PatchedBytes = std::map<std::pair<ImageId, std::uint64_t>, std::uint8_t>;  // By address.

/// An image's offsets are its addresses, except in vmlinux.
class Builder {
 public:
  Builder(const Sideband& sideband, ImageStore& images, std::shared_ptr<Files> files)
      : sideband_(sideband), images_(images), files_(std::move(files)) {}

  Memory build() && {
    map_kernel();
    for (const MappingRecord& record : sideband_.mappings) {
      if (record.kernel && !record.path.starts_with(kernel_image)) map_module(record);
    }
    for (const KernelSymbolRecord& record : sideband_.kernel_symbols) add_symbol(record);
    add_patches();
    memory_.changes = CodeChanges(std::move(changes_));
    if (!sideband_.switches.empty() && (!files_->kcore_segments.empty() || files_->vmlinux_gives_code))
      memory_.switch_address = files_->address_of("__switch_to");
    const bool is_named = !images_.paths().kallsyms.empty() || !images_.paths().vmlinux.empty();
    for (const char* symbol : {"_stext", "_text"}) {
      if (is_named && !memory_.text_start) memory_.text_start = files_->address_of(symbol);
    }
    return std::move(memory_);
  }

 private:
  /// The parts of a mapping that kcore has, each with its code.
  std::vector<Mapping> in_kcore(const Mapping& whole) {
    std::vector<Mapping> parts;
    for (const elf::Segment& segment : files_->kcore_segments) {
      const std::uint64_t start = std::max(whole.start, segment.address);
      const std::uint64_t end = std::min(whole.end, segment.address + segment.size);
      if (start >= end) continue;
      const Bytes code = files_->kcore.at(segment.offset + (start - segment.address)).first(end - start);
      const std::uint64_t offset = whole.offset_of(start);
      parts.push_back({start, end, offset, images_.add_window(whole.image, code, offset)});
    }
    return parts;
  }

  Mapping without_code(Mapping mapping) {
    mapping.image = images_.add_window(mapping.image, {}, 0);
    return mapping;
  }

  void map(const Mapping& mapping) {
    memory_.at_start.map(without_code(mapping));
    for (const Mapping& part : in_kcore(mapping)) memory_.at_start.map(part);
  }

  /// As `info` shows it.
  Image described(std::string_view path, const std::string& build_id) const {
    return {std::string(path), build_id, files_->kcore.bytes, files_->kcore.found_at};
  }

  static Mapping mapping_of(const auto& record, ImageId image = 0) {
    return {record.start, record.start + std::min(record.size, no_address - record.start), record.start,
            image};
  }

  void map_kernel() {
    const auto is_kernel = [](const MappingRecord& record) {
      return record.kernel && record.path.starts_with(kernel_image);
    };
    const auto record = std::ranges::find_if(sideband_.mappings, is_kernel);
    if (record != sideband_.mappings.end() || !files_->kcore_segments.empty()) {
      const ImageId listed = images_.add(described(kernel_image, files_->build_id),
                                         [files = files_] { return files->all_functions(); });
      if (record != sideband_.mappings.end()) memory_.at_start.map(without_code(mapping_of(*record, listed)));
      // Trampolines lie outside all that is recorded.
      for (const Mapping& part : in_kcore({0, no_address, 0, listed})) memory_.at_start.map(part);
      if (!files_->vmlinux_segments.empty()) images_.hide(listed);
    }
    if (files_->vmlinux_segments.empty()) return;
    const ImageId linked = images_.add(files_->vmlinux);
    for (const elf::Segment& segment : files_->vmlinux_segments) {
      Mapping mapping{segment.address, segment.address + segment.size, segment.offset, linked};
      if (files_->vmlinux_gives_code) {
        mapping.image = images_.add_copy(linked);
        memory_.at_start.map(mapping);
      } else {
        map(mapping);
      }
    }
  }

  void map_module(const MappingRecord& record) {
    Mapping mapping = mapping_of(record);
    mapping.image =
        images_.add(described(record.path, record.build_id), [files = files_, mapping, path = record.path] {
          return files->kallsyms().functions(mapping.start, mapping.end, path);
        });
    map(mapping);
  }

  void add_symbol(const KernelSymbolRecord& record) {
    Mapping mapping = mapping_of(record);
    // Without time, nothing tells the trace before a change from the trace after it.
    const bool is_placed = sideband_.timed || record.moment == 0;
    if (record.is_removed) {
      if (!removed_) images_.hide(*(removed_ = images_.add(Image{std::string(kernel_image)})));
      mapping.image = *removed_;
      if (is_placed) changes_.push_back({record.moment, mapping});
      return;
    }
    const Bytes code = is_placed ? images_.keep(record.code) : Bytes();
    const std::string path = record.is_bpf ? record.name : '[' + record.name + ']';
    mapping.image = images_.add(
        {.path = path, .bytes = code, .first_offset = record.start}, [mapping, name = record.name] {
          return NameList{{{.address = mapping.start, .size = mapping.end - mapping.start, .name = name}}};
        });
    if (code.empty() && record.moment == 0) {
      for (const Mapping& part : in_kcore(mapping)) mapping = part;
    }
    if (auto earlier = memory_.at_start.find(mapping.start); earlier && is_placed && record.moment > 0) {
      *earlier = {mapping.start, std::min(mapping.end, earlier->end), earlier->offset_of(mapping.start),
                  earlier->image};
      earlier_code_.push_back({0, *earlier});
    }
    changes_.push_back({is_placed ? record.moment : 0, mapping});
    loaded_at_[mapping.image] = changes_.back().from;
  }

  /// `bytes` in the place of `size` of the base's; with none, no code is there.
  Mapping patch(const Mapping& base, std::uint64_t address, std::vector<std::uint8_t> bytes, std::size_t size,
                const PatchedBytes& patched) {
    constexpr std::size_t longest_instruction = 15;
    const std::uint64_t offset = base.offset_of(address);
    // A breakpoint replaces only the first byte of an instruction.
    const Bytes after = bytes.empty() ? Bytes() : images_.image(base.image).at(offset + size);
    for (std::size_t i = 0; i < std::min(after.size(), longest_instruction); ++i) {
      const auto newer = patched.find({base.image, address + size + i});
      bytes.push_back(newer != patched.end() ? newer->second : after[i]);
    }
    const ImageId image = images_.add_window(base.image, images_.keep(std::move(bytes)), offset, true);
    return {address, address + std::min<std::uint64_t>(size, no_address - address), offset, image, true};
  }

  void add_patches() {
    changes_.insert(changes_.begin(), earlier_code_.begin(), earlier_code_.end());
    const CodeChanges symbols(changes_);
    std::vector<Change> originals;
    std::vector<Change> patches;
    PatchedBytes patched;
    std::set<std::tuple<ImageId, std::uint64_t, std::size_t>> sites;
    for (const PatchRecord* record : by_moment(sideband_.patches)) {
      const auto base = symbols.find(record->address, record->moment, memory_.at_start.find(record->address));
      if (!base || (!loaded_at_.contains(base->image) && images_.image(base->image).bytes.empty())) continue;
      const std::size_t size = std::max(record->before.size(), record->after.size());
      const auto known = [&](const std::vector<std::uint8_t>& bytes, const PatchedBytes& around) {
        return patch(*base, record->address, sideband_.timed ? bytes : std::vector<std::uint8_t>(), size,
                     around);
      };
      const auto loaded = loaded_at_.find(base->image);
      if (sites.emplace(base->image, record->address, size).second)
        originals.push_back({loaded != loaded_at_.end() ? loaded->second : 0, known(record->before, {})});
      if (sideband_.timed) patches.push_back({record->moment, known(record->after, patched)});
      for (std::size_t i = 0; i < record->after.size(); ++i)
        patched[{base->image, record->address + i}] = record->after[i];
    }
    // What the earliest patch found there was there first.
    changes_.insert(changes_.end(), originals.rbegin(), originals.rend());
    changes_.insert(changes_.end(), patches.begin(), patches.end());
  }

  const Sideband& sideband_;
  ImageStore& images_;
  std::shared_ptr<Files> files_;
  Memory memory_;
  std::optional<ImageId> removed_;  // Has no code.
  std::vector<Change> changes_;
  std::vector<Change> earlier_code_;     // Where a symbol came later.
  std::map<ImageId, Moment> loaded_at_;  // Of each symbol.
};

}  // namespace

Result<Memory> load(const Sideband& sideband, ImageStore& images, std::vector<std::string>& warnings) {
  auto files = Files::find(sideband, images, warnings);
  if (!files) return files.error();
  return Builder(sideband, images, std::move(*files)).build();
}

}  // namespace tracedec::kernel
