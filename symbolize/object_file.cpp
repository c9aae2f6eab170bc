#include "symbolize/object_file.h"

#include "symbolize/macho.h"

namespace tracedec {

std::unique_ptr<ObjectFile> ObjectFile::open(const std::string& path, Warnings& warnings) {
  auto mapping = MappedFile::open(path);
  if (!mapping) return nullptr;
  const Bytes bytes = (*mapping)->bytes();
  return std::make_unique<ObjectFile>(path, std::move(*mapping), bytes, warnings);
}

ObjectFile::ObjectFile(std::string path, std::unique_ptr<MappedFile> mapping, Bytes bytes, Warnings& warnings)
    : ObjectFile(std::move(path), bytes, warnings) {
  mapping_ = std::move(mapping);
  if (mapping_->stamp()) warnings_.watch(*mapping_->stamp());
}

ObjectFile::ObjectFile(std::string path, Bytes bytes, Warnings& warnings)
    : path_(std::move(path)),
      bytes_(bytes),
      warnings_(warnings),
      layout_((macho::is_slice(bytes) ? macho::read_layout(bytes) : elf::read_layout(bytes))
                  .value_or(elf::Layout{})),
      sections_(macho::is_slice(bytes) ? macho::read_sections(bytes) : elf::read_sections(bytes)) {
  if (layout_.lost_sections) warnings_.add(path_, Warnings::Kind::cut_short);
}

RangeMap<bool> ObjectFile::code() const {
  std::vector<RangeMap<bool>::Entry> code;
  for (const elf::Section& section : sections_) {
    if (section.executable) code.push_back({section.address, section.address + section.size, true});
  }
  return RangeMap<bool>(code);
}

const elf::Section* ObjectFile::find(std::string_view name) const {
  const elf::Section* section = elf::find_section(sections_, name);
  if (section == nullptr && name.starts_with(".debug_")) {
    section =
        elf::find_section(sections_, macho::is_slice(bytes_) ? macho::debug_section(name)
                                                             : std::string(".z").append(name.substr(1)));
  }
  return section != nullptr && !section->contents.empty() ? section : nullptr;
}

Bytes ObjectFile::contents(std::string_view name) {
  const elf::Section* section = find(name);
  return section != nullptr ? contents(*section) : Bytes();
}

Bytes ObjectFile::contents(const elf::Section& section) {
  const bool is_xz = section.name == ".gnu_debugdata";
  if (!is_xz && !section.compressed && !section.name.starts_with(".zdebug_")) return section.contents;
  const auto [kept, is_new] = unpacked_.try_emplace(&section);
  if (is_new) {
    auto unpacked = is_xz ? unpack_xz(section.contents) : unpack_section(section.contents, layout_.word_size);
    if (unpacked) {
      kept->second = std::move(*unpacked);
    } else {
      warn_broken(std::string(section.name) + ": " + unpacked.error().message);
    }
  }
  return kept->second.bytes();
}

}  // namespace tracedec
